//! Joins sections to their GPU times, and makes a device's timeline of those.

use inferprof::format::DEVICE_NAME_KEY;
use inferprof::format::gpu::{self as stored, GpuTime, Timing};
use inferprof_profile::{
    Activity, Device, DeviceId, Evidence, HostOnly, Interval, Launch, Nanos, ProcessId, Profile,
    Span, SpanTime,
};
use rustc_hash::FxHashMap;

use super::ticks::TickConverter;

/// These are the records about the GPU in the log of one process.
#[derive(Default)]
pub struct GpuRecords {
    /// Each timing comes with the row of its span.
    pub timings: Vec<(usize, Timing)>,
    /// The key is the number of the event pair.
    pub results: FxHashMap<u64, GpuTime>,
    /// The key is the index that the process knows a device by.
    devices: FxHashMap<u32, DeviceId>,
}

/// This says where and when a section's work ran.
pub struct OnGpu {
    span: Span,
    interval: Interval,
    device: DeviceId,
    stream: u64,
}

impl GpuRecords {
    /// Returns the row of the first span whose pair of events has no result yet.
    pub fn first_unfinished(&self) -> Option<usize> {
        let is_unfinished = |timing: &Timing| matches!(timing, Timing::Event { pair } if !self.results.contains_key(pair));
        let unfinished = self
            .timings
            .iter()
            .find(|(_, timing)| is_unfinished(timing));
        unfinished.map(|(row, _)| *row)
    }

    /// Gives the spans of `profile` their times. The timings of later rows stay, and those rows then count from zero.
    pub fn resolve(
        &mut self,
        profile: &mut Profile,
        process: ProcessId,
        ticks: &mut TickConverter,
    ) -> Vec<OnGpu> {
        let rows = profile.spans.len();
        let later = self
            .timings
            .split_off(self.timings.partition_point(|(row, _)| *row < rows));
        let renumbered = later.into_iter().map(|(row, timing)| (row - rows, timing));
        let mut on_gpu = Vec::new();
        for (row, timing) in std::mem::replace(&mut self.timings, renumbered.collect()) {
            let span = profile.spans.get(row);
            let time = match timing {
                Timing::HostOnly(reason) => SpanTime::HostOnly(host_only(reason)),
                Timing::Sync { device } => {
                    on_gpu.push(OnGpu {
                        span,
                        interval: span.interval,
                        device: self.device(profile, process, device),
                        stream: 0,
                    });
                    SpanTime::GpuSync
                }
                Timing::Event { pair } => match self.results.remove(&pair) {
                    Some(result) => {
                        let interval = place_on_host_axis(&result, span, ticks);
                        on_gpu.push(OnGpu {
                            span,
                            interval,
                            device: self.device(profile, process, result.device),
                            stream: result.stream,
                        });
                        SpanTime::GpuEvent(interval)
                    }
                    None => SpanTime::HostOnly(HostOnly::Unfinished),
                },
            };
            if let Some(detail) = profile.spans.detail_mut(row) {
                detail.time = time;
            }
        }
        on_gpu
    }

    fn device(&mut self, profile: &mut Profile, process: ProcessId, index: u32) -> DeviceId {
        *self
            .devices
            .entry(index)
            .or_insert_with(|| add_device(profile, process, index))
    }
}

/// A pair without an anchor is taken to have begun with its section.
fn place_on_host_axis(result: &GpuTime, span: Span, ticks: &mut TickConverter) -> Interval {
    let start = match result.anchor_ticks {
        0 => span.interval.start,
        anchor => ticks.time(anchor) + Nanos(result.offset_ns),
    };
    Interval::new(start, start + Nanos(result.duration_ns as i64))
}

/// Only the innermost GPU sections become activities. One around others would hide the idle time between them.
pub fn add_activities(profile: &mut Profile, mut on_gpu: Vec<OnGpu>) {
    let spans: Vec<_> = on_gpu.iter().map(|work| work.span).collect();
    let mut is_innermost = profile.are_innermost(&spans).into_iter();
    on_gpu.retain(|_| is_innermost.next() == Some(true));

    for work in on_gpu {
        let name = profile.paths.name(work.span.path);
        profile.activities.push(Activity {
            interval: work.interval,
            device: work.device,
            stream: work.stream as i64,
            name,
            launch: Some(Launch {
                interval: work.span.interval,
                lane: work.span.lane,
                name,
            }),
            ..Activity::default()
        });
    }
}

fn add_device(profile: &mut Profile, process: ProcessId, index: u32) -> DeviceId {
    let owner = profile.process(process);
    let name = owner.metadata.get(&format!("{DEVICE_NAME_KEY}{index}"));
    profile.add_device(Device {
        index: index.into(),
        rank: owner.rank,
        name: name.cloned().unwrap_or_default(),
        evidence: Evidence::EventPairs,
        process: Some(process),
        ..Device::default()
    })
}

fn host_only(reason: stored::HostOnly) -> HostOnly {
    match reason {
        stored::HostOnly::NoDriver => HostOnly::NoDriver,
        stored::HostOnly::NoContext => HostOnly::NoContext,
        stored::HostOnly::Forked => HostOnly::Forked,
        stored::HostOnly::Capture => HostOnly::GraphCapture,
        stored::HostOnly::Backlog => HostOnly::Backlog,
        stored::HostOnly::DriverError => HostOnly::DriverError,
        stored::HostOnly::Unfinished => HostOnly::Unfinished,
    }
}
