//! Which files of a folder are runs. Files of other kinds, such as reports, may lie beside them.

use std::path::{Path, PathBuf};

use inferprof::format::{NEXT_EXTENSION, OLDER_EXTENSION};
use inferprof_profile::{Run, Time, Warning};

use crate::error::{Cause, ReadError};
use crate::exits::is_exit_file;
use crate::identify::{IdentifiedFile, identify};
use crate::stored_run::size_on_disk;
use crate::{confinement, nsys, recording};

/// Reactor's table of this name pools those beside it.
const POOLED_TABLE: &str = "profiling_aggregate_sections.csv";
/// The first of each pair of endings is read. XLA cuts its Chrome trace off after a million events.
const TWO_FORMS: [(&str, &str); 2] = [
    (".xplane.pb", ".trace.json"),
    ("_results.db", "_results.json"),
];
const BASELINE_PREFIX: &[u8] = b"baseline_";

/// Returns at least one file. A folder that has none stands for the latest baseline in it.
pub fn list_folder(
    folder: &Path,
    warnings: &mut Vec<Warning>,
) -> Result<Vec<IdentifiedFile>, ReadError> {
    let paths = sorted_paths(folder)?;
    let mut found = Vec::new();
    let mut unreadable = Vec::new();
    for path in &paths {
        match identify(path) {
            Ok(file) if file.identity.is_certain => found.push(file),
            Err(cause) if is_worth_reporting(path, &cause) => unreadable.push(cause.at(path)),
            _ => {}
        }
    }
    keep_originals(&mut found);
    if !found.is_empty() {
        // Profilers save other views of a run beside the one that we read.
        unreadable.retain(|error| !matches!(error.cause, Cause::OtherFormat { .. }));
        warnings.extend(unreadable.iter().map(ReadError::as_warning));
        return Ok(found);
    }
    if let Some(baseline) = latest_baseline(&paths) {
        return list_folder(baseline, warnings);
    }
    let first_error = unreadable.into_iter().next();
    let cause = if paths.iter().any(|path| is_exit_file(path)) {
        Cause::OnlyFailedRuns
    } else {
        Cause::NothingInFolder
    };
    Err(first_error.unwrap_or(cause.at(folder)))
}

/// A file in a format that we read.
pub struct ReadableFile {
    pub path: PathBuf,
    pub run: Run,
    /// The run began at this time, or else the file was written at it.
    pub time: Option<Time>,
    pub bytes: u64,
}

/// Returns each file of `folder` that can be named as an input, and also those that the folder itself does not stand
/// for, such as an export beside its source. Only the start of each file is read.
pub fn readable_files(folder: &Path) -> Result<Vec<ReadableFile>, ReadError> {
    let paths = sorted_paths(folder)?;
    let identified = paths.iter().filter_map(|path| identify(path).ok());
    let certain = identified.filter(|file| file.identity.is_certain);
    let describe = |file: IdentifiedFile| ReadableFile {
        bytes: size_on_disk(&file.path),
        path: file.path,
        run: file.identity.run,
        time: file.identity.time,
    };
    Ok(certain.map(describe).collect())
}

fn sorted_paths(folder: &Path) -> Result<Vec<PathBuf>, ReadError> {
    let entries = confinement::read_dir(folder).map_err(|error| Cause::from(error).at(folder))?;
    let mut paths: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths.retain(|path| !is_read_through_another(path));
    Ok(paths)
}

/// Nsight's report is read through its export, and the parts of a rotated log through the log.
fn is_read_through_another(path: &Path) -> bool {
    let is_exported = nsys::is_named_like_report(path) && path.with_extension("sqlite").exists();
    let extension = path.extension().unwrap_or_default();
    is_exported || extension == OLDER_EXTENSION || extension == NEXT_EXTENSION
}

fn is_worth_reporting(path: &Path, cause: &Cause) -> bool {
    let should_be_log = recording::is_named_like_log(path);
    match cause {
        Cause::Foreign | Cause::Empty | Cause::NotAFile => should_be_log,
        // Unless it is a broken link, the size cap of a run that goes on has deleted it since the folder was listed.
        Cause::NotFound => should_be_log && path.is_symlink(),
        _ => true,
    }
}

/// An export or a table that was saved beside its source is no new run.
fn keep_originals(files: &mut Vec<IdentifiedFile>) {
    let highest = files.iter().map(|file| file.reader.standing).max();
    files.retain(|file| Some(file.reader.standing) == highest);
    keep_one_form(files);
    let is_pooled = |file: &IdentifiedFile| file.identity.run.id.starts_with(POOLED_TABLE);
    if files.iter().any(is_pooled) {
        files.retain(is_pooled);
    }
}

/// XLA and rocprofv3 can save one run in two forms, under names that differ only in their endings.
fn keep_one_form(files: &mut Vec<IdentifiedFile>) {
    let with_ending = |ending: &str| -> Vec<String> {
        let names = files
            .iter()
            .map(|file| file.identity.run.id.trim_end_matches(".gz"));
        names
            .filter_map(|name| name.strip_suffix(ending))
            .map(str::to_owned)
            .collect()
    };
    let mut others = Vec::new();
    for (kept, other) in TWO_FORMS {
        others.extend(with_ending(kept).into_iter().map(|stem| stem + other));
    }
    files.retain(|file| {
        !others
            .iter()
            .any(|name| name == file.identity.run.id.trim_end_matches(".gz"))
    });
}

fn latest_baseline(sorted_paths: &[PathBuf]) -> Option<&PathBuf> {
    sorted_paths.iter().rfind(|path| {
        let name = path.file_name().unwrap_or_default();
        name.as_encoded_bytes().starts_with(BASELINE_PREFIX) && path.is_dir()
    })
}
