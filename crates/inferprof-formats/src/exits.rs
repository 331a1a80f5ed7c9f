//! The files in which `inferprof run` says how its command ended. Each lies beside the logs of its run.

use std::collections::BTreeSet;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use inferprof::format::EXIT_EXTENSION;
use inferprof_profile::{Exit, Run, Warning};
use serde::{Deserialize, Serialize};

use crate::confinement;
use crate::error::Cause;

#[derive(Serialize, Deserialize)]
pub struct ExitFile {
    pub run: String,
    pub label: Option<String>,
    #[serde(flatten)]
    pub exit: Exit,
}

impl ExitFile {
    fn read(path: &Path) -> Result<Self, Cause> {
        let file = BufReader::new(confinement::open(path)?);
        serde_json::from_reader(file).map_err(|error| {
            Cause::Unreadable(format!("it does not say how its run ended: {error}"))
        })
    }

    /// Returns the run of a command that recorded nothing.
    pub(crate) fn into_empty_run(self) -> Run {
        Run {
            id: self.run,
            label: self.label,
            exit: Some(self.exit),
            ..Run::default()
        }
    }
}

pub fn is_exit_file(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| extension == EXIT_EXTENSION)
}

/// Reads all such files in `folders`. A damaged one costs a warning.
pub fn read_all(folders: &BTreeSet<PathBuf>, warnings: &mut Vec<Warning>) -> Vec<ExitFile> {
    let listings = folders
        .iter()
        .flat_map(|folder| confinement::read_dir(folder));
    let entries = listings.flatten().flatten();
    let mut files = Vec::new();
    for path in entries.map(|entry| entry.path()) {
        if !is_exit_file(&path) || !path.is_file() {
            continue;
        }
        match ExitFile::read(&path) {
            Ok(file) => files.push(file),
            Err(cause) => warnings.push(cause.at(&path).as_warning()),
        }
    }
    files
}
