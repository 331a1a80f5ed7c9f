//! `cb_timing.json` holds the CPU and GPU phases of a continuous-batching loop.

use inferprof_profile::{
    Activity, Device, Evidence, FileFlaw, Interval, Lane, Mark, NameId, Nanos, PathId, Process,
    Profile, Span, Time,
};

use crate::error::Cause;
use crate::json::{Flaw, Raw, members, scaled};

#[derive(Default)]
pub struct CbTiming {
    cpu: Vec<Interval>,
    gpu: Vec<Interval>,
    /// The generation may begin before its first record and end after its last.
    bounds: Vec<Time>,
    unusable: usize,
}

#[derive(Default)]
struct Record<'a> {
    phase: &'a str,
    start: Option<Time>,
    end: Option<Time>,
    duration: Option<Nanos>,
}

impl Record<'_> {
    fn interval(&self) -> Option<Interval> {
        let start = self.start?;
        let end = self
            .duration
            .map(|duration| start + duration)
            .or(self.end)?;
        (end >= start).then_some(Interval { start, end })
    }
}

/// The file's times are seconds.
fn nanoseconds(seconds: Raw) -> Option<i64> {
    scaled(seconds.bare(), 9)
}

impl CbTiming {
    pub fn len(&self) -> usize {
        self.cpu.len() + self.gpu.len()
    }

    /// Adds the record at the start of `text`, and returns its length.
    pub fn add(&mut self, text: &str) -> Result<usize, Flaw> {
        let mut record = Record::default();
        let length = members(text, |key, value| match key {
            "phase" => record.phase = value.bare(),
            "start" => record.start = nanoseconds(value).map(Time),
            "end" => record.end = nanoseconds(value).map(Time),
            "duration" => record.duration = nanoseconds(value).map(Nanos),
            _ => {}
        })?;
        let phase = record.phase.trim().to_lowercase();
        match record.interval() {
            Some(interval) if phase == "cpu" => self.cpu.push(interval),
            Some(interval) if phase == "gpu" => self.gpu.push(interval),
            _ => self.unusable += 1,
        }
        Ok(length)
    }

    pub fn add_bound(&mut self, seconds: &str) {
        self.bounds.extend(nanoseconds(Raw(seconds)).map(Time));
    }

    pub fn finish(self, profile: &mut Profile) -> Result<Option<FileFlaw>, Cause> {
        if self.cpu.is_empty() && self.gpu.is_empty() {
            if self.bounds.is_empty() {
                return Err(Cause::Foreign);
            }
            let problem = "no record has the phase \"cpu\" or \"gpu\", a start and a duration";
            return Err(Cause::Unreadable(problem.into()));
        }
        let process = profile.add_process(Process::default());
        let lane = profile.add_lane(Lane {
            process,
            ..Lane::default()
        });
        let path = profile.add_path(PathId::ROOT, "the CPU phase");
        for interval in self.cpu {
            let category = NameId::EMPTY;
            profile.spans.push(
                Span {
                    interval,
                    path,
                    lane,
                    category,
                },
                None,
            );
        }

        let device = profile.add_device(Device {
            evidence: Evidence::Spans,
            process: Some(process),
            ..Device::default()
        });
        let name = profile.names.intern("gpu");
        for interval in self.gpu {
            profile.activities.push(Activity {
                interval,
                device,
                name,
                ..Activity::default()
            });
        }

        let name = profile.names.intern("generation boundary");
        for time in self.bounds {
            profile.marks.push(Mark {
                time,
                lane,
                name,
                args: None,
            });
        }
        Ok((self.unusable > 0).then_some(FileFlaw::UnusableRecords(self.unusable)))
    }
}
