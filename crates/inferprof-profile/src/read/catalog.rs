//! Which runs some paths hold, found from the start of each file alone.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::{Cause, ReadError, input, recording};
use crate::{Format, Profile, Run};

const HEAD_BYTES: u64 = 128 << 10;

/// A run that has not been read yet.
#[derive(Debug)]
pub struct StoredRun {
    /// Without metadata.
    pub run: Run,
    /// The earliest process first.
    pub files: Vec<PathBuf>,
}

impl StoredRun {
    pub fn load(&self) -> Result<Profile, ReadError> {
        let mut profile = Profile { run: self.run.clone(), ..Profile::default() };
        match self.run.format {
            Format::Recording => recording::read(&self.files, &mut profile)?,
        }
        Ok(profile)
    }
}

#[derive(Debug, Default)]
pub struct Catalog {
    /// Oldest first.
    pub runs: Vec<StoredRun>,
    pub warnings: Vec<String>,
}

impl Catalog {
    pub fn discover(paths: &[PathBuf]) -> Result<Self, ReadError> {
        let (mut catalog, mut found) = (Self::default(), Vec::new());
        for path in paths {
            let listed = match path.is_dir() {
                true => catalog.list_folder(path),
                false => identify(path).map(|run| vec![(run, path.clone())]).map_err(|cause| cause.at(path)),
            };
            found.extend(listed?);
        }
        // A file that is named twice, or also through its folder, counts once.
        let mut seen = HashSet::new();
        found.retain(|(_, path)| seen.insert(path.canonicalize().unwrap_or_else(|_| path.clone())));
        // So does a copy of a process's log: the longest one.
        let size = |path: &Path| Reverse(path.metadata().map_or(0, |file| file.len()));
        found.sort_by_cached_key(|(run, path)| (run.started.is_none(), run.started, size(path)));
        found.dedup_by(|(a, _), (b, _)| a.started.is_some() && (a.started, &a.id) == (b.started, &b.id));
        for (run, path) in found {
            match catalog.runs.iter_mut().rfind(|stored| stored.run.id == run.id) {
                Some(stored) => stored.files.push(path),
                None => catalog.runs.push(StoredRun { run, files: vec![path] }),
            }
        }
        // A file cut before its start time must not pass for the latest run.
        catalog.runs.sort_by_key(|stored| stored.run.started);
        Ok(catalog)
    }

    /// Files of other kinds, such as reports, may lie beside the profiles.
    fn list_folder(&mut self, folder: &Path) -> Result<Vec<(Run, PathBuf)>, ReadError> {
        let entries = fs::read_dir(folder).map_err(|error| Cause::from(error).at(folder))?;
        let mut paths: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
        paths.sort();
        let (mut found, mut unreadable) = (Vec::new(), Vec::new());
        for path in paths {
            match identify(&path) {
                Ok(run) => found.push((run, path)),
                Err(Cause::Foreign | Cause::Empty | Cause::NotAFile | Cause::NotFound)
                    if !recording::is_named_like_log(&path) => {}
                Err(cause) => unreadable.push(cause.at(&path)),
            }
        }
        if found.is_empty() {
            return Err(unreadable.into_iter().next().unwrap_or(Cause::NothingInFolder.at(folder)));
        }
        self.warnings.extend(unreadable.iter().map(|error| format!("skipped {error}")));
        Ok(found)
    }
}

fn identify(path: &Path) -> Result<Run, Cause> {
    if !fs::metadata(path)?.is_file() {
        return Err(Cause::NotAFile);
    }
    let head = input::read_up_to(path, HEAD_BYTES)?;
    if head.is_empty() {
        return Err(Cause::Empty);
    }
    recording::identify(path, &head)
}
