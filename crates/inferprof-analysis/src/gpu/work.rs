//! Says what a device did, and how its idle time is spread.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use borsh::{BorshDeserialize, BorshSerialize};
use inferprof_profile::{Activity, ActivityClass, ActivityKind, NameId, Nanos, Profile, Time};
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::blame::Blame;
use super::classes::{ClassTotal, by_class};
use super::thresholds::MAJORITY;
use crate::interval_set::IntervalSet;
use crate::timeline::{Gap, Timeline};

/// The lists of kernels and of gaps have this many entries.
const LISTED: usize = 10;
const BUCKET_EDGES_NS: [i64; 9] = [
    0, 1_000, 5_000, 10_000, 50_000, 100_000, 500_000, 1_000_000, 5_000_000,
];

#[derive(Clone, Debug, Serialize, BorshSerialize, BorshDeserialize)]
pub struct LongGap {
    /// This counts from the start of the trace.
    pub at_ns: Nanos,
    pub ns: Nanos,
    pub host_ns: Nanos,
    pub cause: String,
    /// This activity ended the gap.
    pub before: String,
}

#[derive(Clone, Debug, Serialize, BorshSerialize, BorshDeserialize)]
pub struct GapBucket {
    pub from_ns: Nanos,
    pub to_ns: Option<Nanos>,
    pub count: usize,
    pub ns: Nanos,
}

#[derive(Clone, Debug, Serialize, BorshSerialize, BorshDeserialize)]
pub struct KernelTotal {
    pub name: String,
    /// This is the name without its template and function arguments.
    #[serde(skip)]
    pub stem: String,
    pub count: usize,
    pub ns: Nanos,
}

#[derive(Clone, Debug, Default, Serialize, BorshSerialize, BorshDeserialize)]
pub struct CopyTotal {
    pub direction: String,
    pub pageable: bool,
    pub count: usize,
    pub bytes: u64,
    pub ns: Nanos,
    pub gb_per_s: Option<f64>,
}

#[derive(Clone, Debug, Serialize, BorshSerialize, BorshDeserialize)]
pub struct Work {
    /// This many calls submitted work. A graph takes one, however many kernels it has.
    pub launches: usize,
    /// This share of the kernels ran in graphs. A graph whose kernels were not recorded counts as one.
    pub graph_share: f64,
    /// This share of busy time is in collectives.
    pub collective_share: f64,
    /// This share of busy time is in copies with no kernel running beside them.
    pub copy_share: f64,
    pub top_kernels: Vec<KernelTotal>,
    pub kernel_classes: Vec<ClassTotal>,
    pub copies: Vec<CopyTotal>,
    pub longest_gaps: Vec<LongGap>,
    pub gap_histogram: Vec<GapBucket>,
}

impl Work {
    pub(super) fn new(
        timeline: &Timeline,
        scope: &IntervalSet,
        blame: &Blame,
        origin: Time,
    ) -> Self {
        let activities = timeline.activities_in(scope);
        let busy = timeline.busy.intersect(scope);
        let collectives = activities
            .clone()
            .filter(|activity| activity.kind.is_collective());
        let collectives = IntervalSet::from_iter(collectives.map(|activity| activity.interval));
        let not_copies =
            timeline.time_in_activities(|activity| activity.kind.class() != ActivityClass::Memcpy);

        let is_in_scope = |gap: &&Gap| scope.length_within(gap.interval) == gap.interval.length();
        let mut gaps: Vec<_> = timeline.gaps.iter().filter(is_in_scope).collect();
        let gap_histogram = histogram(gaps.iter().map(|gap| gap.interval.length()));
        gaps.sort_by_key(|gap| Reverse(gap.interval.length()));
        let longest_gaps = gaps.iter().take(LISTED).map(|gap| LongGap {
            at_ns: gap.interval.start - origin,
            ns: gap.interval.length(),
            host_ns: gap.host,
            cause: cause_of(gap, timeline, || main_range(gap, blame)),
            before: timeline.profile.stem(gap.next.name).to_owned(),
        });
        Self {
            launches: count_launches(activities.clone()),
            graph_share: graph_share(activities.clone()),
            collective_share: collectives
                .intersect(scope)
                .length()
                .share_of(busy.length()),
            copy_share: busy.subtract(&not_copies).length().share_of(busy.length()),
            top_kernels: top_kernels(timeline.profile, activities.clone()),
            kernel_classes: by_class(activities.clone()),
            copies: copies(activities),
            longest_gaps: longest_gaps.collect(),
            gap_histogram,
        }
    }
}

/// Returns the name of a gap's cause. `main_range` finds the range that has the most of its host time.
pub(super) fn cause_of<T: From<&'static str>>(
    gap: &Gap,
    timeline: &Timeline,
    main_range: impl FnOnce() -> Option<T>,
) -> T {
    if gap.host.share_of(gap.interval.length()) >= MAJORITY
        && let Some(range) = main_range()
    {
        range
    } else if !timeline.has_launch_records() {
        "(no section was open)".into()
    } else if gap.next.launch.is_some() {
        "(launched, but did not start)".into()
    } else {
        "(no launch record)".into()
    }
}

fn main_range(gap: &Gap, blame: &Blame) -> Option<String> {
    let culprit = blame.main_cause(&IntervalSet::from_iter([gap.interval]))?;
    Some(blame.name(culprit.range).to_owned())
}

/// An activity without a launch record had a launch all the same.
pub fn count_launches<'a>(activities: impl Iterator<Item = &'a Activity>) -> usize {
    let mut calls = Vec::new();
    let mut unjoined = 0;
    for activity in activities {
        match activity.launch {
            // The low half of the end tells calls apart just as well, and there can be millions.
            Some(launch) => calls.push((
                launch.interval.start,
                launch.lane,
                launch.interval.end.0 as u32,
            )),
            None => unjoined += 1,
        }
    }
    calls.sort_unstable();
    calls.dedup();
    calls.len() + unjoined
}

pub fn graph_share<'a>(activities: impl Iterator<Item = &'a Activity>) -> f64 {
    let mut kernels = 0;
    let mut in_graphs = 0;
    for activity in activities {
        kernels += usize::from(activity.kind.runs_kernels());
        in_graphs += usize::from(activity.kind.is_in_graph());
    }
    in_graphs as f64 / kernels.max(1) as f64
}

/// The instances of a template count apart, because they are often different operations.
fn top_kernels<'a>(
    profile: &Profile,
    activities: impl Iterator<Item = &'a Activity>,
) -> Vec<KernelTotal> {
    #[derive(Clone, Copy, Default)]
    struct Sum {
        ns: Nanos,
        count: usize,
    }
    let mut sums = FxHashMap::<NameId, Sum>::default();
    for kernel in activities.filter(|activity| activity.kind.runs_kernels()) {
        let sum = sums.entry(kernel.name).or_default();
        sum.ns += kernel.interval.length();
        sum.count += 1;
    }
    let mut sums = Vec::from_iter(sums);
    sums.sort_by_key(|&(name, sum)| (Reverse(sum.ns), Reverse(sum.count), name));
    let totals = sums.into_iter().map(|(name, sum)| KernelTotal {
        name: profile.names[name].to_owned(),
        stem: profile.stem(name).to_owned(),
        count: sum.count,
        ns: sum.ns,
    });
    totals.take(LISTED).collect()
}

fn copies<'a>(activities: impl Iterator<Item = &'a Activity>) -> Vec<CopyTotal> {
    let mut totals = BTreeMap::new();
    for copy in activities {
        let ActivityKind::Copy { direction, .. } = copy.kind else {
            continue;
        };
        let direction = <&str>::from(direction);
        let pageable = copy.kind.is_pageable_copy();
        let total = totals
            .entry((direction, pageable))
            .or_insert_with(|| CopyTotal {
                direction: direction.to_owned(),
                pageable,
                ..CopyTotal::default()
            });
        total.count += 1;
        total.bytes = total.bytes.saturating_add(copy.kind.bytes());
        total.ns += copy.interval.length();
    }
    for total in totals.values_mut() {
        if total.bytes > 0 && total.ns > Nanos::ZERO {
            total.gb_per_s = Some(total.bytes as f64 / total.ns.as_f64());
        }
    }
    totals.into_values().collect()
}

fn histogram(lengths: impl Iterator<Item = Nanos>) -> Vec<GapBucket> {
    let bucket = |index: usize| GapBucket {
        from_ns: Nanos(BUCKET_EDGES_NS[index]),
        to_ns: BUCKET_EDGES_NS.get(index + 1).copied().map(Nanos),
        count: 0,
        ns: Nanos::ZERO,
    };
    let mut buckets: Vec<_> = (0..BUCKET_EDGES_NS.len()).map(bucket).collect();
    for length in lengths {
        let index = BUCKET_EDGES_NS[1..].partition_point(|&edge| edge <= length.0);
        buckets[index].count += 1;
        buckets[index].ns += length;
    }
    buckets
}
