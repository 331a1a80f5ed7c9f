//! Turns the spots that have a notable share of the time into hotspots.

use std::cmp::Reverse;

use inferprof_profile::{LineCall, Nanos};

use super::body::Body;
use super::call_graph::CallGraph;
use super::classify::{Classifier, Surroundings};
use super::hotspot::Hotspot;
use super::loop_notes::{LoopNote, loop_notes};
use super::options::options;
use super::pattern::Pattern;
use super::spots::{Spot, SpotKind, spots};
use super::thresholds::{
    FEWEST_HITS_FOR_OUTLIER, LEAST_HOTSPOT_SHARE, OUTLIER_SHARE, WAITING_SHARE,
};

pub struct Ranking<'a> {
    pub graph: &'a CallGraph<'a>,
    /// This is all the timed time.
    pub total: Nanos,
    pub has_gpu: Option<bool>,
    pub steps: u64,
}

/// This is what the hotspots of one function have in common.
struct Function<'a> {
    index: usize,
    body: &'a Body<'a>,
    classifier: Classifier<'a>,
    notes: Vec<LoopNote>,
    reached_through: Vec<String>,
}

impl Ranking<'_> {
    /// Returns the hotspots of all functions, with the largest first.
    pub fn hotspots(&self) -> Vec<Hotspot> {
        let mut hotspots = Vec::new();
        for (index, body) in self.graph.bodies.iter().enumerate() {
            let mut spots = spots(body);
            spots.retain(|spot| self.is_notable(body, spot));
            if !spots.is_empty() {
                let function = self.function(index);
                hotspots.extend(spots.iter().map(|spot| self.hotspot(&function, spot)));
            }
        }
        hotspots.sort_by_key(|hotspot| Reverse(hotspot.ns));
        hotspots
    }

    fn is_notable(&self, body: &Body, spot: &Spot) -> bool {
        let is_in_focus = body.is_in_focus(&body.statements[spot.first()]);
        is_in_focus && spot.own.share_of(self.total) >= LEAST_HOTSPOT_SHARE
    }

    fn function(&self, index: usize) -> Function<'_> {
        let body = &self.graph.bodies[index];
        let path = self.graph.heaviest_path(index);
        let surroundings = Surroundings {
            has_gpu: self.has_gpu,
            steps: self.steps,
            is_called_in_loop: path.iter().any(|call| self.is_in_inner_loop(call)),
        };
        let callers = path
            .iter()
            .rev()
            .map(|call| &self.graph.bodies[call.caller]);
        Function {
            index,
            body,
            classifier: Classifier { body, surroundings },
            notes: loop_notes(body),
            reached_through: callers.map(|body| body.function.name.clone()).collect(),
        }
    }

    /// Returns whether a `for` loop that is entered many times makes the call. A loop that is entered only
    /// once is the loop of steps.
    fn is_in_inner_loop(&self, call: &LineCall) -> bool {
        let caller = &self.graph.bodies[call.caller];
        let Some(statement) = caller.at_line(call.line) else {
            return false;
        };
        let mut headers = caller.loops_around(statement);
        headers.any(|header| caller.is_for_loop(header) && caller.entries(header) > 1)
    }

    fn hotspot(&self, function: &Function, spot: &Spot) -> Hotspot {
        let body = function.body;
        let first = &body.statements[spot.first()];
        let diagnosis = function.classifier.diagnose(spot);
        let waiting_ns = function.classifier.waiting(spot);
        let dispatch_ns = function.classifier.dispatch(spot);
        let compute_ns = match dispatch_ns {
            Some(dispatch) if self.has_gpu == Some(false) => Some(spot.own - dispatch - waiting_ns),
            _ => None,
        };
        let mostly_waits = waiting_ns.share_of(spot.own) >= WAITING_SHARE;
        let pattern = if mostly_waits {
            Pattern::Waits
        } else {
            diagnosis.pattern
        };
        let words: Vec<_> = first.syntax.text.split_whitespace().collect();
        Hotspot {
            function: body.function.name.clone(),
            function_index: function.index,
            file: body.function.file.clone(),
            line: first.syntax.line,
            end_line: body.statements[spot.last()].syntax.end_line,
            source: words.join(" "),
            hits: first.hits,
            ns: spot.own,
            share: spot.own.share_of(self.total),
            class: diagnosis.class,
            severity: diagnosis.class.severity(),
            sign: diagnosis.sign,
            sign_line: diagnosis.sign_line,
            waiting: mostly_waits,
            dispatch_ns,
            compute_ns,
            outlier_ns: outlier(body, spot),
            notes: function.notes_on(spot),
            reached_through: function.reached_through.clone(),
            options: options(pattern, spot.own - waiting_ns, dispatch_ns),
        }
    }
}

impl Function<'_> {
    /// Returns the notes on the loops in `spot` and on those around it.
    fn notes_on(&self, spot: &Spot) -> Vec<LoopNote> {
        let syntax = |index: usize| &self.body.statements[index].syntax;
        let own_lines = syntax(spot.first()).line..=syntax(spot.last()).end_line;
        let concerns_spot = |line: u32| {
            let mut headers = self.body.loops_around(spot.first());
            own_lines.contains(&line) || headers.any(|header| syntax(header).line == line)
        };
        let notes = self.notes.iter();
        notes
            .filter(|note| concerns_spot(note.line()))
            .cloned()
            .collect()
    }
}

/// Returns the longest hit of a single statement, if that one hit is most of its time.
fn outlier(body: &Body, spot: &Spot) -> Option<Nanos> {
    let statement = &body.statements[spot.first()];
    // A hit includes the timed callees. One that is longer than the whole spot was slow in them.
    let has_outlier = spot.kind == SpotKind::Statement
        && statement.longest <= spot.own
        && statement.hits >= FEWEST_HITS_FOR_OUTLIER
        && statement.longest.share_of(statement.time) >= OUTLIER_SHARE;
    has_outlier.then_some(statement.longest)
}
