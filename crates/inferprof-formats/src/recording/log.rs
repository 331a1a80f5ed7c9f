//! Reads the log of one process, with its older parts and its buffer file.

use std::path::{Path, PathBuf};

use borsh::{BorshDeserialize, BorshSerialize};
use inferprof::format::frame::Frame;
use inferprof::format::record::BlockDecoder;
use inferprof::format::{LOSS_COUNTERS, OWNER_KEY};
use inferprof_profile::{Time, Warning};
use rustc_hash::FxHashMap;

use super::lines::ProcessLines;
use super::log_files::LogFiles;
use super::plan::{Need, Passage, plan};
use super::records::RecordReader;
use super::requests::RequestLog;
use super::stretch::Stretches;
use super::survey::{Survey, share_of_survey};
use super::targets::Targets;
use super::ticks::TickConverter;
use crate::builder::ProfileBuilder;
use crate::{Cause, Progress};

/// Holds what one log tells that only makes sense together with the other logs of its run.
#[derive(Default, BorshSerialize, BorshDeserialize)]
pub struct LogSummary {
    pub(super) losses: [u64; LOSS_COUNTERS],
    /// The time at which this process ended the run, if its `record()` had begun it.
    pub(super) run_ended: Option<Time>,
    /// Its latest section began at this time.
    pub latest_start: Option<Time>,
    pub requests: RequestLog,
}

pub struct Log<'a> {
    pub path: &'a Path,
    pub older_parts: &'a [PathBuf],
    pub progress: Progress<'a>,
}

impl Log<'_> {
    /// Adds the log to the profile. With `stretches`, its events are handed to those and do not stay.
    pub fn read(
        &self,
        builder: &mut ProfileBuilder,
        targets: &mut Targets,
        stretches: Option<Stretches>,
    ) -> Result<LogSummary, Cause> {
        let files = LogFiles::open(self.path, self.older_parts)?;
        let plan = plan(&files, builder.options.window)?;
        let survey = Survey::of(&files, &plan, self.progress)?;

        let last_reading = survey.readings.last().map(|last| last.time);
        let has_ended_run = survey.was_closed && survey.process.metadata.contains_key(OWNER_KEY);
        let mut summary = LogSummary {
            losses: survey.losses,
            run_ended: last_reading.filter(|_| has_ended_run),
            ..LogSummary::default()
        };
        let process = builder.profile.add_process(survey.process);
        let mut unreadable_bytes = 0;
        if let Some(ticks) = TickConverter::new(survey.readings) {
            let ns_per_tick = ticks.ns_per_tick();
            let mut records = RecordReader::new(builder, process, ticks, stretches);
            unreadable_bytes = self.read_records(&files, plan, &mut records)?;
            let rest = records.finish();
            summary.requests = rest.requests;
            summary.latest_start = rest.latest_start;
            let lines = ProcessLines {
                log: self.path,
                notes: rest.notes,
                process,
                rank: builder.profile.process(process).rank,
                ns_per_tick,
            };
            lines.add_to(&mut builder.profile.lines, targets);
        }

        let warnings = &mut builder.profile.warnings;
        let path = self.path.to_owned();
        if survey.lacks_start && !warnings.contains(&Warning::StartDeleted) {
            warnings.push(Warning::StartDeleted);
        }
        let is_complete = survey.has_end || files.buffers_follow_on;
        if survey.damaged_bytes > 0 || (is_complete && unreadable_bytes > 0) {
            warnings.push(Warning::DamagedLog {
                path: path.clone(),
                bytes: survey.damaged_bytes + unreadable_bytes,
            });
        }
        if !is_complete {
            warnings.push(Warning::CutLog { path });
        }
        Ok(summary)
    }

    /// Returns how many bytes made no sense, as the rest of a block does when a piece of it is missing.
    fn read_records(
        &self,
        files: &LogFiles,
        plan: Vec<Passage>,
        records: &mut RecordReader,
    ) -> Result<usize, Cause> {
        let mut blocks = FxHashMap::<u64, BlockDecoder>::default();
        let mut unreadable_bytes = 0;
        for passage in plan
            .into_iter()
            .filter(|passage| passage.need != Need::Nothing)
        {
            for (sequence, resumed) in passage.resumed_blocks {
                let block = blocks.entry(sequence).or_default();
                *block = std::cmp::max_by_key(resumed, *block, BlockDecoder::consumed);
            }
            files.parts[passage.part].visit(passage.bytes, |place, frame| {
                match frame {
                    Frame::Piece {
                        sequence,
                        offset,
                        bytes,
                    } => {
                        let block = blocks.entry(sequence).or_default();
                        unreadable_bytes +=
                            records.add_piece(block, offset as usize, bytes, passage.need);
                    }
                    // Only the first part that is left needs the definitions of the deleted ones.
                    Frame::Carried(bytes) if passage.part == 0 => {
                        let block = &mut BlockDecoder::default();
                        unreadable_bytes += records.add_piece(block, 0, bytes, Need::Definitions);
                    }
                    Frame::Index(chapter) => blocks.retain(|sequence, _| {
                        let mut open = chapter.open_blocks.iter();
                        open.any(|(open, _)| open == sequence)
                            || files.buffered_blocks.contains(sequence)
                    }),
                    _ => {}
                }
                let length = place.end - place.start;
                (self.progress)(length - share_of_survey(length));
                records.make_room()
            })?;
        }
        Ok(unreadable_bytes)
    }
}
