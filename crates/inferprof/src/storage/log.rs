//! What the writer thread does to a process's log.

use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::Arc;

use super::cap::Cap;
use super::files::Files;
use super::log_file::LogFile;
use super::rotation::Rotation;
use super::tidy::{AT_LEISURE, WHILE_PROGRAM_WAITS, fold_dead_processes, tidy};
use crate::environment::metadata::Facts;
use crate::environment::settings::Settings;
use crate::format::frame::Frame;
use crate::format::index::Indexer;
use crate::format::record::{BlockDecoder, Record};
use crate::format::{LOG_HEADER_BYTES, LaneId, PAUSE_FILE, log_header};
use crate::sys::cells::UnmappedCells;
use crate::sys::warning::warn;

pub struct Log {
    settings: Settings,
    files: Files,
    /// This many bytes are in the file.
    length: u64,
    /// These frames are not written yet.
    pending: Vec<u8>,
    /// Each part of a rotated log begins with these bytes.
    opening: Vec<u8>,
    indexer: Indexer,
    /// It is None if the run has no cap.
    rotation: Option<Rotation>,
    /// It is None unless the process has line counters that are not mapped from their file.
    line_counters: Option<Arc<UnmappedCells>>,
}

impl Log {
    /// Begins a log. This clears up after dead processes at once, since this process may be gone
    /// before its writer gets to that.
    pub fn new(settings: Settings, files: Files, cap: Option<Cap>) -> Self {
        let mut rotation = cap.map(|cap| Rotation::new(&settings, cap));
        if let Some(rotation) = &mut rotation {
            rotation.make_room(&settings, 0, WHILE_PROGRAM_WAITS);
        } else {
            tidy(&settings, WHILE_PROGRAM_WAITS);
        }
        Self {
            settings,
            files,
            length: 0,
            pending: log_header(),
            opening: log_header(),
            indexer: Indexer::new(LOG_HEADER_BYTES as u64, 0),
            rotation,
            line_counters: None,
        }
    }

    pub fn path(&self) -> &Path {
        &self.files.log.path
    }

    pub fn is_on_network(&self) -> bool {
        self.files.is_on_network
    }

    /// Has [`Self::save_line_counters`] save these from now on.
    pub fn keep_line_counters(&mut self, counters: Arc<UnmappedCells>) {
        self.line_counters = Some(counters);
    }

    /// Copies line counters that are in plain memory to their file. A failure ends that, but not
    /// the log.
    pub fn save_line_counters(&mut self) {
        if let Some(counters) = &self.line_counters
            && let Err(error) = counters.save()
        {
            warn(format_args!(
                "cannot write {}: {error}; the rest of this process's line timings are not recorded",
                counters.path().display()
            ));
            self.line_counters = None;
        }
    }

    pub fn written_bytes(&self) -> u64 {
        self.length
    }

    pub fn pending_bytes(&self) -> usize {
        self.pending.len()
    }

    /// Takes note of a record of the next piece, for the index and for what a rotated log repeats.
    #[inline(always)]
    pub fn note(&mut self, lane: LaneId, record: &Record) {
        self.indexer.add(lane, record);
        if let Some(rotation) = &mut self.rotation {
            rotation.definitions.add(record);
        }
    }

    /// Queues a block from its start, although the part before this one holds the same.
    pub fn repeat_block(&mut self, sequence: u64, bytes: &[u8]) {
        let _ =
            BlockDecoder::default().feed(0, bytes, |lane, record| self.indexer.add(lane, record));
        self.add(&Frame::Piece {
            sequence,
            offset: 0,
            bytes,
        });
    }

    /// Queues an entry of the index, if the chapter is long enough.
    pub fn end_full_chapter(&mut self, open_blocks: impl Iterator<Item = (u64, BlockDecoder)>) {
        let end = self.total_bytes();
        if self.indexer.is_full_at(end) {
            let chapter = self.indexer.finish(end, open_blocks.collect());
            self.add(&Frame::Index(Box::new(chapter)));
        }
    }

    /// Queues a frame for the next [`Self::write_out`].
    pub fn add(&mut self, frame: &Frame) {
        match *frame {
            Frame::Clock { ticks, unix_ns } => self.indexer.add_reading(ticks, unix_ns),
            Frame::Metadata(_) => self.indexer.add_definition(),
            _ => {}
        }
        frame.encode(&mut self.pending);
    }

    pub fn add_to_every_part(&mut self, frame: &Frame) {
        self.add(frame);
        frame.encode(&mut self.opening);
    }

    pub fn describe(&mut self, facts: &Facts) {
        let pairs = facts.iter().map(|(key, value)| (*key, value.as_str()));
        self.add_to_every_part(&Frame::Metadata(pairs.collect()));
    }

    pub fn write_out(&mut self) -> io::Result<()> {
        self.files.log.append(&self.pending)?;
        self.length += self.pending.len() as u64;
        self.pending.clear();
        Ok(())
    }

    pub fn is_full(&self) -> bool {
        self.rotation
            .as_ref()
            .is_some_and(|rotation| self.total_bytes() >= rotation.limit)
    }

    fn total_bytes(&self) -> u64 {
        self.length + self.pending.len() as u64
    }

    /// Goes on in a new file of the same name, which can be read without the earlier ones.
    pub fn rotate(&mut self) -> io::Result<()> {
        self.write_out()?;
        let Some(rotation) = &mut self.rotation else {
            return Ok(());
        };
        let path = self.files.log.path.clone();
        let mut opening = self.opening.clone();
        rotation.definitions.encode(&mut opening);
        rotation.replace(&self.settings, &path, &opening)?;
        let file = File::options().append(true).open(&path)?;
        self.files.log = LogFile::new(path, file)?;
        self.length = opening.len() as u64;
        self.indexer = Indexer::new(LOG_HEADER_BYTES as u64, self.indexer.last_lane());
        rotation.make_room(&self.settings, self.length, AT_LEISURE);
        Ok(())
    }

    /// Lets a new part grow to at least twice what it has so far. A part that was filled by what it
    /// repeats would be rotated for ever.
    pub fn keep_room_after_opening(&mut self) {
        let opening_bytes = self.total_bytes();
        if let Some(rotation) = &mut self.rotation {
            rotation.limit = rotation.limit.max(2 * opening_bytes);
        }
    }

    pub fn is_told_to_pause(&self) -> bool {
        self.settings.folder.join(PAUSE_FILE).exists()
    }

    pub fn close(self) {
        self.files.close(&self.settings);
        fold_dead_processes(&self.settings);
    }
}
