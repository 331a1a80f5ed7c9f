//! Says which ranges were open on a lane at each moment.

use borsh::{BorshDeserialize, BorshSerialize};
use inferprof_profile::{
    HostRange, Interval, LaneId, NameId, NameSet, Names, Nanos, PathId, Paths, Profile, RangeId,
    RangeKind, Role, Time,
};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use super::segments::{NamedInterval, Segment, flatten};
use crate::interval_set::{IntervalSet, skip_sorted};

/// The levels are the kinds of range, from those that say the most to those that say the least.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    strum::Display,
    BorshSerialize,
    BorshDeserialize,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Level {
    Section,
    Module,
    Operator,
    Frame,
}

impl Level {
    pub const ALL: [Self; 4] = [Self::Section, Self::Module, Self::Operator, Self::Frame];

    fn of(range: &HostRange, profile: &Profile) -> Option<Self> {
        match range.kind {
            RangeKind::Module => Some(Self::Module),
            RangeKind::Operator => Some(Self::Operator),
            // A built-in has no line that anyone could change.
            RangeKind::Frame(frame) if profile.frames[frame].location.is_some() => {
                Some(Self::Frame)
            }
            _ => None,
        }
    }
}

/// Autograd has one thread for each device, so further threads that run backward passes are not its own.
const MOST_BORROWERS: usize = 64;

type ByLevel<T> = [T; Level::ALL.len()];

/// A stack has the innermost open range of each level, as a path in `Stacks::paths`. Levels nest apart from each
/// other, because a `with` block need not nest with the calls that enter and leave it.
pub type Stack = ByLevel<PathId>;

/// Holds what was ever open on one lane. The ranges of the first level are its sections.
#[derive(Default)]
struct OnLane {
    sections: Vec<NamedInterval>,
    ranges: ByLevel<Vec<RangeId>>,
}

impl OnLane {
    /// `own_names` has the name in the stacks for each of the profile's.
    fn into_segments(
        mut self,
        profile: &Profile,
        own_names: &[Option<NameId>],
        paths: &mut Paths,
    ) -> ByLevel<Vec<Segment>> {
        self.sections
            .sort_by_key(|section| section.interval.nesting_order());
        let sections = flatten(self.sections.into_iter(), paths);
        let mut segments = self.ranges.map(|mut ids| {
            profile.ranges.sort_for_nesting(&mut ids);
            let named = ids
                .into_iter()
                .map(|id| profile.ranges.get(id))
                .map(|range| NamedInterval {
                    interval: range.interval,
                    name: own_names[range.name.index()].unwrap_or_default(),
                });
            flatten(named, paths)
        });
        segments[Level::Section as usize] = sections;
        segments
    }
}

#[derive(Default)]
pub struct Stacks {
    /// These are stable names, so that ranges which differ only by an address add up.
    pub names: Names,
    pub paths: Paths,
    /// Step markers and a compiler's ranges lie around whatever runs, so they are no cause.
    mere_brackets: FxHashSet<NameId>,
    framework_functions: FxHashSet<NameId>,
    /// These lanes run backward passes, inside the sections of the lane that asked for those.
    backward_lanes: FxHashSet<LaneId>,
    lanes: FxHashMap<LaneId, ByLevel<Vec<Segment>>>,
}

impl Stacks {
    pub fn new(profile: &Profile, lanes: impl Iterator<Item = LaneId>, markers: &NameSet) -> Self {
        let mut stacks = Self::default();
        let mut open_on: FxHashMap<LaneId, OnLane> =
            lanes.map(|lane| (lane, OnLane::default())).collect();
        let mut own_names = vec![None; profile.names.ids().len()];
        let mut own_name = |stacks: &mut Self, theirs: NameId| {
            *own_names[theirs.index()].get_or_insert_with(|| stacks.add_name(profile, theirs))
        };
        for (row, span) in profile.spans.iter().enumerate() {
            let Some(on_lane) = open_on.get_mut(&span.lane) else {
                continue;
            };
            let name = own_name(&mut stacks, profile.paths.name(span.path));
            if markers.contains(profile.span_name(row)) {
                stacks.mere_brackets.insert(name);
            }
            on_lane.sections.push(NamedInterval {
                interval: span.interval,
                name,
            });
        }
        let backward = profile.meanings.with_role(&Role::BackwardOperator);
        for (row, range) in profile.ranges.iter().enumerate() {
            if backward.contains(range.name) {
                stacks.backward_lanes.insert(range.lane);
            }
            if let Some(level) = Level::of(&range, profile)
                && let Some(on_lane) = open_on.get_mut(&range.lane)
            {
                own_name(&mut stacks, range.name);
                on_lane.ranges[level as usize].push(RangeId::new(row));
            }
        }
        stacks.lend_sections(profile, &mut open_on);
        for (lane, on_lane) in open_on {
            let segments = on_lane.into_segments(profile, &own_names, &mut stacks.paths);
            stacks.lanes.insert(lane, segments);
        }
        stacks
    }

    /// Gives each backward lane the sections of its caller, which is the lane of its process that has the most.
    fn lend_sections(&mut self, profile: &Profile, ranges: &mut FxHashMap<LaneId, OnLane>) {
        let mut backward = Vec::from_iter(std::mem::take(&mut self.backward_lanes));
        backward.sort_unstable();
        for lane in backward.into_iter().take(MOST_BORROWERS) {
            let process = profile.lane(lane).process;
            let peers = ranges
                .iter()
                .filter(|(peer, _)| profile.lane(**peer).process == process);
            let is_borrower = |peer: &LaneId| self.backward_lanes.contains(peer);
            let caller = peers.max_by_key(|(peer, on_lane)| {
                (
                    !is_borrower(peer),
                    **peer != lane,
                    on_lane.sections.len(),
                    **peer,
                )
            });
            let lent = caller
                .filter(|(caller, _)| **caller != lane)
                .map(|(_, on_lane)| on_lane.sections.clone());
            if let Some((lent, on_lane)) = lent.zip(ranges.get_mut(&lane)) {
                on_lane.sections.extend(lent);
                self.backward_lanes.insert(lane);
            }
        }
    }

    /// Returns whether the sections that are open on `lane` are those of another, which counts their hidden time.
    pub fn borrows_sections(&self, lane: LaneId) -> bool {
        self.backward_lanes.contains(&lane)
    }

    /// Returns the operator that the program called at `time`, and the function or else the section that called it.
    pub fn caller(&self, lane: LaneId, time: Time) -> (Option<NameId>, Option<NameId>) {
        let stack = self.at(lane, time);
        let causes = |level| {
            self.open(&stack, level)
                .filter(|&name| self.can_be_cause(name))
        };
        let function = causes(Level::Frame).find(|name| !self.framework_functions.contains(name));
        (
            causes(Level::Operator).last(),
            function.or(causes(Level::Section).next()),
        )
    }

    fn add_name(&mut self, profile: &Profile, name: NameId) -> NameId {
        let own = self.names.intern(profile.stable_name(name));
        let roles = profile.meanings.roles(name);
        if roles.contains(&Role::CompilerWrapper) {
            self.mere_brackets.insert(own);
        }
        if roles.contains(&Role::FrameworkFunction) {
            self.framework_functions.insert(own);
        }
        own
    }

    pub fn can_be_cause(&self, name: NameId) -> bool {
        !self.mere_brackets.contains(&name)
    }

    /// Visits the open ranges of one level, from the innermost outwards.
    pub fn open(&self, stack: &Stack, level: Level) -> impl Iterator<Item = NameId> {
        let paths = self.paths.ancestry(stack[level as usize]);
        paths.map(|path| self.paths.name(path))
    }

    /// Splits `time` wherever the stack of `lane` changes, and visits each piece with its stack.
    pub fn visit(&self, lane: LaneId, time: &IntervalSet, mut visit: impl FnMut(Interval, Stack)) {
        let Some(levels) = self.lanes.get(&lane) else {
            return;
        };
        let mut ahead = levels.each_ref().map(Vec::as_slice);
        for piece in time.pieces() {
            let mut start = piece.start;
            ahead = ahead
                .map(|segments| skip_sorted(segments, |segment| segment.interval.end <= start));
            while start < piece.end {
                let (stack, next_change) = advance(&mut ahead, start);
                let end = next_change.min(piece.end);
                visit(Interval { start, end }, stack);
                start = end;
            }
        }
    }

    /// Visits each stack of `lane` with a part of its share of `time`.
    ///
    /// It walks whichever has fewer pieces, since a server may have thousands of threads that each do little.
    pub fn measure(&self, lane: LaneId, time: &IntervalSet, mut visit: impl FnMut(Nanos, Stack)) {
        let levels = self.lanes.get(&lane).into_iter().flatten();
        if levels.map(Vec::len).sum::<usize>() >= time.pieces().len() {
            return self.visit(lane, time, |piece, stack| visit(piece.length(), stack));
        }
        let mut hint = 0;
        self.visit(lane, &time.hull(), |piece, stack| {
            let length = time.length_within_near(piece, &mut hint);
            if length > Nanos::ZERO {
                visit(length, stack);
            }
        });
    }

    pub fn at(&self, lane: LaneId, time: Time) -> Stack {
        let innermost = |segments: &Vec<Segment>| {
            let index = segments.partition_point(|segment| segment.interval.end <= time);
            match segments.get(index) {
                Some(segment) if segment.interval.start <= time => segment.path,
                _ => PathId::ROOT,
            }
        };
        match self.lanes.get(&lane) {
            Some(levels) => levels.each_ref().map(innermost),
            None => Stack::default(),
        }
    }
}

/// Drops the segments that ended at `now`, and returns the stack at that time and when it next changes.
#[inline]
fn advance(ahead: &mut ByLevel<&[Segment]>, now: Time) -> (Stack, Time) {
    let mut stack = Stack::default();
    let mut next_change = Time(i64::MAX);
    for (segments, innermost) in ahead.iter_mut().zip(&mut stack) {
        if segments
            .first()
            .is_some_and(|first| first.interval.end <= now)
        {
            *segments = &segments[1..];
        }
        match segments.first() {
            Some(current) if current.interval.start <= now => {
                *innermost = current.path;
                next_change = next_change.min(current.interval.end);
            }
            Some(later) => next_change = next_change.min(later.interval.start),
            None => {}
        }
    }
    (stack, next_change)
}
