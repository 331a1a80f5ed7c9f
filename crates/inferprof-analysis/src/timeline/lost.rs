//! Finds the launches whose work the trace lacks. Where that work ran, the device only seems idle.

use inferprof_profile::{Activity, CallKind, HostRange, Interval, Nanos, ProcessId, Profile, Time};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::interval_set::IntervalSet;

/// A launch can fail, or have nothing to do. Under this share of all launches, that is the likelier reason.
const INNOCENT_SHARE: f64 = 0.02;

/// Describes what the processes that drive one device have lost. It is empty for a complete trace.
#[derive(Clone, Debug, Default)]
pub struct LostWork {
    pub lost: usize,
    pub launches: usize,
    /// The lost work may have run in this time, which can reach past the device's window.
    pub time: IntervalSet,
}

impl LostWork {
    pub fn share(&self) -> f64 {
        self.lost as f64 / self.launches.max(1) as f64
    }
}

/// Holds the calls of one process that bear on the question.
#[derive(Default)]
struct Calls {
    joined: Vec<Interval>,
    unjoined: Vec<HostRange>,
    captures: Vec<(Time, CallKind)>,
    /// All that was launched before this time must have run while the trace was recorded.
    settled: Option<Time>,
}

impl Calls {
    fn lost(&self) -> Vec<HostRange> {
        let joined = IntervalSet::from_iter(self.joined.iter().copied());
        let mut captures = self.captures.clone();
        captures.sort_by_key(|(time, _)| *time);
        let is_lost = |launch: &HostRange| {
            let start = launch.interval.start;
            let earlier = &captures[..captures.partition_point(|(time, _)| *time <= start)];
            let is_captured = matches!(earlier.last(), Some((_, CallKind::CaptureBegin)));
            // A runtime call and the driver call inside it are one launch.
            let has_twin = joined.length_within(launch.interval) > Nanos::ZERO;
            Some(start) < self.settled && !is_captured && !has_twin
        };
        let mut lost: Vec<_> = self.unjoined.iter().copied().filter(is_lost).collect();
        lost.sort_by_key(|launch| (launch.lane, launch.interval.nesting_order()));
        lost.dedup_by(|inner, outer| {
            inner.lane == outer.lane && inner.interval.start < outer.interval.end
        });
        lost
    }
}

/// Holds, for each process that has lost any, its lost launches and the number of all its launches.
pub struct LostLaunches {
    by_process: FxHashMap<ProcessId, (Vec<HostRange>, usize)>,
}

impl LostLaunches {
    pub fn new(profile: &Profile) -> Self {
        let mut by_process = FxHashMap::default();
        for (process, calls) in gather_calls(profile) {
            if calls.unjoined.is_empty() {
                continue;
            }
            let lost = calls.lost();
            let launches = calls.joined.len() + lost.len();
            // One launch of a graph stands for many kernels.
            let has_graph = lost
                .iter()
                .any(|launch| launch.kind.call() == Some(CallKind::GraphLaunch));
            if (has_graph || lost.len() as f64 > INNOCENT_SHARE * launches as f64)
                && !is_only_unjoined(&lost, profile)
            {
                by_process.insert(process, (lost, launches));
            }
        }
        Self { by_process }
    }

    /// Lost work ran between its launch and the start of the next work that was recorded.
    pub fn of_device(&self, profile: &Profile, activities: &[&Activity]) -> LostWork {
        let mut work = LostWork::default();
        if self.by_process.is_empty() {
            return work;
        }
        let launched = activities
            .iter()
            .filter_map(|activity| Some((activity.launch?, activity.interval.start)));
        let processes: FxHashSet<_> = launched
            .clone()
            .map(|(launch, _)| profile.lane(launch.lane).process)
            .collect();
        let mut recorded: Vec<_> = launched
            .map(|(launch, start)| (launch.interval.start, start))
            .collect();
        recorded.sort_unstable();
        let mut pieces = Vec::new();
        for (lost, launches) in processes
            .iter()
            .filter_map(|process| self.by_process.get(process))
        {
            work.lost += lost.len();
            work.launches += launches;
            let last_end = lost
                .iter()
                .map(|launch| launch.interval.end)
                .max()
                .unwrap_or_default();
            for launch in lost {
                let next = recorded.partition_point(|&(time, _)| time < launch.interval.start);
                let end = recorded.get(next).map_or(last_end, |&(_, start)| start);
                pieces.push(Interval::new(launch.interval.start, end));
            }
        }
        work.time = IntervalSet::from_iter(pieces);
        work
    }
}

/// A tracer that loses the ids which join them has launches without work, and as many kernels without launches.
fn is_only_unjoined(lost: &[HostRange], profile: &Profile) -> bool {
    let first = lost.iter().map(|launch| launch.interval.start).min();
    let kernels = profile
        .activities
        .iter()
        .filter(|activity| activity.kind.runs_kernels());
    let unjoined =
        kernels.filter(|kernel| kernel.call.is_none() && Some(kernel.interval.start) > first);
    unjoined.count() >= lost.len()
}

fn gather_calls(profile: &Profile) -> FxHashMap<ProcessId, Calls> {
    let mut has_work = vec![false; profile.ranges.len()];
    for call in profile
        .activities
        .iter()
        .filter_map(|activity| activity.call)
    {
        has_work[call.index()] = true;
    }
    let mut by_process = FxHashMap::<_, Calls>::default();
    for (range, has_work) in profile.ranges.iter().zip(has_work) {
        let Some(kind) = range.kind.call() else {
            continue;
        };
        let calls = by_process
            .entry(profile.lane(range.lane).process)
            .or_default();
        if has_work || kind.is_sync() {
            calls.settled = calls.settled.max(Some(range.interval.start));
        }
        match kind {
            _ if kind.is_launch() && has_work => calls.joined.push(range.interval),
            _ if kind.is_launch() => calls.unjoined.push(range),
            CallKind::CaptureBegin | CallKind::CaptureEnd => {
                calls.captures.push((range.interval.start, kind))
            }
            _ => {}
        }
    }
    by_process
}
