//! The kind of a hotspot. The rules are tried in order, from the most telling sign to the least.

use inferprof_profile::Nanos;
use serde::Serialize;

use super::measured::{Body, Measured};
use super::options::Pattern;
use super::spots::{Shape, Spot};
use super::syntax::{Call, Kind};

/// What it costs Python and torch to start one small tensor operation.
const DISPATCH_NS: f64 = 5e3;
/// A read that takes longer than this has waited for the device.
const WAIT_NS: f64 = 50e3;
const THREAD_WAIT_NS: f64 = 100e3;
const MANY_ITEMS: f64 = 100.0;
const MANY_HITS: u64 = 1000;
/// More hits for each step than this mean once for each layer, request or token.
const REPEATS_PER_STEP: f64 = 3.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Class {
    HostSync,
    Sync,
    CustomOp,
    GraphBreak,
    Alloc,
    Hoist,
    Pyloop,
    RedundantIter,
    DeadWork,
    Container,
    Funcall,
    Comm,
    Gil,
    Serialize,
    Gc,
    Compute,
    Boundary,
    EnumConstruct,
    #[serde(rename = "unclassified")]
    Unclassified,
}

impl Class {
    pub fn severity(self) -> Option<&'static str> {
        match self {
            Self::HostSync | Self::Sync | Self::CustomOp => Some("critical"),
            Self::GraphBreak
            | Self::Alloc
            | Self::Hoist
            | Self::Pyloop
            | Self::RedundantIter
            | Self::DeadWork => Some("high"),
            Self::Container | Self::Funcall | Self::Comm | Self::Gil | Self::Serialize => Some("medium"),
            Self::Gc | Self::Compute => Some("low"),
            Self::Boundary | Self::EnumConstruct | Self::Unclassified => None,
        }
    }
}

pub struct Surroundings {
    /// None where the format does not say.
    pub has_gpu: Option<bool>,
    pub steps: u64,
    /// Whether the function is called from inside a `for` loop, as a layer is.
    pub is_called_in_loop: bool,
}

pub struct Diagnosis {
    pub class: Class,
    pub pattern: Pattern,
    pub evidence: String,
}

fn found(class: Class, pattern: Pattern, evidence: impl Into<String>) -> Option<Diagnosis> {
    Some(Diagnosis { class, pattern, evidence: evidence.into() })
}

pub struct Classifier<'a> {
    pub body: &'a Body<'a>,
    pub around: Surroundings,
}

/// One statement under examination.
struct Case<'a> {
    body: &'a Body<'a>,
    around: &'a Surroundings,
    index: usize,
    it: &'a Measured,
}

impl Classifier<'_> {
    fn case(&self, index: usize) -> Case<'_> {
        Case { body: self.body, around: &self.around, index, it: &self.body.statements[index] }
    }

    pub fn diagnose(&self, spot: &Spot) -> Diagnosis {
        let first = spot.statements.start;
        let diagnosis = match spot.shape {
            Shape::Statement => self.case(first).diagnose(),
            Shape::Chain => {
                let count = spot.statements.len();
                found(
                    Class::CustomOp,
                    Pattern::Chain,
                    format!("{count} adjacent lines only view, slice or cast tensors"),
                )
            }
            Shape::Loop => self.diagnose_loop(spot),
        };
        diagnosis.unwrap_or_else(|| self.case(first).unclassified())
    }

    fn diagnose_loop(&self, spot: &Spot) -> Option<Diagnosis> {
        let (header, all) = (spot.statements.start, &self.body.statements);
        let mut members: Vec<_> =
            spot.statements.clone().filter(|&index| all[index].own.share_of(spot.own) >= 0.2).collect();
        members.sort_by_key(|&index| std::cmp::Reverse(all[index].own));
        let is_telling = |diagnosis: &Diagnosis| {
            diagnosis.class.severity().is_some()
                && !matches!(diagnosis.class, Class::Pyloop | Class::Funcall)
                && diagnosis.pattern != Pattern::LookUp
        };
        let rounds = self.body.rounds_per_entry(header);
        match members.iter().find_map(|&index| Some((index, self.case(index).diagnose().filter(is_telling)?)))
        {
            Some((index, member)) => found(
                member.class,
                member.pattern,
                format!("line {} {}", all[index].syntax.line, member.evidence),
            ),
            None if self.body.rounds(header) == self.body.entries(header) => {
                found(Class::Pyloop, Pattern::OnePass, "is a loop that makes one pass each time")
            }
            None => self.case(header).repeated_walk().or_else(|| {
                let pattern = self.case(header + usize::from(header + 1 < all.len())).loop_pattern();
                found(
                    Class::Pyloop,
                    pattern,
                    format!("is a Python loop of {rounds:.0} rounds, in which no line stands out"),
                )
                .filter(|_| rounds >= MANY_ITEMS / 10.0 || self.body.rounds(header) >= MANY_HITS)
            }),
        }
    }

    /// The part of a hotspot's time in which the host only waits for the device.
    pub fn waiting(&self, spot: &Spot) -> Nanos {
        spot.statements.clone().map(|index| self.case(index).waiting()).sum()
    }

    /// For tensor operations, the part that goes into starting them. On a GPU that is all but the waiting.
    pub fn dispatch(&self, spot: &Spot) -> Option<Nanos> {
        let each = spot.statements.clone().filter_map(|index| {
            let case = self.case(index);
            let floor = Nanos((case.tensor_operations()? as f64 * case.it.hits as f64 * DISPATCH_NS) as i64);
            match self.around.has_gpu? {
                true => Some(case.it.own - case.waiting()),
                false if case.call(Call::computes).is_none() && case.only_views().is_some() => {
                    Some(case.it.own)
                }
                false => (!case.it.syntax.has_comprehension).then(|| floor.min(case.it.own)),
            }
        });
        each.reduce(|a, b| a + b)
    }
}

impl Case<'_> {
    fn call(&self, test: impl Fn(&Call) -> bool) -> Option<&Call> {
        self.it.syntax.calls.iter().find(|call| test(call))
    }

    fn lands_in_tensor_library(&self) -> Option<&str> {
        let (name, file) = self.it.lands_in.as_ref()?;
        let is_work = ["/torch/nn/", "/torch/functional", "/numpy/", "/onnxruntime/", "/jax/"]
            .iter()
            .any(|part| file.contains(part));
        is_work.then_some(name)
    }

    fn unknown_call(&self) -> Option<&Call> {
        self.call(|call| {
            !call.is_builtin()
                && !call.is_tensor_operation()
                && call.name != "size"
                && call.receiver != "math"
        })
    }

    fn tensor_operations(&self) -> Option<usize> {
        let syntax = &self.it.syntax;
        let count = syntax.calls.iter().filter(|call| call.is_tensor_operation()).count()
            + usize::from(syntax.has_matrix_product);
        let count = count.max(self.lands_in_tensor_library().is_some().into());
        let calls_unknown = self.lands_in_tensor_library().is_none() && self.unknown_call().is_some();
        (count > 0 && !calls_unknown).then_some(count + syntax.operators)
    }

    fn waiting(&self) -> Nanos {
        let calls = &self.it.syntax.calls;
        let can_wait = match self.around.has_gpu {
            // A killed process never said that it had a GPU, but these calls are slow for no other reason.
            Some(false) => {
                self.it.syntax.operators == 0
                    && calls.iter().all(|call| call.only_waits() || call.name == "append")
            }
            _ => true,
        };
        let reads = self.call(|call| call.reads_back() && !call.in_comprehension).is_some();
        let busy = calls.len() as f64 * DISPATCH_NS;
        match can_wait && reads && self.it.per_hit() >= WAIT_NS.max(2.0 * busy) {
            true => self.it.own - Nanos((busy * self.it.hits as f64) as i64),
            false => Nanos::ZERO,
        }
    }

    fn innermost_loop(&self) -> Option<usize> {
        if self.it.syntax.is_loop() { Some(self.index) } else { self.it.syntax.in_loop }
    }

    fn is_hot(&self) -> bool {
        self.it.hits >= MANY_HITS || self.it.syntax.has_comprehension || self.innermost_loop().is_some()
    }

    fn diagnose(&self) -> Option<Diagnosis> {
        let rules = [
            Self::graph_break,
            Self::synchronises,
            Self::waits_for_others,
            Self::dead_work,
            Self::invariant,
            Self::converts,
            Self::scans,
            Self::repeated_walk,
            Self::comprehension,
            Self::allocates,
            Self::computes,
            Self::only_views,
            Self::small_costs,
        ];
        rules.iter().find_map(|rule| rule(self))
    }

    fn graph_break(&self) -> Option<Diagnosis> {
        let source = self.body.function.source.as_deref()?;
        if source.lines().take_while(|line| !line.contains("def ")).any(|line| line.contains("compile")) {
            let call = self.call(Call::has_dynamic_shape)?;
            return found(
                Class::GraphBreak,
                Pattern::GraphBreak,
                format!("calls {} in a compiled function", call.label()),
            );
        }
        let replays: Vec<_> = (self.body.statements.iter().enumerate())
            .filter(|(_, other)| {
                other.hits > 0 && other.syntax.calls.iter().any(|call| call.name == "replay")
            })
            .map(|(index, _)| index)
            .collect();
        let is_amid = replays.first().is_some_and(|&first| first < self.index)
            && replays.last().is_some_and(|&last| last > self.index);
        let shares_loop = replays.iter().any(|&index| {
            let around = self.body.statements[index].syntax.in_loop;
            index != self.index
                && around == self.it.syntax.in_loop
                && around.is_some_and(|around| self.body.statements[around].syntax.kind == Kind::For)
        });
        let call = self
            .call(|call| call.computes() || call.has_dynamic_shape())
            .filter(|_| is_amid || shares_loop)?;
        found(
            Class::GraphBreak,
            Pattern::GraphBreak,
            format!("launches {} eagerly between graph replays", call.label()),
        )
    }

    fn synchronises(&self) -> Option<Diagnosis> {
        if let Some(call) = self.call(Call::awaits_future).filter(|_| self.it.per_hit() >= WAIT_NS) {
            return found(Class::Sync, Pattern::Future, format!("waits for a future in {}", call.label()));
        }
        let call = self.call(Call::reads_back)?;
        let waits = self.waiting() > Nanos::ZERO;
        // Without a GPU, a slow line that also does something else is slow for that.
        if self.around.has_gpu == Some(false)
            && !waits
            && !call.in_comprehension
            && self.it.per_hit() >= WAIT_NS
            && self.it.syntax.calls.len() > 1
        {
            return None;
        }
        if self.around.has_gpu == Some(false) && !waits && call.name != "item" && !call.in_comprehension {
            return found(Class::Alloc, Pattern::Copies, format!("copies an array with {}", call.label()));
        }
        let in_for = self
            .body
            .loops_around(self.index)
            .next()
            .is_some_and(|around| self.body.statements[around].syntax.kind == Kind::For);
        let repeats = match self.around.steps {
            0 => (in_for && self.body.calls > 1) || self.around.is_called_in_loop || (in_for && !waits),
            steps => self.it.hits as f64 / steps as f64 > REPEATS_PER_STEP,
        };
        let (class, how_often) = match repeats || call.in_comprehension {
            true => (Class::HostSync, "many times in each step"),
            false => (Class::Sync, "once in each step"),
        };
        let pattern = match class {
            _ if waits => Pattern::Waits,
            Class::HostSync if call.name == "item" && (in_for || call.in_comprehension) => {
                Pattern::ItemPerElement
            }
            _ => Pattern::ReadsBack,
        };
        found(class, pattern, format!("reads a tensor back with {} {how_often}", call.label()))
    }

    fn waits_for_others(&self) -> Option<Diagnosis> {
        if let Some(call) = self.call(Call::communicates) {
            return found(
                Class::Comm,
                Pattern::Collective,
                format!("waits for other ranks in {}", call.label()),
            );
        }
        if self.call(Call::collects_garbage).is_some() {
            return found(Class::Gc, Pattern::Collects, "runs the garbage collector");
        }
        let text = self.it.syntax.text.to_lowercase();
        let takes_lock = self.it.syntax.kind == Kind::With
            && ["lock", "mutex", "cond", "semaphore"]
                .iter()
                .any(|word| text.replace("block", "").contains(word));
        let what =
            self.call(Call::waits_for_thread).map(Call::label).or(takes_lock.then(|| "a lock".into()))?;
        found(Class::Gil, Pattern::ThreadWait, format!("waits for another thread in {what}"))
            .filter(|_| self.it.per_hit() >= THREAD_WAIT_NS / 2.0)
    }

    fn dead_work(&self) -> Option<Diagnosis> {
        let syntax = &self.it.syntax;
        if self.call(Call::logs_quietly).is_some() && (syntax.builds || syntax.calls.len() > 1) {
            return found(
                Class::DeadWork,
                Pattern::Log,
                "builds a debug message whether or not it is logged",
            );
        }
        let name = syntax.writes.first().filter(|name| syntax.kind == Kind::Assignment && *name != "_")?;
        let is_plain = |call: &Call| {
            call.is_builtin()
                || call.allocates()
                || call.serializes()
                || call.copies_container()
                || call.name.starts_with(char::is_uppercase)
                || call.name == "format"
        };
        if !(syntax.builds || syntax.has_comprehension || !syntax.calls.is_empty())
            || !syntax.calls.iter().all(is_plain)
        {
            return None;
        }
        let others = self.body.statements.iter().enumerate().filter(|(index, _)| *index != self.index);
        let users: Vec<_> = others
            .map(|(_, other)| other)
            .filter(|other| {
                other.syntax.reads.contains(name)
                    || other.syntax.text.contains("lambda")
                    || other.syntax.text.starts_with("def ")
            })
            .collect();
        let uses: u64 = users.iter().fold(0, |sum, user| sum.saturating_add(user.hits));
        let evidence = format!("builds {name} {} times, and it is used {uses} times", self.it.hits);
        found(Class::DeadWork, Pattern::Unused, evidence).filter(|_| {
            !users.is_empty()
                && !syntax.reads.contains(name)
                && self.it.hits >= 20
                && uses <= self.it.hits / 10
        })
    }

    fn invariant(&self) -> Option<Diagnosis> {
        let syntax = &self.it.syntax;
        let is_known = |call: &Call| {
            (call.is_builtin()
                || call.is_tensor_operation()
                || call.serializes()
                || call.receiver == "math"
                || call.name == "compile")
                && !call.varies()
        };
        // An empty container or a buffer is made anew on purpose.
        let does_work = syntax.has_comprehension
            || syntax.calls.iter().any(|call| call.name != "len" && !call.arguments.is_empty());
        if syntax.kind != Kind::Assignment
            || !does_work
            || self.it.is_followed
            || !syntax.calls.iter().all(is_known)
        {
            return None;
        }
        let (name, own_names) = syntax.writes.split_first()?;
        let mut inputs = syntax.reads.iter().filter(|read| !own_names.contains(read));
        let Some(around) = syntax.in_loop.filter(|&around| self.body.rounds_per_entry(around) >= 2.0) else {
            let is_setting =
                |read: &String| read.starts_with("self.") || ["torch", "math", "np"].contains(&read.as_str());
            let evidence = "is worked out again for each layer, from settings alone";
            return found(Class::Hoist, Pattern::PerLayer, evidence).filter(|_| {
                self.around.is_called_in_loop
                    && inputs.all(is_setting)
                    && syntax.calls.iter().all(|call| !call.receiver.starts_with("self."))
            });
        };
        let in_loop = (around..self.body.inside(around).end)
            .filter(|&index| index != self.index)
            .map(|index| &self.body.statements[index].syntax);
        let may_change = |variable: &String| {
            let is_given =
                |call: &Call| call.arguments.split([',', '=']).any(|argument| argument.trim() == variable);
            let changes_self = |call: &Call| {
                (call.receiver == "self" && variable.starts_with("self."))
                    || (is_given(call)
                        && ((variable == name && self.call(Call::allocates).is_some())
                            || (variable != name && !call.is_builtin() && !call.is_tensor_operation())))
            };
            in_loop
                .clone()
                .any(|other| other.writes.contains(variable) || other.calls.iter().any(changes_self))
        };
        let evidence = format!(
            "reads nothing that the loop at line {} changes",
            self.body.statements[around].syntax.line
        );
        found(Class::Hoist, Pattern::Invariant, evidence)
            .filter(|_| !may_change(name) && !inputs.any(|read| read == name || may_change(read)))
    }

    fn converts(&self) -> Option<Diagnosis> {
        if let Some(call) = self.call(Call::serializes) {
            return found(Class::Serialize, Pattern::Serializes, format!("calls {}", call.label()));
        }
        let call = self
            .call(Call::makes_enum)
            .filter(|call| self.is_hot() && (call.in_comprehension || self.it.per_hit() < 5e3))?;
        found(Class::EnumConstruct, Pattern::Enum, format!("looks up a member of {} by its value", call.name))
    }

    fn scans(&self) -> Option<Diagnosis> {
        let syntax = &self.it.syntax;
        if let Some(call) = self.call(Call::scans).filter(|_| self.is_hot()) {
            return found(
                Class::Container,
                Pattern::Scans,
                format!("scans or shifts a list with {}", call.label()),
            );
        }
        // A set answers in tens of nanoseconds.
        let is_slow = self.it.per_hit() >= 250.0 && syntax.calls.iter().all(Call::is_builtin);
        let searched = syntax.searches.first().filter(|_| self.is_hot() && is_slow)?;
        found(Class::Container, Pattern::Membership, format!("searches {searched} again and again"))
    }

    fn repeated_walk(&self) -> Option<Diagnosis> {
        let syntax = &self.it.syntax;
        let walked = syntax.walks.first().filter(|walked| !walked.starts_with("range"))?;
        let walkers = self.body.statements.iter().filter(|other| {
            other.hits > 0 && other.syntax.in_loop == syntax.in_loop && other.syntax.walks.contains(walked)
        });
        let lines: Vec<_> = walkers.map(|other| other.syntax.line.to_string()).collect();
        let evidence = format!("walks {walked}, as lines {} all do", lines.join(", "));
        found(Class::RedundantIter, Pattern::Rewalks, evidence)
            .filter(|_| lines.len() >= 2 && syntax.calls.iter().all(Call::is_builtin))
    }

    fn comprehension(&self) -> Option<Diagnosis> {
        let walked = self.it.syntax.walks.first().filter(|_| self.it.syntax.has_comprehension)?;
        let pattern = if self.tensor_operations().is_some() { Pattern::TensorPerItem } else { Pattern::Loop };
        let is_work_elsewhere = self.it.lands_in.is_some() && pattern == Pattern::Loop;
        found(Class::Pyloop, pattern, format!("walks {walked} in Python")).filter(|_| !is_work_elsewhere)
    }

    fn allocates(&self) -> Option<Diagnosis> {
        if let Some(call) = self
            .call(|call| call.copies_container() && !self.it.is_followed)
            .filter(|_| self.it.per_hit() >= 1e3)
        {
            let is_only_call = self.it.syntax.calls.len() == 1 || call.name == "deepcopy";
            return found(Class::Alloc, Pattern::Copies, format!("copies with {}", call.label()))
                .filter(|_| is_only_call);
        }
        let call = self
            .call(Call::allocates)
            .filter(|_| self.call(Call::computes).is_none() && self.lands_in_tensor_library().is_none())?;
        let grows = call.name.starts_with("c")
            && call.name.contains("cat")
            && self.it.syntax.writes.iter().any(|name| self.it.syntax.reads.contains(name));
        match grows {
            true => found(
                Class::Alloc,
                Pattern::Grows,
                format!("copies all that it has so far with {}", call.label()),
            ),
            false => {
                found(Class::Alloc, Pattern::Allocates, format!("makes a new tensor with {}", call.label()))
            }
        }
    }

    fn computes(&self) -> Option<Diagnosis> {
        let syntax = &self.it.syntax;
        let what = (self.lands_in_tensor_library().map(str::to_owned))
            .or(self.call(Call::computes).map(Call::label))
            .or(syntax.has_matrix_product.then(|| "a matrix product".into()));
        let many_rounds = syntax
            .in_loop
            .map(|around| self.body.rounds_per_entry(around))
            .filter(|&rounds| rounds >= MANY_ITEMS / 4.0);
        let is_tiny = self.it.per_hit() < 4.0 * DISPATCH_NS * self.tensor_operations().unwrap_or(1) as f64;
        match (what, many_rounds) {
            (Some(what), Some(rounds))
                if is_tiny
                    && syntax
                        .in_loop
                        .is_some_and(|around| self.body.statements[around].syntax.kind == Kind::For) =>
            {
                found(
                    Class::Pyloop,
                    Pattern::TensorPerItem,
                    format!("runs a tiny {what} for each of {rounds:.0} items"),
                )
            }
            (Some(what), _) => found(Class::Compute, Pattern::TensorWork, format!("does its work in {what}")),
            (None, _) => {
                let is_slow_arithmetic =
                    syntax.operators > 0 && syntax.calls.is_empty() && self.it.per_hit() >= 1e3;
                let builtin = self
                    .call(Call::walks)
                    .filter(|_| syntax.calls.iter().all(Call::is_builtin) && self.it.per_hit() >= 1e3);
                let evidence = builtin
                    .map(|call| format!("does its work in {}", call.label()))
                    .or(is_slow_arithmetic.then(|| "is arithmetic".into()))?;
                found(Class::Compute, Pattern::Work, evidence)
            }
        }
    }

    fn only_views(&self) -> Option<Diagnosis> {
        let call = self
            .call(Call::reshapes)
            .filter(|_| self.unknown_call().is_none() && self.it.per_hit() < WAIT_NS)?;
        found(
            Class::Funcall,
            Pattern::Chain,
            format!("only pays for calling into torch with {}", call.label()),
        )
    }

    fn loop_pattern(&self) -> Pattern {
        let inside = self
            .innermost_loop()
            .map(|around| &self.body.statements[self.body.inside(around)])
            .unwrap_or_default();
        let appends = inside
            .last()
            .is_some_and(|last| last.syntax.calls.first().is_some_and(|call| call.name == "append"));
        if appends && inside.len() <= 2 { Pattern::AppendLoop } else { Pattern::Loop }
    }

    /// What is slow only because it happens so often.
    fn small_costs(&self) -> Option<Diagnosis> {
        let (syntax, per_hit) = (&self.it.syntax, self.it.per_hit());
        let rounds = self.innermost_loop().map_or(0.0, |around| self.body.rounds_per_entry(around));
        if per_hit >= DISPATCH_NS || (self.it.hits < MANY_HITS && rounds < MANY_ITEMS) {
            return None;
        }
        let per_attribute = per_hit / syntax.attributes.max(1) as f64;
        if let Some(call) = self.call(|call| !call.is_builtin() && !call.looks_up()) {
            found(Class::Funcall, Pattern::SmallCalls, format!("makes many small calls of {}", call.label()))
        } else if self.it.is_followed {
            found(
                Class::Funcall,
                Pattern::SmallCalls,
                "runs a property or an operator that is written in Python",
            )
        } else if syntax.calls.is_empty()
            && syntax.attributes > 0
            && syntax.subscripts == 0
            && syntax.operators == 0
            && per_attribute >= 200.0
        {
            found(
                Class::Boundary,
                Pattern::Boundary,
                "reads attributes far more slowly than a plain Python object's",
            )
        } else if self.loop_pattern() != Pattern::AppendLoop
            && (syntax.subscripts >= 2 || self.call(Call::looks_up).is_some() || !syntax.searches.is_empty())
        {
            found(Class::Container, Pattern::LookUp, "repeats look-ups in hot code")
        } else if let Some(around) = self.innermost_loop() {
            let evidence = format!(
                "is in the Python loop at line {}, of {rounds:.0} rounds",
                self.body.statements[around].syntax.line
            );
            self.body
                .statements
                .get(around)
                .and_then(|header| Case { index: around, it: header, ..*self }.repeated_walk())
                .or(found(Class::Pyloop, self.loop_pattern(), evidence))
        } else {
            found(Class::Funcall, Pattern::SmallCalls, "is in a small function that is called very often")
        }
    }

    fn unclassified(&self) -> Diagnosis {
        let (pattern, evidence) = match (self.call(Call::sleeps), &self.it.lands_in, self.unknown_call()) {
            _ if self.it.syntax.text.is_empty() => (Pattern::Unknown, "has no source to judge it by".into()),
            (Some(_), ..) => (Pattern::Sleeps, "sleeps".into()),
            (_, Some((name, _)), _) => {
                (Pattern::UntimedCall, format!("spends its time in {name}, whose lines are not timed"))
            }
            (_, _, Some(call)) if !self.it.is_followed => {
                (Pattern::UntimedCall, format!("calls {}, whose lines are not timed", call.label()))
            }
            _ if self.it.is_followed => (
                Pattern::Unknown,
                "spends this in untimed code, around the timed functions that it leads to".into(),
            ),
            _ => (Pattern::Unknown, "fits no known pattern".into()),
        };
        Diagnosis { class: Class::Unclassified, pattern, evidence }
    }
}
