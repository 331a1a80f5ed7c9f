//! The first pass over a log, for what must be known before any record can be read.

use inferprof::format::LOSS_COUNTERS;
use inferprof::format::frame::Frame;
use inferprof_profile::{Process, Time};

use super::log_files::LogFiles;
use super::plan::{Need, Passage};
use super::ticks::ClockReading;
use crate::{Cause, Progress};

#[derive(Default)]
pub struct Survey {
    pub process: Process,
    pub readings: Vec<ClockReading>,
    pub losses: [u64; LOSS_COUNTERS],
    /// These bytes were skipped between intact frames.
    pub damaged_bytes: usize,
    /// The first part that is left carries definitions over from deleted ones.
    pub lacks_start: bool,
    /// The log ends with a frame that says so.
    pub has_end: bool,
    /// The process wrote that frame itself, just after a reading of the clocks.
    pub was_closed: bool,
}

impl Survey {
    pub fn of(files: &LogFiles, plan: &[Passage], progress: Progress) -> Result<Self, Cause> {
        let mut survey = Self::default();
        let mut follows_clock = false;
        for passage in plan {
            if passage.need == Need::Nothing {
                survey.readings.extend(&passage.readings);
                continue;
            }
            let damaged =
                files.parts[passage.part].visit(passage.bytes.clone(), |place, frame| {
                    survey.add(&frame, passage.part);
                    if passage.part == files.latest {
                        survey.has_end = frame == Frame::End;
                        survey.was_closed = survey.has_end && follows_clock;
                        follows_clock = matches!(frame, Frame::Clock { .. });
                    }
                    progress(share_of_survey(place.end - place.start));
                    Ok(())
                })?;
            survey.damaged_bytes += damaged;
        }
        identify(&mut survey.process);
        Ok(survey)
    }

    fn add(&mut self, frame: &Frame, part: usize) {
        match *frame {
            Frame::Metadata(ref pairs) => {
                for &(key, value) in pairs {
                    self.process.metadata.insert(key.into(), value.into());
                }
            }
            Frame::Clock { ticks, unix_ns } => self.readings.push(ClockReading {
                ticks,
                time: Time(unix_ns as i64),
            }),
            // Each frame of losses holds totals, so the largest is the latest.
            Frame::Losses(counts) => {
                self.losses = std::array::from_fn(|index| counts[index].max(self.losses[index]));
            }
            Frame::Carried(_) => self.lacks_start |= part == 0,
            _ => {}
        }
    }
}

/// Returns how many of `bytes` count as read once they are surveyed, which is far quicker than reading their records.
pub fn share_of_survey(bytes: u64) -> u64 {
    bytes / 8
}

/// Fills in what the metadata say. A worker may learn its role and rank only after its log has begun.
pub fn identify(process: &mut Process) {
    let text = |key| process.metadata.get(key).map_or("", String::as_str);
    process.pid = text("pid").parse().unwrap_or_default();
    process.rank = text("rank").parse().ok();
    process.role = process.metadata.get("role").cloned();
    let names = ["role", "title", "command"].map(text);
    let name = names.into_iter().find(|name| !name.is_empty());
    process.name = name.unwrap_or_default().to_owned();
}
