//! Compares the result files that an engine's benchmark client wrote. Each result in them is one run.

use std::fs::Metadata;
use std::path::{Path, PathBuf};

use inferprof_analysis::compare::{Comparison, Gate, RunFigures};
use inferprof_analysis::sections::PathFilter;
use inferprof_formats::{BenchmarkResult, find_result_files, read_benchmark_results};

use crate::{Error, Selection};

/// A trace is JSON too, and a larger file than this is not parsed just to find out which it is.
const LARGEST_UNANNOUNCED: u64 = 16 << 20;

#[derive(Clone, Debug, Default)]
pub struct ResultFiles {
    /// The files of this name are sought in each side's folder. A side that is itself such a file needs none.
    pub pattern: Option<String>,
    /// Only the figure or the key of this name is judged.
    pub metric: Option<String>,
}

impl ResultFiles {
    /// A guess at the direction could call a loss a gain.
    pub fn check_direction(&self) -> Result<(), Error> {
        match self.metric.clone() {
            Some(name) if BenchmarkResult::direction_of(&name).is_none() => {
                Err(Error::UnknownDirection { name })
            }
            _ => Ok(()),
        }
    }

    /// Returns nothing if the sides have no results, and none were asked for.
    pub(super) fn compare(
        &self,
        sides: [&Selection; 2],
        gate: Gate,
    ) -> Result<Option<Comparison>, Error> {
        if self.pattern.is_none() && !self.are_all(sides) {
            return Ok(None);
        }
        self.check_direction()?;
        let is_narrowed = |side: &&Selection| side.label.is_some() || side.run.is_some();
        if sides[0].paths == sides[1].paths && sides.iter().any(is_narrowed) {
            return Err(Error::ResultsOfBothSides);
        }
        let [baseline, new] = sides.map(|side| self.read(side));
        let (baseline, new) = (baseline?, new?);
        if let Some(name) = self.metric.clone()
            && !baseline
                .iter()
                .any(|run| run.work.metrics.contains_key(&name))
        {
            return Err(Error::UnknownFigure { name });
        }
        Ok(Some(
            gate.compare([&baseline, &new], &PathFilter::default()),
        ))
    }

    /// Returns whether the sides consist of result files and nothing else.
    fn are_all(&self, sides: [&Selection; 2]) -> bool {
        let mut paths = sides.iter().flat_map(|side| &side.paths);
        paths.all(|path| {
            let is_small = |found: Metadata| found.is_file() && found.len() <= LARGEST_UNANNOUNCED;
            path.metadata().is_ok_and(is_small)
                && read_benchmark_results(path, self.metric.as_deref()).is_ok()
        })
    }

    fn read(&self, side: &Selection) -> Result<Vec<RunFigures>, Error> {
        let mut runs = Vec::new();
        for path in &side.paths {
            for file in self.files_in(path)? {
                for mut result in read_benchmark_results(&file, self.metric.as_deref())? {
                    if let Some(name) = &self.metric {
                        result.keep_only(name);
                    }
                    let mut figures = RunFigures::default();
                    figures.add_result(&result.figures, &result.work);
                    runs.push(figures);
                }
            }
        }
        Ok(runs)
    }

    fn files_in(&self, path: &Path) -> Result<Vec<PathBuf>, Error> {
        let Some(pattern) = self.pattern.clone().filter(|_| path.is_dir()) else {
            return Ok(vec![path.to_owned()]);
        };
        let files = find_result_files(path, &pattern);
        if files.is_empty() {
            let folder = path.to_owned();
            return Err(Error::NoResultFile { folder, pattern });
        }
        Ok(files)
    }
}
