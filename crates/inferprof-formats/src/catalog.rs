//! Which runs some paths hold, found without reading them.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

use inferprof_profile::{Format, Run, Warning};

use crate::error::ReadError;
use crate::exits;
use crate::folder::list_folder;
use crate::identify::{IdentifiedFile, identify};
use crate::place::{Place, Worker};
use crate::reader::{Ranks, StoredFile};
use crate::stored_run::{StoredRun, size_on_disk};

const DECODING_STAGE: &str = "DECODE";
/// SGLang joins the traces of one profile in a file with this name, followed by the id of the profile.
const MERGED_PREFIX: &str = "merged-";

#[derive(Debug, Default)]
pub struct Catalog {
    /// The oldest run comes first.
    pub runs: Vec<StoredRun>,
    /// These runs failed before they had recorded anything.
    pub failed_at_start: Vec<Run>,
    pub warnings: Vec<Warning>,
}

impl Catalog {
    pub fn discover(paths: &[PathBuf]) -> Result<Self, ReadError> {
        let mut catalog = Self::default();
        let mut files = identify_all(paths, &mut catalog.warnings)?;
        drop_repeated_paths(&mut files);
        sort_and_drop_copies(&mut files);
        drop_files_made_from_recordings(&mut files);
        drop_merged_copies(&mut files);

        let is_trace = |file: &&IdentifiedFile| matches!(file.reader.ranks, Ranks::AmongTraces(_));
        let has_several_traces = files.iter().filter(is_trace).count() > 1;
        for file in files {
            let place = match file.reader.ranks {
                Ranks::InName => Place::of(&file.path, None),
                Ranks::AmongTraces(stated_rank) if has_several_traces => {
                    Place::of(&file.path, stated_rank(&file.path))
                }
                Ranks::AmongTraces(_) | Ranks::None => Place::default(),
            };
            catalog.add(file, place);
        }
        for stored in &mut catalog.runs {
            stored.number_workers();
            stored.find_kernel_trace();
        }
        // A log that was cut before its start time has no time, and must not pass for the latest run.
        catalog.runs.sort_by_key(|stored| stored.time);
        catalog.put_decoding_last();
        catalog.add_exits(paths.iter().all(|path| path.is_dir()));
        Ok(catalog)
    }

    /// Tells each recording how its command ended. Of several launchers of one run, one that failed counts.
    fn add_exits(&mut self, takes_whole_folders: bool) {
        let recordings = self.runs.iter().filter(|stored| stored.is_recording());
        let logs = recordings.filter_map(|stored| std::path::absolute(&stored.files[0].path).ok());
        let folders = logs.filter_map(|log| Some(log.parent()?.to_owned()));
        for file in exits::read_all(&folders.collect(), &mut self.warnings) {
            let mut runs = self.runs.iter_mut().map(|stored| &mut stored.run);
            match runs.find(|run| run.id == file.run) {
                Some(run) if run.failure().is_none() => run.exit = Some(file.exit),
                None if takes_whole_folders && file.exit.has_failed() => {
                    self.failed_at_start.push(file.into_empty_run());
                }
                _ => {}
            }
        }
    }

    /// Adds a file to the run that it belongs to, or as a new run.
    fn add(&mut self, identified: IdentifiedFile, place: Place) {
        let run = identified.identity.run;
        let file = StoredFile {
            path: identified.path,
            worker: Worker::default(),
        };
        match self
            .runs
            .iter_mut()
            .find(|stored| stored.takes(&run, &place))
        {
            Some(stored) => {
                stored.files.push(file);
                stored.places.push(place);
            }
            None => self.runs.push(StoredRun {
                options: Default::default(),
                run,
                files: vec![file],
                places: vec![place],
                kernel_trace: None,
                reader: identified.reader,
                time: identified.identity.time,
            }),
        }
    }

    /// The decoding stage of a profile was recorded last, whatever the times of its files say after a copy.
    fn put_decoding_last(&mut self) {
        let Some((id, _)) = self.runs.last().and_then(StoredRun::stage) else {
            return;
        };
        let is_decoding = |stored: &StoredRun| stored.stage() == Some((id, DECODING_STAGE));
        if let Some(index) = self.runs.iter().rposition(is_decoding) {
            self.runs[index..].rotate_left(1);
        }
    }
}

fn identify_all(
    paths: &[PathBuf],
    warnings: &mut Vec<Warning>,
) -> Result<Vec<IdentifiedFile>, ReadError> {
    // A pattern such as profiling/* also matches our exit files and Reactor's meta files, which are no runs.
    let is_companion =
        |path: &Path| exits::is_exit_file(path) || path.to_string_lossy().ends_with("_meta.json");
    let has_others = paths.iter().any(|path| !is_companion(path));
    let mut files = Vec::new();
    for path in paths {
        if has_others && is_companion(path) {
            continue;
        }
        if path.is_dir() {
            files.extend(list_folder(path, warnings)?);
        } else {
            files.push(identify(path).map_err(|cause| cause.at(path))?);
        }
    }
    Ok(files)
}

/// A file that is named twice, or also through its folder, counts once.
fn drop_repeated_paths(files: &mut Vec<IdentifiedFile>) {
    let mut seen = HashSet::new();
    files.retain(|file| {
        let path = file.path.canonicalize();
        seen.insert(path.unwrap_or_else(|_| file.path.clone()))
    });
}

/// Puts the earliest file first. Of the copies of one process's log, the longest counts.
fn sort_and_drop_copies(files: &mut Vec<IdentifiedFile>) {
    files.sort_by_cached_key(|file| {
        let time = file.identity.time;
        (time.is_none(), time, Reverse(size_on_disk(&file.path)))
    });
    let is_same = |a: &Run, b: &Run| a.started.is_some() && a.started == b.started && a.id == b.id;
    files.dedup_by(|a, b| is_same(&a.identity.run, &b.identity.run));
}

fn drop_files_made_from_recordings(files: &mut Vec<IdentifiedFile>) {
    let runs = files.iter().map(|file| &file.identity.run);
    let recordings = runs.filter(|run| run.format == Format::Recording);
    let ids: HashSet<_> = recordings.map(|run| run.id.clone()).collect();
    files.retain(|file| {
        let source = file.identity.made_from.as_ref();
        source.is_none_or(|id| !ids.contains(id))
    });
}

/// A merged trace says nothing new where the workers' own files lie beside it.
fn drop_merged_copies(files: &mut Vec<IdentifiedFile>) {
    let names: Vec<_> = files
        .iter()
        .map(|file| file.identity.run.id.clone())
        .collect();
    files.retain(|file| {
        let merged = file.identity.run.id.strip_prefix(MERGED_PREFIX);
        let Some((id, _)) = merged.and_then(|rest| rest.split_once(".trace.")) else {
            return true;
        };
        !names.iter().any(|name| name.contains(&format!("{id}-TP-")))
    });
}
