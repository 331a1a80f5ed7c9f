//! The runtime calls that matter to a replay, and the call that each one follows.
//!
//! The threads of a process are chained together, since one usually waits while another works: autograd's thread for
//! the caller of `backward()`, or a worker for its scheduler.

use inferprof_profile::{Activity, CallKind, Interval, LaneId, NameId, ProcessId, Profile, Time};
use rustc_hash::{FxHashMap, FxHashSet};

use super::thresholds::LONGEST_HAND_OVER;

#[derive(Clone, Debug)]
pub struct Call {
    pub interval: Interval,
    pub lane: LaneId,
    pub process: ProcessId,
    pub kind: CallKind,
    pub name: NameId,
    /// The host's work before this call began when that call returned.
    pub follows: Option<usize>,
    pub previous_on_thread: Option<usize>,
    /// It submitted these tasks, in the order of their starts.
    pub tasks: Vec<usize>,
}

/// Holds the calls in the order of their starts. A call inside another of its thread is a part of that.
pub struct Calls {
    pub all: Vec<Call>,
    by_start: FxHashMap<(LaneId, Time), usize>,
}

impl Calls {
    /// Returns the launches of `activities`, and the calls among them that wait or order work.
    pub fn new(profile: &Profile, activities: &[&Activity], until: Time) -> Self {
        let mut calls = Self {
            all: Vec::new(),
            by_start: FxHashMap::default(),
        };
        let mut last_of_lane = FxHashMap::<LaneId, usize>::default();
        for mut call in gather(profile, activities, until) {
            let key = (call.lane, call.interval.start);
            call.previous_on_thread = last_of_lane.get(&call.lane).copied();
            let holds_it = |&outer: &usize| {
                calls.all[outer].interval.contains(key.1)
                    || calls.all[outer].interval == call.interval
            };
            let index = call
                .previous_on_thread
                .filter(holds_it)
                .unwrap_or(calls.all.len());
            calls.by_start.insert(key, index);
            last_of_lane.insert(call.lane, index);
            match calls.all.get_mut(index) {
                Some(outer) if outer.kind == CallKind::Other => outer.kind = call.kind,
                Some(_) => {}
                None => calls.all.push(call),
            }
        }
        calls.chain();
        calls
    }

    pub fn starting_at(&self, lane: LaneId, start: Time) -> Option<usize> {
        self.by_start.get(&(lane, start)).copied()
    }

    /// Visits the indices of the calls of `process` that start in `interval`.
    pub fn within(&self, process: ProcessId, interval: Interval) -> impl Iterator<Item = usize> {
        let first = self
            .all
            .partition_point(|call| call.interval.start < interval.start);
        let inside = (first..self.all.len())
            .take_while(move |&index| self.all[index].interval.start < interval.end);
        inside.filter(move |&index| self.all[index].process == process)
    }

    /// Returns whether some call follows one of another thread.
    pub fn has_shared_chain(&self) -> bool {
        let crosses = |call: &Call| {
            call.follows
                .is_some_and(|earlier| self.all[earlier].lane != call.lane)
        };
        self.all.iter().any(crosses)
    }

    fn chain(&mut self) {
        let mut processes = FxHashMap::<ProcessId, Chain>::default();
        for index in 0..self.all.len() {
            let chain = processes.entry(self.all[index].process).or_default();
            self.all[index].follows = chain.add(&self.all, index);
        }
    }
}

fn gather(profile: &Profile, activities: &[&Activity], until: Time) -> Vec<Call> {
    let call = |interval, lane, kind, name| Call {
        interval,
        lane,
        process: profile.lane(lane).process,
        kind,
        name,
        follows: None,
        previous_on_thread: None,
        tasks: Vec::new(),
    };
    let launch_of = |activity: &&Activity| {
        let launch = activity.launch?;
        let kind = activity
            .call
            .and_then(|row| profile.ranges.get(row).kind.call());
        Some(call(
            launch.interval,
            launch.lane,
            kind.unwrap_or(CallKind::Launch),
            launch.name,
        ))
    };
    let mut calls: Vec<_> = activities.iter().filter_map(launch_of).collect();
    let from = calls
        .iter()
        .map(|call| call.interval.start)
        .min()
        .unwrap_or(until);
    let processes: FxHashSet<_> = calls.iter().map(|call| call.process).collect();
    for range in profile.ranges.iter() {
        if let Some(kind) = range.kind.call()
            && (kind.is_blocking() || matches!(kind, CallKind::EventRecord | CallKind::StreamWait))
            && Interval::new(from, until).contains(range.interval.start)
            && processes.contains(&profile.lane(range.lane).process)
        {
            calls.push(call(range.interval, range.lane, kind, range.name));
        }
    }
    calls.sort_by_key(|call| call.interval.nesting_order());
    calls
}

/// Follows the calls of one process as they begin.
#[derive(Default)]
struct Chain {
    under_way: Vec<usize>,
    last_ended: Option<usize>,
    last_ended_at_once: Option<usize>,
}

impl Chain {
    /// Returns the call that `index` follows.
    fn add(&mut self, calls: &[Call], index: usize) -> Option<usize> {
        let end_of = |call: &usize| calls[*call].interval.end;
        let later = |one: Option<usize>, other: Option<usize>| {
            one.into_iter().chain(other).max_by_key(end_of)
        };
        let call = &calls[index];
        for ended in self
            .under_way
            .extract_if(.., |other| end_of(other) <= call.interval.start)
        {
            self.last_ended = later(self.last_ended, Some(ended));
            if !calls[ended].kind.is_blocking() {
                self.last_ended_at_once = later(self.last_ended_at_once, Some(ended));
            }
        }
        self.under_way.push(index);

        // Another thread's wait holds this one up only if this one has been silent until that was over.
        let own = call.previous_on_thread;
        let was_silent =
            |other: &usize| own.is_none_or(|own| end_of(&own) + LONGEST_HAND_OVER <= end_of(other));
        later(
            own,
            later(self.last_ended.filter(was_silent), self.last_ended_at_once),
        )
    }
}
