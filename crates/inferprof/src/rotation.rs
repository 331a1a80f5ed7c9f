//! Keeps a run under INFERPROF_MAX_SIZE: a full log is renamed, and the run's oldest files are deleted.

use std::collections::VecDeque;
use std::fs;
use std::path::Path;

use crate::format::frame::Frame;
use crate::format::record::{self, Record};
use crate::format::{BUFFER_EXTENSION, LOG_EXTENSION, NEXT_EXTENSION, OLDER_EXTENSION, line_cells};
use crate::settings::{Settings, variable};

const SMALLEST_CAP: f64 = 1e6;
/// Each living process gets this many parts' worth of the cap.
const PARTS: u64 = 8;
/// Every task has a lane. Those of tasks that began long ago lose only their names.
const TASK_LANES_KEPT: usize = 1024;

pub struct Rotation {
    cap: u64,
    /// The length at which the log is full.
    pub limit: u64,
    parts: u64,
    /// The records that later ones depend on.
    definitions: Vec<Vec<u8>>,
    lanes: [VecDeque<Vec<u8>>; 2],
}

fn parse_size(text: &str) -> Option<u64> {
    let text = text.trim().to_ascii_lowercase();
    let (number, unit) = text.split_at(text.find(|c: char| c.is_ascii_alphabetic()).unwrap_or(text.len()));
    let power =
        ["", "k", "m", "g", "t"].iter().position(|prefix| unit.trim_end_matches(['b', 'i']) == *prefix)?;
    let base: f64 = if unit.contains('i') { 1024.0 } else { 1000.0 };
    Some(number.trim().parse::<f64>().ok()? * base.powi(power as i32))
        .filter(|bytes| *bytes >= SMALLEST_CAP)
        .map(|bytes| bytes as u64)
}

impl Rotation {
    pub fn from_environment() -> Option<Self> {
        let text = variable(&["INFERPROF_MAX_SIZE"])?;
        let cap = parse_size(&text);
        if cap.is_none() {
            crate::warn(format_args!(
                "INFERPROF_MAX_SIZE={text} is no size of 1MB or more, such as 500MB; there is no cap"
            ));
        }
        Some(Self { cap: cap?, limit: 0, parts: 0, definitions: Vec::new(), lanes: Default::default() })
    }

    #[inline]
    pub fn add(&mut self, record: &Record) {
        let mut bytes = Vec::new();
        match *record {
            Record::Path { id, parent, name, category } => {
                record::push_path(&mut bytes, id, parent, name, category)
            }
            Record::Metadata { key, value } => record::push_metadata(&mut bytes, key, value),
            Record::Note { offset, length, piece } => {
                record::push_note(&mut bytes, offset as usize, length as usize, piece)
            }
            Record::Lane { id, parent, thread, thread_name, task_name } => {
                record::push_lane(&mut bytes, id, parent, thread, [thread_name, task_name]);
                let kept = &mut self.lanes[usize::from(task_name.is_empty())];
                kept.truncate(TASK_LANES_KEPT);
                return kept.push_front(bytes);
            }
            _ => return,
        }
        self.definitions.push(bytes);
    }

    /// Puts the full log aside for one that begins with `opening`, which must hold [`Self::carry_over`].
    /// Readers find a process by its log, so a kill at any point has to leave a readable one.
    pub fn replace(&mut self, log: &Path, opening: &[u8]) -> std::io::Result<()> {
        self.parts += 1;
        let older = log.with_extension(format!("{:08}.{OLDER_EXTENSION}", self.parts));
        let next = log.with_extension(NEXT_EXTENSION);
        fs::write(&next, opening)?;
        // Some FUSE file systems have no links.
        fs::hard_link(log, &older).or_else(|_| fs::rename(log, &older))?;
        fs::rename(next, log)
    }

    pub fn carry_over(&self, out: &mut Vec<u8>) {
        let all: Vec<_> =
            self.definitions.iter().chain(self.lanes.iter().flatten()).map(Vec::as_slice).collect();
        all.chunks(128).for_each(|records| Frame::Carried(&records.concat()).encode(out));
    }

    /// Deletes the run's oldest finished files until the living logs have room to fill. `length` is our log's.
    pub fn make_room(&mut self, settings: &Settings, length: u64) {
        let living = settings.files(BUFFER_EXTENSION).count().max(1) as u64;
        let part = self.cap / (PARTS * living);
        self.limit = length + part;
        let is_finished = |log: &std::path::PathBuf| !log.with_extension(BUFFER_EXTENSION).exists();
        let finished =
            settings.files(OLDER_EXTENSION).chain(settings.files(LOG_EXTENSION).filter(is_finished));
        let mut finished: Vec<_> = finished
            .filter_map(|path| path.metadata().ok().map(|file| (file.modified().ok(), path, file.len())))
            .collect();
        finished.sort();
        // A log may pass its limit by one write.
        let mut total = finished.iter().map(|file| file.2).sum::<u64>()
            + living * (self.limit + crate::writer::WRITE_BYTES as u64);
        for (_, path, size) in finished {
            if total <= self.cap {
                break;
            }
            total -= size;
            let _ = fs::remove_file(path.with_extension(line_cells::EXTENSION));
            let _ = fs::remove_file(path);
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn sizes_as_people_write_them() {
        let sizes = ["500MB", " 1.5 g", "2MiB", "3000000", "10", "lots"].map(super::parse_size);
        assert_eq!(
            sizes,
            [Some(500_000_000), Some(1_500_000_000), Some(2 << 20), Some(3_000_000), None, None]
        );
    }
}
