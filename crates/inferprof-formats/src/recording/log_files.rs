//! The files that together hold the log of one process.

use std::path::{Path, PathBuf};

use inferprof::format::BUFFER_EXTENSION;
use inferprof::format::buffer_file::Snapshot;
use inferprof::format::frame::Frame;
use rustc_hash::FxHashSet;

use super::frames::Part;
use crate::{Cause, confinement};

pub struct LogFiles {
    /// The older parts come first, then the log itself, and then what is still in the buffers of the process.
    pub parts: Vec<Part>,
    /// The log itself is the part with this index.
    pub latest: usize,
    /// The log lacks nothing that was written before its buffers were read.
    pub buffers_follow_on: bool,
    /// The buffers repeat the blocks with these sequence numbers from their start.
    pub buffered_blocks: FxHashSet<u64>,
}

impl LogFiles {
    pub fn open(log: &Path, older_parts: &[PathBuf]) -> Result<Self, Cause> {
        // Reading the buffers before the log is what makes it safe to read a process that still runs.
        let buffer_file = confinement::open(&log.with_extension(BUFFER_EXTENSION));
        let buffers = buffer_file.and_then(|file| Snapshot::read(&file)).ok();
        let latest = Part::open(log)?;
        let length = latest.body().end;

        let mut parts: Vec<_> = older_parts
            .iter()
            .flat_map(|path| Part::open(path))
            .collect();
        let latest_index = parts.len();
        parts.push(latest);
        parts.extend(
            buffers
                .iter()
                .map(|buffers| Part::of_frames(buffers.frames())),
        );
        let buffered = buffers.iter().flat_map(Snapshot::frames);
        let sequences = buffered.filter_map(|frame| match frame {
            Frame::Piece { sequence, .. } => Some(sequence),
            _ => None,
        });
        Ok(Self {
            parts,
            latest: latest_index,
            buffered_blocks: sequences.collect(),
            buffers_follow_on: buffers.is_some_and(|buffers| buffers.log_length <= length),
        })
    }
}
