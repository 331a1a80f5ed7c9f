//! One file for each table. Any table may be empty.

mod events;
mod lanes;
mod names;
mod paths;
mod run;
mod spans;
mod time;

pub use events::{Better, Mark, MetricSample, StepEnd};
pub use lanes::{Lane, LaneId, Process, ProcessId};
pub use names::{NameId, Names};
pub use paths::{PathId, Paths, escape_name};
pub use run::{Format, Run};
pub use spans::{Args, Span, SpanDetail, Spans};
pub use time::{Interval, Nanos, Time};

/// One run: a launch with its descendants and ranks.
#[derive(Debug, Default)]
pub struct Profile {
    pub run: Run,
    pub names: Names,
    pub paths: Paths,
    pub processes: Vec<Process>,
    pub lanes: Vec<Lane>,
    pub spans: Spans,
    pub step_ends: Vec<StepEnd>,
    pub marks: Vec<Mark>,
    pub metrics: Vec<MetricSample>,
    /// What was missing or damaged, for the user.
    pub warnings: Vec<String>,
}

impl Profile {
    pub fn add_process(&mut self, process: Process) -> ProcessId {
        self.processes.push(process);
        ProcessId(self.processes.len() as u32 - 1)
    }

    pub fn add_lane(&mut self, lane: Lane) -> LaneId {
        self.lanes.push(lane);
        LaneId(self.lanes.len() as u32 - 1)
    }

    pub fn lane(&self, id: LaneId) -> &Lane {
        &self.lanes[id.0 as usize]
    }

    pub fn process(&self, id: ProcessId) -> &Process {
        &self.processes[id.0 as usize]
    }

    pub fn add_path(&mut self, parent: PathId, name: &str) -> PathId {
        let name = self.names.intern(name);
        self.paths.child(parent, name)
    }
}
