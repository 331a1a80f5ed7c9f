//! Adds up the time and the launches under each stack, and picks the range that a stack is blamed on.

use std::ops::AddAssign;

use inferprof_profile::{Interval, NameId, Nanos, PathId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::stacks::{Level, Stack, Stacks};
use crate::gpu::thresholds::{MAJORITY, WRAPPER_HOST_SHARE, WRAPPER_LAUNCH_SHARE};
use crate::interval_set::IntervalSet;
use crate::timeline::Timeline;

pub const OUTSIDE: &str = "(outside any range)";

/// This stands for all the ranges of one level and one name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Range {
    pub level: Level,
    pub name: NameId,
}

/// The culprit is the range with the most of some host time.
#[derive(Clone, Copy)]
pub struct Culprit {
    /// This is `None` for time outside any range.
    pub range: Option<Range>,
    pub time: Nanos,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    /// In this time the GPU waited.
    pub exposed: Nanos,
    /// In this time the GPU was busy, so it cost nothing.
    pub hidden: Nanos,
    pub launches: usize,
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.exposed += other.exposed;
        self.hidden += other.hidden;
        self.launches += other.launches;
    }
}

pub struct Blame<'a> {
    pub stacks: &'a Stacks,
    timeline: &'a Timeline<'a>,
    wrappers: FxHashSet<Range>,
    pub(super) tallies: FxHashMap<Stack, Tally>,
    /// A stack's trail has the ranges that it is blamed on, from the outermost. The last is the cause.
    pub(super) trails: FxHashMap<Stack, Vec<Range>>,
}

impl<'a> Blame<'a> {
    /// With `by`, only ranges of that level are blamed.
    pub fn new(
        stacks: &'a Stacks,
        timeline: &'a Timeline,
        scope: &IntervalSet,
        by: Option<Level>,
    ) -> Self {
        let tallies = tally_stacks(stacks, timeline, scope);
        let wrappers = find_wrappers(stacks, &tallies);
        let trails = tallies
            .keys()
            .map(|stack| (*stack, trail(stacks, stack, by, &wrappers)))
            .collect();
        Self {
            stacks,
            timeline,
            wrappers,
            tallies,
            trails,
        }
    }

    /// `stack` must have been open in the scope.
    pub fn cause(&self, stack: &Stack) -> Option<Range> {
        self.trails.get(stack)?.last().copied()
    }

    pub fn is_wrapper(&self, range: Range) -> bool {
        self.wrappers.contains(&range)
    }

    pub fn name(&self, cause: Option<Range>) -> &'a str {
        cause.map_or(OUTSIDE, |range| &self.stacks.names[range.name])
    }

    pub fn by_cause(&self) -> FxHashMap<Option<Range>, Tally> {
        let mut totals = FxHashMap::<_, Tally>::default();
        for (stack, &tally) in &self.tallies {
            *totals.entry(self.cause(stack)).or_default() += tally;
        }
        totals
    }

    /// Splits the host time within `time` by what was open.
    pub fn visit(&self, time: &IntervalSet, mut visit: impl FnMut(Interval, Stack)) {
        for (&lane, host) in &self.timeline.host_by_lane {
            self.stacks.visit(lane, &host.intersect(time), &mut visit);
        }
    }

    /// Returns the cause with the most host time within `time`.
    pub fn main_cause(&self, time: &IntervalSet) -> Option<Culprit> {
        let mut totals = FxHashMap::<_, Nanos>::default();
        self.visit(time, |piece, stack| {
            *totals.entry(self.cause(&stack)).or_default() += piece.length();
        });
        let culprits = totals
            .into_iter()
            .map(|(range, time)| Culprit { range, time });
        culprits.max_by_key(|culprit| (culprit.time, culprit.range))
    }

    /// Returns the innermost Python function that was running for most of the host time within `time`.
    pub fn main_frame(&self, time: &IntervalSet) -> Option<Culprit> {
        let mut innermost = FxHashMap::<PathId, Nanos>::default();
        self.visit(time, |piece, stack| {
            *innermost.entry(stack[Level::Frame as usize]).or_default() += piece.length();
        });
        let total = innermost.values().copied().sum();
        let mut inclusive = FxHashMap::<PathId, Nanos>::default();
        for (path, time) in innermost {
            for outer in self.stacks.paths.ancestry(path) {
                *inclusive.entry(outer).or_default() += time;
            }
        }
        // The frames with over half of the time lie on one path, along which ids rise.
        inclusive.retain(|_, time| time.share_of(total) > MAJORITY);
        let (path, time) = inclusive.into_iter().max()?;
        let range = Range {
            level: Level::Frame,
            name: self.stacks.paths.name(path),
        };
        Some(Culprit {
            range: Some(range),
            time,
        })
    }
}

fn tally_stacks(
    stacks: &Stacks,
    timeline: &Timeline,
    scope: &IntervalSet,
) -> FxHashMap<Stack, Tally> {
    let mut tallies = FxHashMap::<Stack, Tally>::default();
    let busy = timeline.busy.intersect(scope);
    for (&lane, host) in &timeline.host_by_lane {
        stacks.visit(lane, &host.intersect(scope), |piece, stack| {
            tallies.entry(stack).or_default().exposed += piece.length();
        });
        if !stacks.borrows_sections(lane) {
            stacks.measure(lane, &busy, |length, stack| {
                tallies.entry(stack).or_default().hidden += length;
            });
        }
    }
    for activity in timeline.activities_in(scope) {
        if let Some(launch) = activity.launch {
            let stack = stacks.at(launch.lane, launch.interval.start);
            tallies.entry(stack).or_default().launches += 1;
        }
    }
    tallies
}

/// A wrapper is a range that lies around nearly everything, and so explains nothing.
fn find_wrappers(stacks: &Stacks, tallies: &FxHashMap<Stack, Tally>) -> FxHashSet<Range> {
    let mut total = Tally::default();
    let mut inclusive = FxHashMap::<Range, Tally>::default();
    for (stack, &tally) in tallies {
        total += tally;
        // A range that is open several times over counts once.
        let mut open = FxHashSet::default();
        for level in [Level::Section, Level::Module, Level::Operator] {
            open.extend(stacks.open(stack, level).map(|name| Range { level, name }));
        }
        for range in open {
            *inclusive.entry(range).or_default() += tally;
        }
    }
    let least_launches = WRAPPER_LAUNCH_SHARE * total.launches.max(1) as f64;
    inclusive.retain(|_, tally| {
        tally.exposed.share_of(total.exposed) >= WRAPPER_HOST_SHARE
            && tally.launches as f64 >= least_launches
    });
    inclusive.into_keys().collect()
}

/// Descends through the levels until a range says something. If none does, the innermost wrapper has to do.
fn trail(
    stacks: &Stacks,
    stack: &Stack,
    by: Option<Level>,
    wrappers: &FxHashSet<Range>,
) -> Vec<Range> {
    let mut trail = Vec::new();
    for level in Level::ALL {
        if by.is_some_and(|only| only != level) {
            continue;
        }
        let names = stacks.open(stack, level);
        let names = names.filter(|&name| by == Some(Level::Section) || stacks.can_be_cause(name));
        let mut inside_out = names.map(|name| Range { level, name });
        let before = trail.len();
        match level {
            Level::Section | Level::Module => trail.extend(inside_out),
            // The operator that the program called counts, and not those that it is made of.
            Level::Operator => trail.extend(inside_out.last()),
            Level::Frame => trail.extend(inside_out.next()),
        }
        let added = &mut trail[before..];
        added.reverse();
        if added
            .last()
            .is_some_and(|innermost| !wrappers.contains(innermost))
        {
            break;
        }
    }
    trail
}
