//! Notices edits of what the tests and the benchmark use outside the worktrees, where no diff would show them.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

/// A larger file, such as a model's weights, is known by its size and its time.
const LARGEST_READ: u64 = 4 << 20;

#[derive(Default, Serialize, Deserialize)]
pub struct Fingerprints(BTreeMap<String, String>);

impl Fingerprints {
    /// A file that was written `since` the loop began is an output of the commands, and is left out.
    pub fn of(files: impl IntoIterator<Item = PathBuf>, since: SystemTime) -> Self {
        let is_input = |file: &PathBuf| {
            let modified = file.metadata().and_then(|found| found.modified());
            modified.is_ok_and(|modified| modified < since)
        };
        let entry = |file: PathBuf| Some((file.to_str()?.to_owned(), fingerprint(&file)?));
        Self(
            files
                .into_iter()
                .filter(is_input)
                .filter_map(entry)
                .collect(),
        )
    }

    pub fn changed(&self) -> impl Iterator<Item = &String> {
        let differs = |(file, known): &(&String, &String)| {
            fingerprint(Path::new(file)).as_ref() != Some(known)
        };
        self.0.iter().filter(differs).map(|(file, _)| file)
    }
}

fn fingerprint(file: &Path) -> Option<String> {
    let found = file.metadata().ok().filter(fs::Metadata::is_file)?;
    Some(if found.len() > LARGEST_READ {
        format!("{} {:?}", found.len(), found.modified().ok()?)
    } else {
        format!(
            "{} {:08x}",
            found.len(),
            crc32fast::hash(&fs::read(file).ok()?)
        )
    })
}
