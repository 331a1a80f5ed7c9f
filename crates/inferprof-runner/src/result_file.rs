//! The file that a benchmark writes its result into. One that is left from an earlier run must never count again.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use inferprof_formats::{BenchmarkResult, read_benchmark_results};

pub struct ResultFile {
    path: PathBuf,
    modified_before: Option<SystemTime>,
}

impl ResultFile {
    pub fn before_run(path: PathBuf) -> Self {
        Self {
            modified_before: modified(&path),
            path,
        }
    }

    /// Returns the last result in the file, or says what is wrong with it. `also` is a key to read besides the usual.
    pub fn read(&self, also: Option<&str>) -> Result<BenchmarkResult, String> {
        let not_written = || format!("it did not write {}", self.path.display());
        if modified(&self.path) == self.modified_before {
            return Err(not_written());
        }
        let results = read_benchmark_results(&self.path, also);
        let mut results = results.map_err(|error| error.to_string())?;
        results.pop().ok_or_else(not_written)
    }
}

fn modified(file: &Path) -> Option<SystemTime> {
    file.metadata().ok()?.modified().ok()
}
