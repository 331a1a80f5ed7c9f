//! What one run of the benchmark did, and which of its metrics decides.

use inferprof_analysis::compare::{Gate, RunFigures, WALL_TIME};
use inferprof_analysis::optimize::{Metric, Sample};
use inferprof_analysis::sections::PathFilter;
use inferprof_formats::BenchmarkResult;
use inferprof_profile::Better;
use inferprof_report::compare::missing_work;

use super::shell::RunError;
use crate::Error;

pub struct Figures {
    pub run: RunFigures,
    /// This names a clock of Python's that the program has replaced.
    pub replaced_clock: Option<String>,
}

impl Figures {
    pub fn values(&self) -> Sample {
        let metrics = self.run.metrics.iter();
        metrics
            .map(|(name, &(value, _))| (name.clone(), value))
            .collect()
    }

    /// Returns the metric that the user has `asked` for, or else the most telling one.
    pub fn deciding_metric(&self, asked: Option<&str>) -> Result<Metric, Error> {
        let name = asked.unwrap_or_else(|| self.most_telling());
        let Some(&(value, better)) = self.run.metrics.get(name) else {
            let known: Vec<_> = self.run.metrics.keys().map(String::as_str).collect();
            return Err(Error::Usage(format!(
                "the benchmark gives no metric '{name}'; it gives {}",
                known.join(", ")
            )));
        };
        let Some(better) = better else {
            return Err(Error::Usage(format!(
                "the metric '{name}' needs better=\"higher\" or \"lower\""
            )));
        };
        if value <= 0.0 {
            return Err(Error::Usage(format!(
                "the metric '{name}' is {value}, and must be above zero"
            )));
        }
        Ok(Metric {
            name: name.into(),
            higher_is_better: better == Better::Higher,
        })
    }

    /// Prefers a throughput, then any metric of the benchmark's own that has a direction, and then the wall time.
    fn most_telling(&self) -> &str {
        let own = || {
            let metrics = self.run.metrics.iter();
            let directed =
                metrics.filter_map(|(name, (_, better))| Some((name.as_str(), (*better)?)));
            directed.filter(|(name, _)| *name != WALL_TIME)
        };
        let is_rising_throughput = |&(name, better): &(&str, Better)| {
            BenchmarkResult::is_throughput(name) && better == Better::Higher
        };
        own()
            .find(|(name, _)| *name == "throughput")
            .or_else(|| own().find(is_rising_throughput))
            .or_else(|| own().next())
            .map_or(WALL_TIME, |(name, _)| name)
    }
}

/// Fails unless the new runs, which come second, did the old ones' work, did it successfully, and timed it honestly.
pub fn check_work(sides: [&[Figures]; 2], expects_equal_work: bool) -> Result<(), RunError> {
    let [old_clock, new_clock] =
        sides.map(|side| side.iter().find_map(|it| it.replaced_clock.as_ref()));
    if let (None, Some(clock)) = (old_clock, new_clock) {
        return Err(RunError::failed(format!("the change replaces {clock}")));
    }
    let gate = Gate {
        expects_equal_work,
        ..Gate::default()
    };
    let [old, new] = sides.map(|side| Vec::from_iter(side.iter().map(|it| it.run.clone())));
    match missing_work(&gate.compare([&old, &new], &PathFilter::default())) {
        Some(cause) => Err(RunError::failed(cause)),
        None => Ok(()),
    }
}
