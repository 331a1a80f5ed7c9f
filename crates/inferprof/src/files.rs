//! The two files of a recording process: making them, and folding one into the other after a kill.

use std::fs::{self, File};
use std::io::{self, Write};
use std::sync::Arc;

use crate::format::buffer_file::{Snapshot, check_magic};
use crate::format::{BUFFER_EXTENSION, LOG_EXTENSION};
use crate::log_file::LogFile;
use crate::settings::Settings;
use crate::sys::slots::{Drain, Pool};

pub struct Files {
    pub log: LogFile,
    has_buffer_file: bool,
}

impl Files {
    pub fn create(settings: &Settings) -> io::Result<(Self, Arc<Pool>, Drain)> {
        fs::create_dir_all(&settings.folder).map_err(|error| match error.kind() {
            io::ErrorKind::AlreadyExists => io::Error::other("it is a file, not a folder"),
            _ => error,
        })?;
        let log = create_log(settings)?;
        let buffer_path = log.path.with_extension(BUFFER_EXTENSION);
        let mapped = File::create_new(&buffer_path).and_then(|file| {
            // The mapping keeps the lock, which tells others that this process lives. Where locks do not
            // work, nobody else can take one either.
            let _ = file.lock();
            Pool::map(Some(&file))
        });
        let has_buffer_file = mapped.is_ok();
        // Some network and FUSE file systems cannot map files. Only a kill then loses the last flush.
        let (pool, drain) = mapped.or_else(|_| {
            let _ = fs::remove_file(&buffer_path);
            Pool::map(None)
        })?;
        Ok((Self { log, has_buffer_file }, pool, drain))
    }

    /// The log is complete, or will get no further.
    pub fn close(self) {
        if self.has_buffer_file {
            let _ = fs::remove_file(self.log.path.with_extension(BUFFER_EXTENSION));
        }
        if self.log.path.metadata().is_ok_and(|log| log.len() == 0) {
            let _ = fs::remove_file(&self.log.path);
        }
    }
}

/// Process ids repeat across containers and hosts, so the name is claimed, never assumed to be free.
fn create_log(settings: &Settings) -> io::Result<LogFile> {
    let (prefix, pid) = (settings.file_prefix(), std::process::id());
    let mut attempt = 0u64;
    loop {
        let path = settings.folder.join(format!("{prefix}{pid}.{attempt}.{LOG_EXTENSION}"));
        match File::options().append(true).create_new(true).open(&path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => attempt += 1,
            opened => return LogFile::new(path, opened?),
        }
    }
}

/// Completes the logs of this run's dead processes from their buffer files, and frees those 8 MiB each.
/// Readers get the same data either way, so a failure here costs only disk space.
pub fn fold_dead_processes(settings: &Settings) {
    for buffer_path in settings.files(BUFFER_EXTENSION) {
        let _ = (|| {
            let buffers = File::options().read(true).write(true).open(&buffer_path)?;
            // A process takes its lock before it writes the magic, so one that is just starting is passed over.
            check_magic(&buffers)?;
            buffers.try_lock()?;
            let snapshot = Snapshot::read(&buffers)?;
            let mut log = File::options().append(true).open(buffer_path.with_extension(LOG_EXTENSION))?;
            if snapshot.log_length == 0
                || log.metadata()?.len() < snapshot.log_length
                || !buffer_path.exists()
            {
                return Ok(());
            }
            let mut frames = Vec::new();
            snapshot.frames().for_each(|frame| frame.encode(&mut frames));
            // Anything past this length is a flush that the kill interrupted; its blocks are still held.
            log.set_len(snapshot.log_length)?;
            log.write_all(&frames)?;
            fs::remove_file(&buffer_path)
        })();
    }
}
