//! The facts about a run that stand above its statistics.

use std::collections::BTreeSet;

use borsh::{BorshDeserialize, BorshSerialize};
use inferprof_profile::{Interval, Nanos, Process, Profile, Run, Work};
use serde::Serialize;

use super::tracing_cost::TracingCost;

#[derive(Clone, Debug, Serialize)]
pub struct RunSummary {
    #[serde(flatten)]
    pub run: Run,
    pub processes: usize,
    /// These are the processes that have a role in an engine.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub roles: BTreeSet<Role>,
    pub steps: usize,
    /// The wall time runs from the start of the first section to the end of the last. In a trace it covers all events.
    #[serde(rename = "wall_ns")]
    pub wall: Nanos,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gpu_trace: Option<TracingCost>,
    /// Only a run that was read for the gate has this.
    #[serde(skip)]
    pub work: Option<Work>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Role {
    pub role: String,
    pub rank: Option<u32>,
    pub pid: i64,
}

impl Role {
    fn of(process: &Process) -> Option<Self> {
        Some(Self {
            role: process.role.clone()?,
            rank: process.rank,
            pid: process.pid,
        })
    }
}

/// A tally counts what the summary needs of a run's events, which may come in parts.
#[derive(Debug, Default, BorshSerialize, BorshDeserialize)]
pub struct RunTally {
    extent: Option<Interval>,
    steps: usize,
    busy_processes: usize,
    gpu_trace: Option<TracingCost>,
}

impl RunTally {
    pub(super) fn of(profile: &Profile) -> Self {
        let is_known = profile.run.capabilities.identifies_processes;
        Self {
            extent: extent(profile),
            steps: profile.step_ends.len(),
            busy_processes: if is_known {
                0
            } else {
                count_busy_processes(profile)
            },
            gpu_trace: TracingCost::of(profile),
        }
    }

    pub(super) fn add(&mut self, later: Self) {
        self.extent = self
            .extent
            .into_iter()
            .chain(later.extent)
            .reduce(Interval::hull);
        self.steps += later.steps;
        self.busy_processes += later.busy_processes;
        self.gpu_trace = self.gpu_trace.take().or(later.gpu_trace);
    }
}

impl RunSummary {
    /// The profile needs no events.
    pub(super) fn new(profile: &Profile, tally: RunTally) -> Self {
        let processes = if profile.run.capabilities.identifies_processes {
            count_distinct_processes(profile)
        } else {
            tally.busy_processes.max(1)
        };
        Self {
            run: profile.run.clone(),
            processes,
            roles: profile.processes.iter().filter_map(Role::of).collect(),
            steps: tally.steps,
            wall: tally.extent.unwrap_or_default().length(),
            gpu_trace: tally.gpu_trace,
            work: None,
        }
    }

    /// Returns whether a tracer was attached, at least for a while.
    pub fn is_traced(&self) -> bool {
        self.gpu_trace.is_some() || self.run.capabilities.traced
    }
}

/// The sections of a trace may be a few annotations, which say nothing of how long it lasted.
fn extent(profile: &Profile) -> Option<Interval> {
    let has_traced_events = !profile.ranges.is_empty() || !profile.activities.is_empty();
    if has_traced_events && !profile.run.capabilities.identifies_processes {
        return Some(profile.extent());
    }
    profile
        .spans
        .intervals
        .iter()
        .copied()
        .reduce(Interval::hull)
}

/// Counts each process once. A process that was paused has an entry for each stretch of recording.
fn count_distinct_processes(profile: &Profile) -> usize {
    let identities: BTreeSet<_> = profile
        .processes
        .iter()
        .map(|process| (process.metadata.get("host"), process.rank, process.pid))
        .collect();
    identities.len()
}

/// Counts the processes that did work on the host.
fn count_busy_processes(profile: &Profile) -> usize {
    let span_lanes = profile.spans.lanes.iter().copied();
    let range_lanes = profile.ranges.iter().map(|range| range.lane);
    let mut is_busy = vec![false; profile.processes.len()];
    for lane in span_lanes.chain(range_lanes) {
        is_busy[profile.lane(lane).process.index()] = true;
    }
    let processes = profile.processes.iter().zip(is_busy);
    processes
        .filter(|(process, is_busy)| *is_busy && !process.is_tracers_own)
        .count()
}
