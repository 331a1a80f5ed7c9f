//! Finds where the host waited for the GPU to drain, and then the GPU for the host.

use std::collections::BTreeMap;

use inferprof_profile::{CallKind, HostRange, Interval, NameId, Nanos, RangeClass};

use super::finding::{Cause, Confidence, Finding, SyncPlace};
use super::host_code::time_in_loader;
use super::input::{RuleInput, take};
use super::launch_bound::dispatch_limit;
use crate::interval_set::IntervalSet;
use crate::timeline::{Gap, Timeline};

/// Holds what one gap cost because of the call before it.
struct Loss {
    call: HostRange,
    gap: Interval,
    time: Nanos,
    /// This part of the gap has no other cause. In the rest, the host ran code that shares the blame.
    own: Interval,
}

pub fn blocking_sync(input: &RuleInput, rest: &mut IntervalSet) -> Option<Finding> {
    let losses = losses(input, rest);
    let ns = losses.iter().map(|loss| loss.time).sum();
    if !input.matters(ns) {
        return None;
    }
    let loading = time_in_loader(input.timeline).intersect(rest);
    let in_loader = losses
        .iter()
        .map(|loss| loading.length_within(loss.gap).min(loss.time))
        .sum();
    take(rest, &losses.iter().map(|loss| loss.own).collect());
    Some(Finding {
        cause: Cause::BlockingSync {
            place: worst_place(input, &losses)?,
            gaps: losses.len(),
            in_loader,
        },
        confidence: Confidence::Medium,
        ns,
    })
}

/// Of the calls that lead into one gap, the one that cost the most counts.
fn losses(input: &RuleInput, rest: &IntervalSet) -> Vec<Loss> {
    let timeline = input.timeline;
    let limit = dispatch_limit(timeline, rest);
    let calls = timeline.ranges(RangeClass::Call).filter(can_block);
    let mut losses: Vec<_> = calls
        .filter_map(|call| loss_after(&call, timeline, rest, limit))
        .collect();
    losses.sort_by_key(|loss| (loss.gap.start, Nanos::ZERO - loss.time));
    losses.dedup_by_key(|loss| loss.gap.start);
    losses
}

fn loss_after(
    call: &HostRange,
    timeline: &Timeline,
    rest: &IntervalSet,
    limit: Nanos,
) -> Option<Loss> {
    let gap = gap_at_end_of(call, timeline)?;
    // A thread that only waits for results holds up nobody.
    if timeline.host_by_lane[&call.lane].length_within(gap.interval) == Nanos::ZERO {
        return None;
    }
    let kind = call.kind.call()?;
    let only_waits = kind.is_sync() || kind == CallKind::Free;
    let in_call = if only_waits {
        call.interval.overlap(gap.interval)
    } else {
        Interval::default()
    };
    let is_own_launch = gap
        .next
        .launch
        .is_some_and(|launch| launch.interval.overlap(call.interval).length() > Nanos::ZERO);
    // Without the wait, a launch that takes the usual time would have been ahead of the GPU.
    let is_dispatch = kind.is_blocking() && !is_own_launch && gap.host - in_call.length() <= limit;
    let own = if is_dispatch { gap.interval } else { in_call };
    // Without the wait, the host could have got ahead by no more than it waited.
    let most = rest.length_within(own) + wait_for_earlier_work(call, timeline);
    let time = rest.length_within(gap.interval).min(most);
    (time > Nanos::ZERO).then_some(Loss {
        call: *call,
        gap: gap.interval,
        time,
        own,
    })
}

/// An asynchronous copy to pageable memory, as in `.item()`, blocks too.
fn can_block(range: &HostRange) -> bool {
    let call = range.kind.call();
    call.is_some_and(|call| call.is_blocking() || call == CallKind::AsyncCopy)
}

/// Returns the gap in which `call` returned, or else the last that began during it.
fn gap_at_end_of<'a>(call: &HostRange, timeline: &'a Timeline) -> Option<&'a Gap<'a>> {
    let gaps = &timeline.gaps;
    let begun = gaps.partition_point(|gap| gap.interval.start <= call.interval.end);
    let last = gaps[..begun].last()?;
    (last.interval.start >= call.interval.start || last.interval.end >= call.interval.end)
        .then_some(last)
}

/// A blocking copy's own transfer is no wait for earlier work.
fn wait_for_earlier_work(call: &HostRange, timeline: &Timeline) -> Nanos {
    let mut own = Nanos::ZERO;
    for activity in timeline.activities_in(&IntervalSet::from_iter([call.interval])) {
        if let Some(launch) = activity.launch
            && launch.lane == call.lane
            && launch.interval.overlap(call.interval).length() > Nanos::ZERO
        {
            own += activity.interval.overlap(call.interval).length();
        }
    }
    (timeline.busy.length_within(call.interval) - own).max(Nanos::ZERO)
}

fn worst_place(input: &RuleInput, losses: &[Loss]) -> Option<SyncPlace> {
    let stacks = input.blame.stacks;
    let mut by_place = BTreeMap::<_, Nanos>::new();
    for Loss { call, time, .. } in losses {
        let caller = stacks.caller(call.lane, call.interval.start);
        *by_place.entry((caller, call.name)).or_default() += *time;
    }
    let (((operator, code), call), ns) = by_place.into_iter().max_by_key(|&(_, time)| time)?;
    let text = |name: NameId| stacks.names[name].to_owned();
    let mut calls = losses.iter().map(|loss| loss.call);
    Some(SyncPlace {
        call: input.timeline.profile.names[call].to_owned(),
        frees_memory: calls
            .any(|range| range.name == call && range.kind.call() == Some(CallKind::Free)),
        operator: operator.map(text),
        code: code.map(text),
        ns,
    })
}
