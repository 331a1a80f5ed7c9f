//! Captures ranges or steps as graphs. A graph's host time becomes one launch, and its kernels keep their durations.

use std::collections::BTreeMap;

use inferprof_profile::{CallKind, Interval, Nanos, ProcessId, Profile, Role, Time};
use rustc_hash::FxHashMap;

use super::change::{Assumption, Refusal};
use super::planner::Planner;
use super::scenario::Fate;
use super::thresholds::{CALLABLE_WRAPPER, GRAPH_LAUNCH, GRAPH_LAUNCH_PER_NODE};
use super::waits::Blocking;
use crate::interval_set::IntervalSet;

impl Planner<'_> {
    /// In training, the range's backward operators become a graph too, as in `make_graphed_callables`.
    pub fn capture_range(&mut self, range: &str) -> Result<(), Refusal> {
        let earlier_graphs = self.graphs;
        for (process, runs) in self.runs_of(range)? {
            let mut backward = backward_operators(self.model.profile, process, &runs);
            for (position, run) in runs.into_iter().enumerate() {
                let calls = self.calls_in(process, &[run]);
                if let Some(&sync) = calls.iter().find(|&&call| self.still_blocks(call)) {
                    return Err(self.sync_in_graph(Some(range), sync));
                }
                match backward.remove(&position) {
                    None => self.capture(process, &[run], Nanos::ZERO),
                    Some(operators) => {
                        self.capture(process, &[run], CALLABLE_WRAPPER);
                        self.capture(
                            process,
                            IntervalSet::from_iter(operators).pieces(),
                            CALLABLE_WRAPPER,
                        );
                        self.assume(Assumption::BackwardInGraph);
                    }
                }
            }
        }
        if self.graphs == earlier_graphs {
            return Err(Refusal::NoLaunchIn(range.to_owned()));
        }
        Ok(())
    }

    pub fn capture_steps(&mut self, may_split: bool) -> Result<(), Refusal> {
        if self.drivers.steps.is_empty() {
            return Err(Refusal::NoSteps);
        }
        for (&process, steps) in &self.drivers.steps {
            let loading = time_in_loader(self.model.profile, process);
            let host_only = self.sections_without_kernels(process);
            for &step in steps {
                // What only the warm-up does, such as allocating, would not be in the graph.
                let may_split = may_split || self.drivers.warm_up.contains(&(process, step.start));
                for piece in self.pieces_of(process, step, may_split)? {
                    let beside = host_only.intersect(&self.beside_launches(process, piece));
                    let piece = IntervalSet::from_iter([piece]);
                    let kept = loading.intersect(&piece).union(&beside);
                    self.capture(process, piece.subtract(&kept).pieces(), Nanos::ZERO);
                }
            }
        }
        Ok(())
    }

    /// Before or after a step's launches, such a section is the host's own work, as a scheduler's is.
    fn sections_without_kernels(&self, process: ProcessId) -> IntervalSet {
        let profile = self.model.profile;
        let spans = profile.spans.iter().filter(|span| {
            self.drivers.lanes.contains(&span.lane) && profile.lane(span.lane).process == process
        });
        let launches_none = |&interval: &Interval| {
            let mut calls = self.model.calls.within(process, interval);
            !calls.any(|call| self.launches_kernels(call))
        };
        spans
            .map(|span| span.interval)
            .filter(launches_none)
            .collect()
    }

    /// Returns the time in `piece` before its first kernel is launched and after its last is.
    fn beside_launches(&self, process: ProcessId, piece: Interval) -> IntervalSet {
        let calls = self.model.calls.within(process, piece);
        let launching = calls
            .filter(|&call| self.launches_kernels(call))
            .map(|call| self.model.calls.all[call].interval)
            .reduce(Interval::hull);
        IntervalSet::from_iter([piece]).subtract(&IntervalSet::from_iter(launching))
    }

    /// A step without a sync is captured whole. Otherwise the host has work of its own beside its syncs, and only the
    /// stretches from a first launch to a last are captured.
    fn pieces_of(
        &self,
        process: ProcessId,
        step: Interval,
        may_split: bool,
    ) -> Result<Vec<Interval>, Refusal> {
        let calls = self.calls_in(process, &[step]);
        if !calls.iter().any(|&call| self.still_blocks(call)) {
            return Ok(vec![step]);
        }
        let mut pieces = Vec::<Interval>::new();
        let mut sync = None;
        for call in calls {
            let interval = self.model.calls.all[call].interval;
            if self.still_blocks(call) {
                sync = sync.or(Some(call));
            } else if self.launches_kernels(call) {
                match (pieces.last_mut(), sync.take()) {
                    (Some(piece), None) => *piece = piece.hull(interval),
                    (Some(_), Some(sync)) if !may_split => {
                        return Err(self.sync_in_graph(None, sync));
                    }
                    _ => pieces.push(interval),
                }
            }
        }
        Ok(pieces)
    }

    /// A thread that only waits for results takes no part in a capture.
    fn calls_in(&self, process: ProcessId, intervals: &[Interval]) -> Vec<usize> {
        let calls = intervals
            .iter()
            .flat_map(|&interval| self.model.calls.within(process, interval));
        calls
            .filter(|&call| {
                self.drivers
                    .lanes
                    .contains(&self.model.calls.all[call].lane)
            })
            .collect()
    }

    fn still_blocks(&self, call: usize) -> bool {
        matches!(
            self.model.waits.blocking[call],
            Blocking::Sync | Blocking::Copy
        ) && self.scenario.fates[call] == Fate::Unchanged
    }

    fn sync_in_graph(&self, range: Option<&str>, sync: usize) -> Refusal {
        let call = self.model.profile.names[self.model.calls.all[sync].name].to_owned();
        Refusal::SyncInGraph {
            range: range.map(str::to_owned),
            call,
        }
    }

    /// Makes one graph of all that is launched in `intervals`, unless that is nothing.
    fn capture(&mut self, process: ProcessId, intervals: &[Interval], wrapper: Nanos) {
        let mut calls = self.calls_in(process, intervals);
        calls.retain(|&call| !self.still_blocks(call));
        let nodes: usize = calls
            .iter()
            .map(|&call| self.model.calls.all[call].tasks.len())
            .sum();
        if nodes == 0 {
            return;
        }
        let mut cost = wrapper + GRAPH_LAUNCH + Nanos(GRAPH_LAUNCH_PER_NODE.0 * nodes as i64);
        // A graph that the trace has already is launched no more slowly than it was.
        if let [only] = calls[..]
            && self.model.calls.all[only].kind == CallKind::GraphLaunch
        {
            cost = cost.min(self.model.calls.all[only].interval.length());
        }
        for call in calls {
            let is_launch = !self.model.calls.all[call].tasks.is_empty();
            self.scenario.fates[call] = Fate::Captured {
                graph: self.graphs,
                cost: if is_launch {
                    std::mem::take(&mut cost)
                } else {
                    Nanos::ZERO
                },
            };
        }
        self.graphs += 1;
        self.shorten(process, intervals, 0.0);
        self.assume(Assumption::StaticGraph);
    }
}

/// No graph loads data.
fn time_in_loader(profile: &Profile, process: ProcessId) -> IntervalSet {
    let rows = profile.spans_with_role(&Role::InputPipeline).into_iter();
    let spans = rows
        .map(|row| profile.spans.get(row))
        .filter(|span| profile.lane(span.lane).process == process);
    spans.map(|span| span.interval).collect()
}

/// Returns the backward operators of each of `runs` that has some, by its position.
fn backward_operators(
    profile: &Profile,
    process: ProcessId,
    runs: &[Interval],
) -> BTreeMap<usize, Vec<Interval>> {
    let is_backward = profile.meanings.with_role(&Role::BackwardOperator);
    let numbered = profile
        .sequence_numbers
        .iter()
        .map(|&(row, number)| (profile.ranges.get(row), number));
    let numbered = numbered.filter(|(range, _)| profile.lane(range.lane).process == process);
    let (backward, others): (Vec<_>, Vec<_>) =
        numbered.partition(|(range, _)| is_backward.contains(range.name));
    let in_backward: IntervalSet = backward.iter().map(|(range, _)| range.interval).collect();

    // An operator that autograd ignores shows the number of the next, so the last with a number is its owner.
    let mut forward = FxHashMap::<i64, Time>::default();
    for (range, number) in others
        .into_iter()
        .filter(|(range, _)| in_backward.length_within(range.interval) == Nanos::ZERO)
    {
        let start = forward.entry(number).or_insert(range.interval.start);
        *start = range.interval.start.max(*start);
    }
    let run_at = |&start: &Time| {
        let position = runs.partition_point(|run| run.end <= start);
        runs.get(position)?.contains(start).then_some(position)
    };
    let mut by_run = BTreeMap::<_, Vec<_>>::new();
    for (range, number) in backward {
        if let Some(position) = forward.get(&number).and_then(run_at) {
            by_run.entry(position).or_default().push(range.interval);
        }
    }
    by_run
}
