//! What the writer thread does to a process's log.

use std::io;

use crate::files::{Files, fold_dead_processes};
use crate::format::frame::Frame;
use crate::format::{PAUSE_FILE, log_header};
use crate::log_file::LogFile;
use crate::metadata::Facts;
use crate::rotation::Rotation;
use crate::settings::Settings;

pub struct Log {
    settings: Settings,
    files: Files,
    pub length: u64,
    /// Frames that are not written yet.
    pub pending: Vec<u8>,
    /// What each part of a rotated log begins with.
    opening: Vec<u8>,
    pub rotation: Option<Rotation>,
}

impl Log {
    pub fn new(settings: Settings, files: Files, mut rotation: Option<Rotation>) -> Self {
        rotation.iter_mut().for_each(|rotation| rotation.make_room(&settings, 0));
        Self { settings, files, length: 0, pending: log_header(), opening: log_header(), rotation }
    }

    pub fn path(&self) -> &std::path::Path {
        &self.files.log.path
    }

    pub fn add_to_every_part(&mut self, frame: &Frame) {
        frame.encode(&mut self.pending);
        frame.encode(&mut self.opening);
    }

    pub fn describe(&mut self, facts: &Facts) {
        self.add_to_every_part(&Frame::Metadata(
            facts.iter().map(|(key, value)| (*key, value.as_str())).collect(),
        ));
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
            .is_some_and(|rotation| self.length + self.pending.len() as u64 >= rotation.limit)
    }

    /// Goes on in a new file of the same name, which can be read without the earlier ones.
    pub fn rotate(&mut self) -> io::Result<()> {
        self.write_out()?;
        let (Some(rotation), path) = (&mut self.rotation, self.files.log.path.clone()) else { return Ok(()) };
        let mut opening = self.opening.clone();
        rotation.carry_over(&mut opening);
        rotation.replace(&path, &opening)?;
        self.files.log = LogFile::new(path.clone(), std::fs::File::options().append(true).open(path)?)?;
        self.length = opening.len() as u64;
        rotation.make_room(&self.settings, self.length);
        Ok(())
    }

    pub fn is_told_to_pause(&self) -> bool {
        self.settings.folder.join(PAUSE_FILE).exists()
    }

    pub fn fold_others(&self) {
        fold_dead_processes(&self.settings);
    }

    pub fn close(self) {
        self.files.close();
        fold_dead_processes(&self.settings);
    }
}
