//! Starting a run of a command's, and reading it back afterwards.

use std::path::{Path, PathBuf};

use inferprof::format::{EXIT_EXTENSION, LOG_EXTENSION};
use inferprof::internal::{Settings, random_run};
use inferprof_formats::{Catalog, ExitFile};
use inferprof_profile::{Exit, Profile};

use crate::{Error, files};

/// Returns the settings of a new run in `folder`, whatever our own environment says.
pub fn new_run(folder: &Path, label: &str) -> Settings {
    Settings {
        folder: folder.to_owned(),
        run: random_run(),
        label: Some(label.into()),
    }
}

/// Says beside the logs how the command ended. A run on several machines has such a file from each.
pub fn save_exit(settings: &Settings, exit: Exit) -> Result<(), Error> {
    let file = ExitFile {
        run: settings.run.clone(),
        label: settings.label.clone(),
        exit,
    };
    let path = settings.shared_file(&format!("{}.{EXIT_EXTENSION}", random_run()));
    files::save(&path, |out| Ok(serde_json::to_writer(out, &file)?))
}

pub fn logs(settings: &Settings) -> Vec<PathBuf> {
    settings.files(LOG_EXTENSION).collect()
}

/// Reads the run in `logs`, or returns None if nothing was recorded.
pub fn load_logs(logs: &[PathBuf]) -> Result<Option<Profile>, Error> {
    match Catalog::discover(logs)?.runs.last() {
        Some(stored) => Ok(Some(stored.load()?)),
        None => Ok(None),
    }
}

/// Reads the run that `settings` name, or returns None if nothing was recorded.
pub fn load_run(settings: &Settings) -> Result<Option<Profile>, Error> {
    load_logs(&logs(settings))
}
