//! The paths that a question is about, and which of their runs.

use std::fmt;
use std::path::PathBuf;

use inferprof_formats::{Catalog, StoredRun};
use inferprof_profile::Run;

use crate::{Error, Observer};

/// An error lists this many runs to choose from, which still fit in a few lines of a terminal.
const RUNS_LISTED: usize = 10;
const LATEST: &str = "latest";

#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// These are files or folders, in any format that inferprof reads.
    pub paths: Vec<PathBuf>,
    /// This is a run's id, the start of one, or `latest`.
    pub run: Option<String>,
    pub label: Option<String>,
}

impl Selection {
    /// Selects every run in `path`.
    pub fn all_in(path: impl Into<PathBuf>) -> Self {
        Self {
            paths: vec![path.into()],
            ..Self::default()
        }
    }

    /// Finds the selected runs without reading them. There is at least one, and the oldest comes first.
    pub fn select(&self, observer: &dyn Observer) -> Result<Catalog, Error> {
        let mut catalog = Catalog::discover(&self.paths)?;
        observer.found(&self.paths, &catalog);
        let runs = &mut catalog.runs;
        if runs.is_empty() {
            return Err(Error::NoRun);
        }
        let latest = describe_latest(runs);
        if let Some(label) = &self.label {
            let has_label = |run: &Run| run.label.as_ref() == Some(label);
            runs.retain(|stored| has_label(&stored.run));
            catalog.failed_at_start.retain(has_label);
            if runs.is_empty() {
                let label = label.clone();
                return Err(Error::UnknownLabel { label, latest });
            }
        }
        let Some(wanted) = self.run.as_deref() else {
            return Ok(catalog);
        };
        catalog.failed_at_start.clear();
        // A whole id wins, even if it is also the start of another id, or the word "latest".
        if runs.iter().any(|stored| stored.run.id == wanted) {
            runs.retain(|stored| stored.run.id == wanted);
        } else if wanted == LATEST {
            runs.drain(..runs.len() - 1);
        } else {
            runs.retain(|stored| stored.run.id.starts_with(wanted));
            if runs.len() != 1 {
                return Err(Error::RunNotUnique {
                    prefix: wanted.to_owned(),
                    matches: runs.len(),
                    latest,
                });
            }
        }
        Ok(catalog)
    }
}

impl fmt::Display for Selection {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let paths: Vec<_> = self.paths.iter().map(|it| it.to_string_lossy()).collect();
        write!(out, "{}", paths.join(", "))?;
        if let Some(label) = &self.label {
            write!(out, ", label {label}")?;
        }
        if let Some(run) = &self.run {
            write!(out, ", run {run}")?;
        }
        Ok(())
    }
}

fn describe_latest(runs: &[StoredRun]) -> Vec<String> {
    let latest = runs.iter().rev().take(RUNS_LISTED);
    latest.map(|stored| stored.run.to_string()).collect()
}
