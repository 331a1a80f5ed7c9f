//! Divides a device's idle time between the host, the queue, and what the trace cannot explain.

use std::collections::BTreeMap;

use borsh::{BorshDeserialize, BorshSerialize};
use inferprof_profile::{Activity, ActivityClass, Device, Interval, LaneId, Nanos, Profile, Span};
use rustc_hash::FxHashSet;
use serde::Serialize;

use crate::interval_set::IntervalSet;

/// Submitted work starts within microseconds. If it waits this long, something not in the trace held the device.
const STALL: Nanos = Nanos(1_000_000);

/// These cover a device's window, which lasts from its first activity to the end of its last.
/// Idle time is the sum of host, queued and unknown time.
#[derive(Clone, Debug, Default, Serialize, BorshSerialize, BorshDeserialize)]
pub struct Figures {
    pub activities: usize,
    pub kinds: BTreeMap<ActivityClass, usize>,
    /// This many activities have no launch record.
    pub unjoined: usize,
    /// This many activities start before their launch does, which proves that the clocks disagree.
    pub early: usize,
    pub gaps: usize,
    pub window_ns: Nanos,
    pub busy_ns: Nanos,
    pub idle_ns: Nanos,
    /// The device was idle, and the launch of its next activity had not yet returned.
    pub host_ns: Nanos,
    /// This part of `host_ns` lies inside that launch, which may have submitted the work before it returned.
    pub in_call_ns: Nanos,
    /// The device was idle although the launch had returned.
    pub queued_ns: Nanos,
    /// This part of `queued_ns` lies in waits that are longer than a millisecond.
    pub stalled_ns: Nanos,
    /// The device was idle before an activity that has no launch record.
    pub unknown_ns: Nanos,
}

/// A gap is a stretch in which the device ran nothing.
#[derive(Clone, Copy)]
pub struct Gap<'a> {
    pub interval: Interval,
    /// The host is to blame for this much of it.
    pub host: Nanos,
    /// This activity ended it.
    pub next: &'a Activity,
}

pub struct Explanation {
    pub host_by_lane: BTreeMap<LaneId, IntervalSet>,
    pub unexplained: IntervalSet,
}

/// A gap is the host's until the launch of the activity that ends it has returned.
pub fn explain_by_launches(
    activities: &[&Activity],
    gaps: &mut [Gap],
    figures: &mut Figures,
) -> Explanation {
    let mut host = BTreeMap::<LaneId, Vec<Interval>>::new();
    for launch in activities.iter().filter_map(|activity| activity.launch) {
        host.entry(launch.lane).or_default();
    }
    let mut unexplained = Vec::new();
    for gap in gaps {
        let Interval { start, end } = gap.interval;
        let Some(launch) = gap.next.launch else {
            figures.unknown_ns += end - start;
            unexplained.push(gap.interval);
            continue;
        };
        let begun = launch.interval.start.clamp(start, end);
        let returned = launch.interval.end.clamp(start, end);
        gap.host = returned - start;
        let of_lane = host.entry(launch.lane).or_default();
        of_lane.push(Interval::new(start, returned));
        figures.in_call_ns += returned - begun;

        let queued = Interval::new(returned, end);
        figures.queued_ns += queued.length();
        if queued.length() > STALL {
            figures.stalled_ns += queued.length();
            unexplained.push(queued);
        }
    }
    let host_by_lane = host
        .into_iter()
        .map(|(lane, pieces)| (lane, IntervalSet::from_iter(pieces)));
    Explanation {
        host_by_lane: host_by_lane.collect(),
        unexplained: IntervalSet::from_iter(unexplained),
    }
}

/// With no launches to go by, a gap is the host's as far as the host is known to have been doing something.
pub fn explain_by_spans(
    profile: &Profile,
    device: &Device,
    gaps: &mut [Gap],
    figures: &mut Figures,
) -> Explanation {
    let is_of_process = |lane| Some(profile.lane(lane).process) == device.process;
    let mut leaves = BTreeMap::<LaneId, Vec<Interval>>::new();
    for span in leaf_spans(profile, is_of_process) {
        leaves.entry(span.lane).or_default().push(span.interval);
    }
    // A thread that does not drive the device gets only what those that do leave open.
    let launches = gaps.iter().filter_map(|gap| gap.next.launch);
    let driving: FxHashSet<_> = launches.map(|launch| launch.lane).collect();
    let mut leaves = Vec::from_iter(leaves);
    leaves.sort_by_key(|(lane, _)| !driving.contains(lane));

    let mut unexplained: IntervalSet = gaps.iter().map(|gap| gap.interval).collect();
    let mut host_by_lane = BTreeMap::new();
    for (lane, intervals) in leaves {
        let covered = IntervalSet::from_iter(intervals).intersect(&unexplained);
        unexplained = unexplained.subtract(&covered);
        host_by_lane.insert(lane, covered);
    }
    for gap in gaps {
        gap.host = gap.interval.length() - unexplained.length_within(gap.interval);
    }
    figures.unknown_ns = unexplained.length();
    Explanation {
        host_by_lane,
        unexplained,
    }
}

/// Visits the spans that have no other inside them, on the lanes that `wanted` picks.
pub fn leaf_spans(
    profile: &Profile,
    wanted: impl Fn(LaneId) -> bool,
) -> impl Iterator<Item = Span> {
    let spans: Vec<_> = profile
        .spans
        .iter()
        .filter(|span| wanted(span.lane))
        .collect();
    let are_leaves = profile.are_innermost(&spans);
    spans
        .into_iter()
        .zip(are_leaves)
        .filter_map(|(span, is_leaf)| is_leaf.then_some(span))
}
