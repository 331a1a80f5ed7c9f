//! The file that a benchmark writes its result into. One that is left from an earlier run must never count again.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use inferprof_formats::{BenchmarkResult, read_benchmark_results};

pub struct ResultFile {
    path: PathBuf,
    modified_before: Option<SystemTime>,
    text_before: Vec<u8>,
    results_before: usize,
}

impl ResultFile {
    pub fn before_run(path: PathBuf, also: Option<&str>) -> Self {
        Self {
            modified_before: modified(&path),
            text_before: fs::read(&path).unwrap_or_default(),
            results_before: read_benchmark_results(&path, also).map_or(0, |results| results.len()),
            path,
        }
    }

    /// Returns the figures of the last result, with the work of all that the run has written, or says what is wrong.
    /// `also` is a key to read besides the usual.
    pub fn read(&self, also: Option<&str>) -> Result<BenchmarkResult, String> {
        let not_written = || format!("it did not write {}", self.path.display());
        if modified(&self.path) == self.modified_before {
            return Err(not_written());
        }
        let results = read_benchmark_results(&self.path, also);
        let mut results = results.map_err(|error| error.to_string())?;
        let mut last = results.pop().ok_or_else(not_written)?;
        let text = fs::read(&self.path).unwrap_or_default();
        let was_appended =
            text.len() > self.text_before.len() && text.starts_with(&self.text_before);
        let of_earlier_runs = if was_appended { self.results_before } else { 0 };
        for result in results.iter().skip(of_earlier_runs) {
            last.add_work_of(result);
        }
        Ok(last)
    }
}

fn modified(file: &Path) -> Option<SystemTime> {
    file.metadata().ok()?.modified().ok()
}
