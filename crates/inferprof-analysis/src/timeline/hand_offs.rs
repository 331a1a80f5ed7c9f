//! Follows host time from the thread that launches to the thread that it was waiting for.
//!
//! A worker waits for its scheduler, and autograd's thread for the one that calls `backward()`. Traces do not record
//! who waits for whom, so the evidence is that one thread ends its work just as the other takes up its own.

use std::collections::{BTreeMap, BTreeSet};

use inferprof_profile::{
    Interval, LaneId, NameId, NameSet, Nanos, Profile, RangeClass, Role, Time,
};

use crate::interval_set::IntervalSet;

/// Waking a thread takes tens of microseconds, so a shorter wait says nothing of who caused it.
const SHORTEST_WAIT: Nanos = Nanos(200_000);
/// The feeding thread's work must end this close to the end of the wait, as a share of the wait.
const HAND_OFF_SHARE: f64 = 0.1;
/// A range with this share of the device's window is a thread's whole loop, and no sign that the thread works.
const LIFELONG_SHARE: f64 = 0.75;
/// A wait is shared among at most this many threads, those that worked last, which keeps the search linear.
const MOST_FEEDERS: usize = 64;

/// Holds the ranges of one lane that touch a long wait of the device.
#[derive(Default)]
struct Doings {
    working: Vec<Interval>,
    waiting: Vec<Interval>,
    loading: Vec<Interval>,
}

impl Doings {
    /// A wait for the data loader is already the answer, so it counts as work.
    fn busy(&self) -> IntervalSet {
        let set = |intervals: &[Interval]| IntervalSet::from_iter(intervals.iter().copied());
        set(&self.working)
            .subtract(&set(&self.waiting))
            .union(&set(&self.loading))
    }
}

pub fn follow_hand_offs(
    profile: &Profile,
    window: Interval,
    host_by_lane: &mut BTreeMap<LaneId, IntervalSet>,
) {
    let pieces = host_by_lane.values().flat_map(IntervalSet::pieces);
    let long_waits: IntervalSet = pieces
        .filter(|piece| piece.length() >= SHORTEST_WAIT)
        .copied()
        .collect();
    let processes: BTreeSet<_> = host_by_lane
        .keys()
        .map(|&lane| profile.lane(lane).process)
        .collect();
    let is_near: Vec<_> = profile
        .lanes
        .iter()
        .map(|lane| lane.has_thread() && processes.contains(&lane.process))
        .collect();
    if long_waits.pieces().is_empty() || is_near.iter().filter(|near| **near).count() < 2 {
        return;
    }
    let feeders = Feeders::new(gather_doings(profile, window, &long_waits, &is_near));
    for lane in Vec::from_iter(host_by_lane.keys().copied()) {
        let mut idle = host_by_lane[&lane].intersect(&long_waits);
        if let Some(own) = feeders.busy.get(&lane) {
            idle = idle.subtract(own);
        }
        let mut fed_by = BTreeMap::<LaneId, Vec<Interval>>::new();
        for &wait in idle
            .pieces()
            .iter()
            .filter(|wait| wait.length() >= SHORTEST_WAIT)
        {
            feeders.share_out(profile, lane, wait, &mut fed_by);
        }
        if fed_by.is_empty() {
            continue;
        }
        let fed: IntervalSet = fed_by.values().flatten().copied().collect();
        host_by_lane.insert(lane, host_by_lane[&lane].subtract(&fed));
        for (other, fed) in fed_by {
            let theirs = host_by_lane.entry(other).or_default();
            *theirs = theirs.union(&IntervalSet::from_iter(fed));
        }
    }
}

/// Holds the work of every lane that another may have waited for.
struct Feeders {
    /// Each lane's ranges are in the order of their ends.
    working: BTreeMap<LaneId, Vec<Interval>>,
    busy: BTreeMap<LaneId, IntervalSet>,
    /// These are the ends of all those ranges, in order. A server may have a thread for each request, and nearly all
    /// of those have run at other times than a given wait.
    ends: Vec<(Time, LaneId)>,
}

impl Feeders {
    fn new(doings: BTreeMap<LaneId, Doings>) -> Self {
        let mut feeders = Self {
            working: BTreeMap::new(),
            busy: BTreeMap::new(),
            ends: Vec::new(),
        };
        for (lane, mut doings) in doings {
            feeders.busy.insert(lane, doings.busy());
            doings.working.sort_unstable_by_key(|range| range.end);
            feeders
                .ends
                .extend(doings.working.iter().map(|range| (range.end, lane)));
            feeders.working.insert(lane, doings.working);
        }
        feeders.ends.sort();
        feeders
    }

    /// Gives the parts of one wait of `lane` to the lanes that ended them.
    fn share_out(
        &self,
        profile: &Profile,
        lane: LaneId,
        wait: Interval,
        fed_by: &mut BTreeMap<LaneId, Vec<Interval>>,
    ) {
        let slack = slack_of(wait);
        let first = self.ends.partition_point(|&(end, _)| end < wait.start);
        let last = self
            .ends
            .partition_point(|&(end, _)| end <= wait.end + slack);
        let mut candidates = BTreeSet::new();
        for &(_, other) in self.ends[first..last].iter().rev() {
            if other != lane
                && profile.lane(other).process == profile.lane(lane).process
                && candidates.len() < MOST_FEEDERS
            {
                candidates.insert(other);
            }
        }
        let mut idle = IntervalSet::from_iter([wait]);
        for other in candidates {
            let fed = waits_ended_by(&idle, &self.working[&other]).intersect(&self.busy[&other]);
            if !fed.pieces().is_empty() {
                idle = idle.subtract(&fed);
                fed_by.entry(other).or_default().extend(fed.pieces());
            }
        }
    }
}

fn slack_of(wait: Interval) -> Nanos {
    Nanos((HAND_OFF_SHARE * wait.length().as_f64()) as i64).max(SHORTEST_WAIT)
}

/// Returns the pieces of `idle` whose end is close to that of one of `ranges`, which are in the order of their ends.
fn waits_ended_by(idle: &IntervalSet, ranges: &[Interval]) -> IntervalSet {
    let is_ended = |wait: &&Interval| {
        let slack = slack_of(**wait);
        let first_near = ranges.partition_point(|range| range.end + slack < wait.end);
        let is_near = ranges
            .get(first_near)
            .is_some_and(|range| range.end <= wait.end + slack);
        wait.length() >= SHORTEST_WAIT && is_near
    };
    idle.pieces().iter().filter(is_ended).copied().collect()
}

fn gather_doings(
    profile: &Profile,
    window: Interval,
    long_waits: &IntervalSet,
    is_near: &[bool],
) -> BTreeMap<LaneId, Doings> {
    let role = |role: Role| -> NameSet { profile.meanings.with_role(&role) };
    let (waiting, loading) = (role(Role::Waiting), role(Role::InputPipeline));
    let markers = profile.meanings.step_markers();
    let mut by_lane = BTreeMap::<LaneId, Doings>::new();
    let mut hint = 0;
    let mut add = |lane: LaneId, name: NameId, interval: Interval| {
        if !is_near[lane.index()]
            || long_waits.length_within_near(interval, &mut hint) == Nanos::ZERO
        {
            return;
        }
        let doings = by_lane.entry(lane).or_default();
        if loading.contains(name) {
            doings.loading.push(interval);
            doings.working.push(interval);
        } else if waiting.contains(name) {
            doings.waiting.push(interval);
        } else if !markers.contains(name)
            && interval.length().share_of(window.length()) < LIFELONG_SHARE
        {
            doings.working.push(interval);
        }
    };
    for (row, span) in profile.spans.iter().enumerate() {
        add(span.lane, profile.span_name(row), span.interval);
    }
    for range in profile.ranges.iter() {
        if range.kind.class() != RangeClass::Overhead {
            add(range.lane, range.name, range.interval);
        }
    }
    by_lane
}
