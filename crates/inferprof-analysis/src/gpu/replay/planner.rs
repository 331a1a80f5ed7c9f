//! Turns changes into a scenario.

use inferprof_profile::{
    CallKind, CopyDirection, Interval, LaneId, Nanos, ProcessId, Profile, RangeClass, Time,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::change::{Assumption, Change, Refusal};
use super::host_speed::Stretches;
use super::model::Model;
use super::named::{Runs, runs_of, spelled};
use super::network::{Link, Moment};
use super::scenario::{Fate, Scenario, Untraced};
use super::thresholds::LONGEST_GAP;
use super::waits::Blocking;
use crate::interval_set::IntervalSet;

/// Holds where the host does the work that a replay is about.
pub struct Drivers {
    /// These threads launch work, or hand it to one that does.
    pub lanes: FxHashSet<LaneId>,
    /// These are the host's times for each step.
    pub steps: Runs,
    /// The steps that begin at these times are not measured, since they are warm-up or have none before them.
    pub warm_up: FxHashSet<(ProcessId, Time)>,
}

pub struct Planner<'a> {
    pub model: &'a Model<'a>,
    pub drivers: &'a Drivers,
    pub scenario: Scenario,
    pub stretches: FxHashMap<ProcessId, Stretches>,
    pub graphs: usize,
}

impl<'a> Planner<'a> {
    pub fn new(model: &'a Model<'a>, drivers: &'a Drivers) -> Self {
        let scenario = Scenario {
            fates: vec![Fate::Unchanged; model.calls.all.len()],
            task_shares: vec![1.0; model.tasks.all.len()],
            ..Scenario::default()
        };
        Self {
            model,
            drivers,
            scenario,
            stretches: FxHashMap::default(),
            graphs: 0,
        }
    }

    /// A graph can be captured only once the syncs are gone, and a range is overlapped at its new speed.
    pub fn plan(mut self, changes: &[Change]) -> Result<Scenario, Refusal> {
        let mut changes = Vec::from_iter(changes);
        changes.sort_by_key(|change| match change {
            Change::Graph(_) | Change::GraphPieces => 1,
            Change::Overlap(_) => 2,
            _ => 0,
        });
        let has_others = changes
            .iter()
            .any(|change| **change != Change::NoSync(None));
        for change in changes {
            match change {
                // Beside another change, this only says that no sync is to stand in its way.
                Change::NoSync(None) if has_others => self.remove_syncs(None).unwrap_or_default(),
                Change::Graph(Some(range)) => self.capture_range(range)?,
                Change::Graph(None) => self.capture_steps(false)?,
                Change::GraphPieces => self.capture_steps(true)?,
                Change::NoSync(name) => self.remove_syncs(name.as_deref())?,
                Change::Pinned => self.pin()?,
                Change::Overlap(range) => self.overlap(range)?,
                Change::Faster(name, factor) => self.speed_up(name, *factor)?,
                Change::NoProfiler => self.untrace()?,
            }
        }
        self.update_speeds();
        self.scenario.added.sort_by_key(|edge| edge.to);
        Ok(self.scenario)
    }

    pub fn runs_of(&self, name: &str) -> Result<Runs, Refusal> {
        runs_of(self.model.profile, &self.drivers.lanes, name)
    }

    pub fn assume(&mut self, assumption: Assumption) {
        if !self.scenario.assumptions.contains(&assumption) {
            self.scenario.assumptions.push(assumption);
        }
    }

    /// Leaves only `share` of the host's time in `intervals`.
    pub fn shorten(&mut self, process: ProcessId, intervals: &[Interval], share: f64) {
        self.stretches
            .entry(process)
            .or_default()
            .add(intervals.iter().copied(), share);
    }

    fn update_speeds(&mut self) {
        self.scenario.speeds = self
            .stretches
            .iter()
            .map(|(&process, stretches)| (process, stretches.finish()))
            .collect();
    }

    pub fn launches_kernels(&self, call: usize) -> bool {
        let mut tasks = self.model.calls.all[call].tasks.iter();
        tasks.any(|&task| self.model.tasks.all[task].activity.kind.runs_kernels())
    }

    fn direction_of(&self, call: usize) -> Option<CopyDirection> {
        let task = *self.model.calls.all[call].tasks.first()?;
        self.model.tasks.all[task].activity.kind.copy_direction()
    }

    /// A download that blocks is a sync too. An upload that does is left to pinning.
    fn remove_syncs(&mut self, name: Option<&str>) -> Result<(), Refusal> {
        let calls = &self.model.calls;
        let mut chosen: Vec<_> = (0..calls.all.len()).collect();
        if let Some(name) = name {
            let runs = self.runs_of(name)?;
            let runs = runs
                .iter()
                .flat_map(|(&process, runs)| runs.iter().map(move |&run| (process, run)));
            chosen = runs
                .flat_map(|(process, run)| calls.within(process, run))
                .collect();
        }
        chosen.retain(|&call| match self.model.waits.blocking[call] {
            Blocking::Sync => true,
            Blocking::Copy => self.direction_of(call) != Some(CopyDirection::HostToDevice),
            Blocking::No | Blocking::Seemingly => false,
        });
        if chosen.is_empty() {
            return Err(Refusal::NoSyncIn(name.map(str::to_owned)));
        }
        self.unblock(chosen, Assumption::ResultsCanWait);
        Ok(())
    }

    /// PyTorch follows an upload with a sync unless it is `non_blocking`, which is the point of pinning.
    fn pin(&mut self) -> Result<(), Refusal> {
        let model = self.model;
        let operators = time_in_operators(model.profile);
        let is_pageable = |&call: &usize| {
            let mut tasks = model.calls.all[call].tasks.iter();
            tasks.any(|&task| model.tasks.all[task].activity.kind.is_pageable_copy())
        };
        let is_upload = |call: usize| {
            is_pageable(&call) && self.direction_of(call) == Some(CopyDirection::HostToDevice)
        };
        let ends_upload = |&call: &usize| {
            let sync = &model.calls.all[call];
            let upload = sync.previous_on_thread.filter(|&call| is_upload(call));
            sync.kind == CallKind::StreamSync
                && upload.is_some_and(|upload| {
                    let between =
                        Interval::new(model.calls.all[upload].interval.end, sync.interval.start);
                    let in_operator = operators
                        .get(&sync.lane)
                        .map(|time| time.length_within(between));
                    between.length() <= LONGEST_GAP || in_operator == Some(between.length())
                })
        };
        let chosen: Vec<_> = (0..model.calls.all.len())
            .filter(|call| is_pageable(call) || ends_upload(call))
            .collect();
        if chosen.is_empty() {
            return Err(Refusal::NoPageableCopies);
        }
        self.unblock(chosen, Assumption::PinnedCopiesDoNotBlock);
        Ok(())
    }

    fn unblock(&mut self, calls: Vec<usize>, assumption: Assumption) {
        for call in calls {
            self.scenario.fates[call] = Fate::Unblocked;
        }
        self.scenario.is_estimate = true;
        self.assume(assumption);
    }

    fn speed_up(&mut self, name: &str, factor: f64) -> Result<(), Refusal> {
        let names = spelled(self.model.profile, name);
        let mut is_kernel = false;
        for (task, share) in self
            .model
            .tasks
            .all
            .iter()
            .zip(&mut self.scenario.task_shares)
        {
            if names.contains(task.activity.name) {
                *share /= factor;
                is_kernel = true;
            }
        }
        if is_kernel {
            self.scenario.is_estimate = true;
            self.assume(Assumption::FasterKernel(name.to_owned()));
            return Ok(());
        }
        for (process, runs) in self.runs_of(name)? {
            self.shorten(process, &runs, 1.0 / factor);
        }
        self.assume(Assumption::HostTimeOnly(name.to_owned()));
        Ok(())
    }

    fn overlap(&mut self, range: &str) -> Result<(), Refusal> {
        let all = self.runs_of(range)?;
        if all.values().all(|runs| runs.len() < 2) {
            return Err(Refusal::RunsOnce(range.to_owned()));
        }
        self.update_speeds();
        for (process, runs) in all {
            self.add_helper(process, &runs);
            self.shorten(process, &runs, 0.0);
        }
        self.assume(Assumption::OverlapIsIndependent);
        Ok(())
    }

    /// A helper begins each run when the GPU has been given the work that follows the run before. The thread then
    /// waits for the helper where it used to do the work itself.
    fn add_helper(&mut self, process: ProcessId, runs: &[Interval]) {
        let (calls, network) = (&self.model.calls, &self.model.network);
        let host_time = |interval: Interval| {
            self.scenario
                .host_time(process, interval.start, interval.length())
        };
        let mut edges = Vec::new();
        let (mut cue, mut work) = (None, Nanos::ZERO);
        for pair in runs.windows(2) {
            let (between, run) = (Interval::new(pair[0].end, pair[1].start), pair[1]);
            if let Some(launch) = calls
                .within(process, between)
                .find(|&call| self.launches_kernels(call))
            {
                (cue, work) = (Some(launch), Nanos::ZERO);
            }
            let waits = calls.within(process, run).map(|call| {
                Interval::new(calls.all[call].interval.start, self.model.resumed(call))
            });
            work += host_time(run) - waits.map(host_time).sum();
            let next = calls
                .within(process, Interval::new(run.start, Time(i64::MAX)))
                .next();
            if let Some((cue, next)) = cue.zip(next) {
                let rest = host_time(Interval::new(run.end, calls.all[next].interval.start));
                edges.push(network.edge(
                    Moment::CallEnd(cue),
                    Moment::CallStart(next),
                    work + rest,
                    Link::Helper,
                ));
            }
        }
        self.scenario.added.extend(edges);
    }

    /// The cost of an event is set by whoever runs the scenario, since only a range of it is known.
    fn untrace(&mut self) -> Result<(), Refusal> {
        let profile = self.model.profile;
        let ranges = profile
            .ranges
            .iter()
            .filter(|range| range.kind.class() != RangeClass::Overhead);
        if ranges
            .clone()
            .all(|range| range.kind.class() == RangeClass::Call)
        {
            return Err(Refusal::NoOperators);
        }
        let starts = ranges
            .map(|range| (range.lane, range.interval.start))
            .chain(
                profile
                    .spans
                    .iter()
                    .map(|span| (span.lane, span.interval.start)),
            );
        let mut events = FxHashMap::<_, Vec<_>>::default();
        for (lane, start) in starts.filter(|(lane, _)| self.drivers.lanes.contains(lane)) {
            events
                .entry(profile.lane(lane).process)
                .or_default()
                .push(start);
        }
        for starts in events.values_mut() {
            starts.sort_unstable();
        }
        self.scenario.untraced = Some(Untraced {
            event_cost: Nanos::ZERO,
            events,
        });
        self.assume(Assumption::ProfilerCost);
        Ok(())
    }
}

fn time_in_operators(profile: &Profile) -> FxHashMap<LaneId, IntervalSet> {
    let mut by_lane = FxHashMap::<_, Vec<_>>::default();
    for range in profile.ranges.iter() {
        if range.kind.class() == RangeClass::Operator {
            by_lane.entry(range.lane).or_default().push(range.interval);
        }
    }
    by_lane
        .into_iter()
        .map(|(lane, intervals)| (lane, IntervalSet::from_iter(intervals)))
        .collect()
}
