//! The sections and the clues in each step of one thread.

use inferprof_profile::clues::{Clue, Seen};
use inferprof_profile::standard_sections::IDLE;
use inferprof_profile::{Interval, Nanos, PathId, Profile, Span, SpanTime};
use rustc_hash::FxHashMap;

use crate::interval_set::IntervalSet;
use crate::serving::loops::{MainLoops, TimedStep, first_number, is_presets};

#[derive(Clone, Copy, Debug, Default)]
pub struct SectionTimes {
    pub own: Nanos,
    pub with_children: Nanos,
    pub on_gpu: Option<Nanos>,
    pub is_presets: bool,
}

/// The time outside all sections is under [`PathId::ROOT`].
pub type Sections = FxHashMap<PathId, SectionTimes>;

pub struct Contents<'a> {
    pub profile: &'a Profile,
    pub steps: &'a [TimedStep],
    /// Each pair is a step's index and a span's row, in order.
    spans: Vec<(u32, u32)>,
    /// The clues are in order of time.
    clues: Vec<&'a Clue>,
    /// The watchdog prepared its sampler in this time.
    pub set_up: Interval,
    /// A size cap has deleted this many steps before the first.
    pub deleted_steps: usize,
}

impl<'a> Contents<'a> {
    pub fn of_each_loop(profile: &'a Profile, loops: &'a MainLoops) -> Vec<Self> {
        let empty = |steps| Self {
            profile,
            steps,
            spans: Vec::new(),
            clues: Vec::new(),
            set_up: Interval::default(),
            deleted_steps: first_number(steps),
        };
        let mut all: Vec<_> = loops
            .all
            .iter()
            .map(|found| empty(&found.steps[..]))
            .collect();
        for (row, span) in profile.spans.iter().enumerate() {
            if let Some((main_loop, step)) = loops.step_around(span.lane, span.interval) {
                all[main_loop].spans.push((step as u32, row as u32));
            }
        }
        for clue in &profile.clues {
            if let Some(main_loop) = loops.index_of(clue.lane) {
                all[main_loop].clues.push(clue);
                if let Seen::SetUp(length) = clue.seen {
                    all[main_loop].set_up = Interval::new(clue.time, clue.time + length);
                }
            }
        }
        for contents in &mut all {
            contents.spans.sort_unstable();
            contents.clues.sort_by_key(|clue| clue.time);
        }
        all
    }

    fn spans_in(&self, step: usize) -> impl Iterator<Item = (usize, Span)> {
        let first = self
            .spans
            .partition_point(|&(index, _)| (index as usize) < step);
        let rows = self.spans[first..]
            .iter()
            .take_while(move |&&(index, _)| index as usize == step);
        rows.map(|&(_, row)| (row as usize, self.profile.spans.get(row as usize)))
    }

    pub fn sections(&self, step: usize) -> Sections {
        let whole = self.steps[step].interval;
        let mut sections = Sections::default();
        for (row, span) in self.spans_in(step) {
            let length = span.interval.overlap(whole).length();
            let times = sections.entry(span.path).or_default();
            times.own += length;
            times.with_children += length;
            times.is_presets = is_presets(self.profile, &span);
            if let Some(SpanTime::GpuEvent(on_gpu)) =
                self.profile.spans.detail(row).map(|more| more.time)
            {
                *times.on_gpu.get_or_insert_default() += on_gpu.length();
            }
            sections
                .entry(self.profile.paths.parent(span.path))
                .or_default()
                .own += Nanos::ZERO - length;
        }
        sections.retain(|_, times| times.with_children > Nanos::ZERO);
        let own = self.own_time_of(step, PathId::ROOT).length();
        sections.insert(
            PathId::ROOT,
            SectionTimes {
                own,
                with_children: own,
                ..SectionTimes::default()
            },
        );
        sections
    }

    /// Returns when in the step `path` was the innermost section.
    pub fn own_time_of(&self, step: usize, path: PathId) -> IntervalSet {
        let union = |counts: &dyn Fn(PathId) -> bool| -> IntervalSet {
            let spans = self.spans_in(step).filter(|(_, span)| counts(span.path));
            spans.map(|(_, span)| span.interval).collect()
        };
        if path == PathId::ROOT {
            let whole: IntervalSet = [self.steps[step].interval].into_iter().collect();
            return whole.subtract(&union(&|_| true));
        }
        union(&|other| other == path)
            .subtract(&union(&|other| self.profile.paths.parent(other) == path))
    }

    /// Returns the step's clues, in which each sample keeps only the time that it has `within`.
    pub fn seen(&self, step: usize, within: &IntervalSet) -> Vec<Seen> {
        let whole = self.steps[step].interval;
        let first = self.clues.partition_point(|clue| clue.time <= whole.start);
        let clues = self.clues[first..]
            .iter()
            .take_while(|clue| clue.time <= whole.end);
        let cut = |clue: &&Clue| {
            let mut seen = clue.seen.clone();
            if let Seen::Stack(sample) = &mut seen {
                let inside = |length: Nanos| {
                    within.length_within(Interval::new(clue.time, clue.time + length))
                };
                let is_surely_inside = inside(sample.read_in) == sample.read_in;
                sample.length = if is_surely_inside {
                    inside(sample.length)
                } else {
                    Nanos::ZERO
                };
            }
            seen
        };
        clues.map(cut).collect()
    }

    /// A preset's section has the same name wherever an engine calls it from.
    pub fn name(&self, path: PathId, times: SectionTimes) -> Option<String> {
        let (paths, names) = (&self.profile.paths, &self.profile.names);
        if path == PathId::ROOT {
            None
        } else if times.is_presets {
            Some(names[paths.name(path)].to_owned())
        } else {
            Some(paths.text(path, names))
        }
    }

    /// A program's own step may hold time in which its engine had no work.
    pub fn idle_time(&self, step: usize) -> Nanos {
        let is_idle = |span: &Span| &self.profile.names[self.profile.paths.name(span.path)] == IDLE;
        let idle = self.spans_in(step).map(|(_, span)| span).filter(is_idle);
        idle.map(|span| span.interval.overlap(self.steps[step].interval).length())
            .sum()
    }
}
