//! Splits a log into its intact frames, with only a little of it in memory at a time.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

use inferprof::format::LOG_HEADER_BYTES;
use inferprof::format::buffer_file::SLOT_BYTES;
use inferprof::format::frame::{FRAME_HEADER_BYTES, Frame, MAX_FRAME_BYTES, payload_len};

use crate::{Cause, confinement, input};

/// This much is read at a time, which stays in the processor's cache.
const READ_BYTES: u64 = 128 << 10;

/// Holds a log, or one of the parts that a size cap has made of it.
pub enum Part {
    /// The length is the one at opening, since a living process appends to the file.
    File {
        file: File,
        length: u64,
    },
    Memory(Vec<u8>),
}

impl Part {
    /// A compressed log is unpacked into a temporary file, since reading goes back and forth.
    pub fn open(path: &Path) -> io::Result<Self> {
        let file = if input::is_compressed(path)? {
            unpack(path)?
        } else {
            confinement::open(path)?
        };
        let length = file.metadata()?.len();
        Ok(Self::File { file, length })
    }

    pub fn of_frames<'a>(frames: impl Iterator<Item = Frame<'a>>) -> Self {
        let mut bytes = vec![0; LOG_HEADER_BYTES];
        for frame in frames {
            frame.encode(&mut bytes);
        }
        Self::Memory(bytes)
    }

    /// Returns the offsets of all its frames.
    pub fn body(&self) -> Range<u64> {
        let length = match self {
            Self::File { length, .. } => *length,
            Self::Memory(bytes) => bytes.len() as u64,
        };
        length.min(LOG_HEADER_BYTES as u64)..length
    }

    /// Appends as much of `range` to `out` as there is, and returns how much that was.
    fn read(&self, range: Range<u64>, out: &mut Vec<u8>) -> io::Result<usize> {
        let before = out.len();
        match self {
            Self::File { file, .. } => {
                out.resize(before + (range.end - range.start) as usize, 0);
                let count = file.read_at(&mut out[before..], range.start)?;
                out.truncate(before + count);
            }
            Self::Memory(bytes) => out.extend(&bytes[range.start as usize..range.end as usize]),
        }
        Ok(out.len() - before)
    }

    /// Returns the length of the frame at `offset`, as its header states it.
    pub fn frame_length_at(&self, offset: u64) -> io::Result<u64> {
        let mut header = Vec::new();
        let end = self.body().end;
        self.read(
            offset.min(end)..end.min(offset.saturating_add(FRAME_HEADER_BYTES as u64)),
            &mut header,
        )?;
        Ok(needed_bytes(&header, MAX_FRAME_BYTES) as u64)
    }

    /// Visits the intact frames in `range`, each with its own offsets.
    ///
    /// It returns how many bytes were skipped before any of them. What follows the last is a cut, and is not counted.
    pub fn visit(
        &self,
        mut range: Range<u64>,
        mut visit: impl FnMut(Range<u64>, Frame) -> Result<(), Cause>,
    ) -> Result<usize, Cause> {
        range.end = range.end.min(self.body().end);
        let mut buffer = Vec::new();
        let mut position = 0;
        let mut skipped = 0;
        let mut damaged_bytes = 0;
        loop {
            // The search for the next frame checks only ordinary lengths, which keeps it quick.
            let longest = if skipped == 0 {
                MAX_FRAME_BYTES
            } else {
                SLOT_BYTES
            };
            let ahead = &buffer[position..];
            if ahead.len() < needed_bytes(ahead, longest) && range.start < range.end {
                buffer.drain(..std::mem::take(&mut position));
                let count = self.read(
                    range.start..range.end.min(range.start + READ_BYTES),
                    &mut buffer,
                )?;
                range.start += count as u64;
                if count == 0 {
                    range.end = range.start;
                }
            } else if ahead.is_empty() {
                return Ok(damaged_bytes);
            } else if let Some((frame, length)) = first_frame(ahead, longest) {
                let offset = range.start - ahead.len() as u64;
                visit(offset..offset + length as u64, frame)?;
                damaged_bytes += std::mem::take(&mut skipped);
                position += length;
            } else {
                skipped += 1;
                position += 1;
            }
        }
    }
}

/// A compressed stream that breaks off gives what came before the break.
fn unpack(path: &Path) -> io::Result<File> {
    let mut file = tempfile::tempfile()?;
    match io::copy(input::open(path, &|_| ())?.by_ref(), &mut file) {
        Err(error) if error.raw_os_error().is_some() => Err(error),
        _ => Ok(file),
    }
}

fn stated_length(bytes: &[u8], longest: usize) -> Option<usize> {
    payload_len(bytes.first_chunk()?).filter(|&length| length <= longest)
}

/// Returns how many bytes it takes to tell whether `bytes` start with a frame.
fn needed_bytes(bytes: &[u8], longest: usize) -> usize {
    FRAME_HEADER_BYTES + stated_length(bytes, longest).unwrap_or(0)
}

/// Returns the intact frame that `bytes` start with, and its length.
fn first_frame(bytes: &[u8], longest: usize) -> Option<(Frame<'_>, usize)> {
    let length = FRAME_HEADER_BYTES + stated_length(bytes, longest)?;
    let (header, payload) = bytes.get(..length)?.split_first_chunk()?;
    Some((Frame::decode(header, payload).ok()?, length))
}
