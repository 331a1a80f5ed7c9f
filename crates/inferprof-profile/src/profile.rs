//! The tables of one run.

use crate::activities::{Activity, Configuration};
use crate::clues::Clue;
use crate::devices::{Device, DeviceId};
use crate::events::{Mark, MetricSample, StepEnd};
use crate::frames::{Frame, FrameId};
use crate::lanes::{Lane, LaneId, Process, ProcessId};
use crate::lines::LineTimings;
use crate::meanings::Meanings;
use crate::names::{NameId, Names};
use crate::operands::Operand;
use crate::paths::{PathId, Paths};
use crate::range_table::Ranges;
use crate::ranges::{HostRange, RangeId};
use crate::requests::Request;
use crate::run::{Run, Source};
use crate::spans::Spans;
use crate::untimed::{Summary, Untimed};
use crate::waits::{GpuEvent, GpuEventId, Wait};
use crate::warning::Warning;
use crate::work::Work;

/// Holds one run: a launch with its descendants and ranks.
#[derive(Clone, Debug, Default)]
pub struct Profile {
    pub run: Run,
    pub sources: Vec<Source>,
    pub names: Names,
    pub meanings: Meanings,
    pub paths: Paths,
    pub processes: Vec<Process>,
    pub lanes: Vec<Lane>,
    pub spans: Spans,
    pub untimed: Vec<Untimed>,
    pub summaries: Vec<Summary>,
    pub ranges: Ranges,
    pub frames: Vec<Frame>,
    /// The operands are in the order of their operators.
    pub operands: Vec<Operand>,
    /// Autograd gives an operator and its backward operator one number. These are loaded only on request.
    pub sequence_numbers: Vec<(RangeId, i64)>,
    pub devices: Vec<Device>,
    pub activities: Vec<Activity>,
    /// These are loaded only on request.
    pub configurations: Vec<Configuration>,
    pub waits: Vec<Wait>,
    pub gpu_events: Vec<GpuEvent>,
    pub step_ends: Vec<StepEnd>,
    pub clues: Vec<Clue>,
    /// The requests are in the order of their arrival.
    pub requests: Vec<Request>,
    pub marks: Vec<Mark>,
    pub metrics: Vec<MetricSample>,
    pub lines: LineTimings,
    /// A baseline has no events to work this out from, so it stores it.
    pub stored_work: Option<Work>,
    /// These tell the user what was missing or damaged.
    pub warnings: Vec<Warning>,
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

    pub fn add_device(&mut self, device: Device) -> DeviceId {
        self.devices.push(device);
        DeviceId(self.devices.len() as u32 - 1)
    }

    #[inline]
    pub fn add_range(&mut self, range: HostRange) -> RangeId {
        self.ranges.push(range)
    }

    pub fn add_frame(&mut self, frame: Frame) -> FrameId {
        self.frames.push(frame);
        FrameId::new(self.frames.len() - 1)
    }

    pub fn add_gpu_event(&mut self, event: GpuEvent) -> GpuEventId {
        self.gpu_events.push(event);
        GpuEventId(self.gpu_events.len() as u32 - 1)
    }

    pub fn add_path(&mut self, parent: PathId, name: &str) -> PathId {
        let name = self.names.intern(name);
        self.paths.child(parent, name)
    }

    pub fn process(&self, id: ProcessId) -> &Process {
        &self.processes[id]
    }

    pub fn lane(&self, id: LaneId) -> &Lane {
        &self.lanes[id]
    }

    pub fn device(&self, id: DeviceId) -> &Device {
        &self.devices[id]
    }

    /// Returns a span's name as it was recorded. A step marker has a shorter name in its path.
    pub fn span_name(&self, row: usize) -> NameId {
        let full_name = self.spans.detail(row).and_then(|detail| detail.full_name);
        full_name.unwrap_or(self.paths.name(self.spans.paths[row]))
    }

    /// Returns the name of a section or a range without addresses and hashes, which differ from run to run.
    pub fn stable_name(&self, name: NameId) -> &str {
        let meaning = self.meanings.get(name);
        let stable_name = meaning.and_then(|meaning| meaning.stable_name.as_deref());
        stable_name.unwrap_or(&self.names[name])
    }

    /// Returns the name of an activity without its template and function arguments.
    pub fn stem(&self, name: NameId) -> &str {
        let meaning = self.meanings.get(name);
        let stem = meaning.and_then(|meaning| meaning.stem.as_deref());
        stem.unwrap_or(&self.names[name])
    }
}
