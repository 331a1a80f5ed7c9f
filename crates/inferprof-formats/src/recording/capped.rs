//! What a size cap leaves beside the logs: their older parts, and the ledger of what it deleted.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use inferprof::format::OLDER_EXTENSION;
use inferprof::format::ledger::{self, Deleted, Header};
use inferprof_profile::{SizeCapLoss, Time, Warning};

use crate::confinement;

/// Lists each folder once, since a run may have many thousands of logs.
#[derive(Default)]
pub struct OlderParts {
    listed: BTreeSet<PathBuf>,
    /// The key is the log's path without its extension.
    parts: HashMap<PathBuf, Vec<PathBuf>>,
}

impl OlderParts {
    /// Returns the earlier parts of a rotated log, the oldest first.
    pub fn of(&mut self, log: &Path) -> &[PathBuf] {
        let folder = log
            .parent()
            .filter(|folder| *folder != Path::new(""))
            .unwrap_or(Path::new("."));
        let stem = folder.join(log.file_stem().unwrap_or_default());
        // A process that still runs may have rotated its log since the folder was listed.
        let is_living = log
            .with_extension(inferprof::format::BUFFER_EXTENSION)
            .exists();
        if self.listed.insert(folder.to_owned()) || is_living {
            self.list(folder);
        }
        self.parts.get(&stem).map_or(&[], Vec::as_slice)
    }

    fn list(&mut self, folder: &Path) {
        self.parts.retain(|stem, _| stem.parent() != Some(folder));
        let files = confinement::read_dir(folder)
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path());
        let parts: BTreeSet<_> = files
            .filter(|file| file.extension() == Some(OLDER_EXTENSION.as_ref()))
            .collect();
        for part in parts {
            self.parts
                .entry(part.with_extension("").with_extension(""))
                .or_default()
                .push(part);
        }
    }
}

fn ledger_beside(log: &Path) -> PathBuf {
    log.with_file_name(log.file_prefix().unwrap_or_default())
        .with_extension(ledger::EXTENSION)
}

/// Returns a warning for each folder in which the cap has deleted something of the run that has these logs.
pub fn deletion_warnings(logs: &[&Path]) -> Vec<Warning> {
    let ledgers: BTreeSet<_> = logs.iter().map(|log| ledger_beside(log)).collect();
    ledgers
        .iter()
        .filter_map(|ledger| deletion_warning(ledger))
        .collect()
}

/// Says what the size cap has deleted, if anything, of the run that `file` belongs to.
pub fn deletion_warning(file: &Path) -> Option<Warning> {
    let header = Header::read(&confinement::open(&ledger_beside(file)).ok()?).ok()?;
    let Deleted {
        bytes,
        whole_logs,
        until_unix_ns,
    } = header.deleted;
    if bytes == 0 {
        return None;
    }
    Some(Warning::DeletedBySizeCap(SizeCapLoss {
        bytes,
        whole_logs,
        until: Time(until_unix_ns as i64),
    }))
}
