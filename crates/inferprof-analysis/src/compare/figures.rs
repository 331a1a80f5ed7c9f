//! Reduces one run to what is compared. Samples of one process are not independent, so a run is one observation.

use std::collections::BTreeMap;

use inferprof_profile::standard_sections::IDLE;
use inferprof_profile::{Better, Exit, Nanos, PathId, Run, Tally, Work};

use super::t_test::Observation;
use super::thresholds::{
    ERROR_OF_SINGLE_TIMING, FEWEST_SAMPLES_FOR_P99, FEWEST_SAMPLES_FOR_SPREAD,
};
use super::work::flaw_of_sample;
use crate::percentiles::percentiles;
use crate::sections::{Clock, PathFilter, Samples, SectionSamples};

/// `bench` and `optimize` give every run this metric, even one that records nothing.
pub const WALL_TIME: &str = "wall_time_s";

#[derive(Clone, Debug, Default)]
pub struct RunFigures {
    pub run: Run,
    /// This says whether a tracer, which slows the host, was attached.
    pub is_traced: bool,
    /// The sections are keyed by their full path.
    pub sections: BTreeMap<String, SectionFigures>,
    /// Each metric has its value, and the direction in which it improves.
    pub metrics: BTreeMap<String, (f64, Option<Better>)>,
    pub work: Work,
}

#[derive(Clone, Debug)]
pub struct SectionFigures {
    /// Some inputs do not say which clock they used.
    pub clock: Option<Clock>,
    pub count: usize,
    /// The figures come from a table of statistics, and not from samples.
    pub is_summary: bool,
    pub mean: Observation,
    /// The program says that it has nothing to do in this section, so more time in it is no loss.
    pub is_idle: bool,
    /// This is the section's share of the time in the run's top-level sections.
    pub share: f64,
    pub median: Observation,
    pub p99: Option<Observation>,
    /// This is the full path of the nearest section around it that has any time.
    pub parent: Option<String>,
}

impl RunFigures {
    /// `samples` must hold one run.
    pub fn new(samples: &Samples, filter: &PathFilter) -> Self {
        let summary = &samples.runs[0];
        let whole = top_level_total(samples);
        let mut sections = BTreeMap::new();
        for (path, section) in samples.kept(filter) {
            let Some(timing) = Timing::of(section, &summary.run) else {
                continue;
            };
            let full_path = |path| samples.paths.text(path, &samples.names);
            let knows_clocks = summary.run.capabilities.knows_clocks;
            let figures = SectionFigures {
                clock: knows_clocks.then_some(section.clock()),
                count: timing.count,
                is_summary: section.summary.is_some(),
                mean: timing.mean,
                is_idle: is_idle(samples, path),
                share: section.total().share_of(whole),
                median: timing.median,
                p99: timing.p99,
                parent: recorded_parent(samples, path).map(full_path),
            };
            sections.insert(full_path(path), figures);
        }
        let mut metrics = BTreeMap::new();
        for (name, metric) in &samples.metrics {
            metrics.insert(name.clone(), (metric.run_values[0], metric.better));
        }
        Self {
            run: summary.run.clone(),
            is_traced: summary.is_traced(),
            sections,
            metrics,
            work: summary.work.clone().unwrap_or_default(),
        }
    }

    /// Returns whether it comes from a table of statistics, which may pool any number of runs.
    pub(super) fn is_summary(&self) -> bool {
        !self.sections.is_empty() && !self.run.capabilities.has_samples
    }

    /// Adds a metric that the run did not record itself, in place of any of that name.
    pub fn set_metric(&mut self, name: &str, value: f64, better: Better) {
        let samples = Tally::of_one(flaw_of_sample(value, Some(better)));
        self.work.metrics.insert(name.to_owned(), samples);
        self.work.metric_means.remove(name);
        if value.is_finite() {
            self.metrics.insert(name.to_owned(), (value, Some(better)));
        } else {
            self.metrics.remove(name);
        }
    }

    /// Takes what the launcher measured of a run that was made for a comparison, so that all of its time must pass.
    pub fn set_timed_exit(&mut self, exit: Exit) {
        self.run.exit = Some(exit);
        self.set_metric(WALL_TIME, exit.seconds, Better::Lower);
    }

    /// Adds what a client wrote about the run. It knows better than the server what was asked for and what arrived.
    pub fn add_result(&mut self, figures: &BTreeMap<String, (f64, Better)>, work: &Work) {
        for (name, &(value, better)) in figures {
            self.set_metric(name, value, better);
        }
        self.work.amounts.extend(&work.amounts);
        self.work.requests = work.requests.clone().or(self.work.requests.take());
    }
}

impl SectionFigures {
    pub fn total(&self) -> f64 {
        self.mean.value * self.count as f64
    }
}

fn is_idle(samples: &Samples, path: PathId) -> bool {
    &samples.names[samples.paths.name(path)] == IDLE
}

/// These are the figures that come from a section's own samples, or from the summary that stands for them.
struct Timing {
    count: usize,
    mean: Observation,
    median: Observation,
    p99: Option<Observation>,
}

impl Timing {
    fn of(section: &SectionSamples, run: &Run) -> Option<Self> {
        if let Some(summary) = section.summary {
            return Some(Self {
                count: summary.count / summarised_runs(run),
                mean: Observation::exact(summary.mean),
                median: Observation::exact(summary.p50),
                p99: None,
            });
        }
        let mut durations = section.timed().exact().to_vec();
        let count = durations.len();
        if count == 0 {
            return None;
        }
        let p99 = (count >= FEWEST_SAMPLES_FOR_P99).then(|| quantile(&mut durations, 0.99));
        Some(Self {
            count,
            mean: mean(&durations),
            median: quantile(&mut durations, 0.5),
            p99,
        })
    }
}

/// Returns how many runs a summary's counts were added up over.
fn summarised_runs(run: &Run) -> usize {
    let stated = run.metadata.get("summarised_runs");
    let runs = stated.and_then(|runs| runs.parse::<usize>().ok());
    runs.unwrap_or(1).max(1)
}

/// Returns the nearest section around `path` that has any time. One that never ended has none.
fn recorded_parent(samples: &Samples, path: PathId) -> Option<PathId> {
    let mut outer_paths = samples.paths.ancestry(path).skip(1);
    outer_paths.find(|outer| samples.sections[outer.index()].total() > Nanos::ZERO)
}

fn top_level_total(samples: &Samples) -> Nanos {
    samples
        .paths
        .ids()
        .filter(|&path| recorded_parent(samples, path).is_none() && !is_idle(samples, path))
        .map(|path| samples.sections[path.index()].total())
        .sum()
}

fn mean(durations: &[Nanos]) -> Observation {
    let count = durations.len() as f64;
    let value = (durations.iter().copied().sum::<Nanos>().as_f64() / count).max(1.0);
    let deviations = durations.iter().map(|time| time.as_f64() / value - 1.0);
    let error = if durations.len() < FEWEST_SAMPLES_FOR_SPREAD {
        ERROR_OF_SINGLE_TIMING
    } else {
        deviations.map(|share| share * share).sum::<f64>().sqrt() / count
    };
    Observation { value, error }
}

/// Returns a quantile with its standard error, which is read off the order statistics that lie one standard
/// deviation to either side.
fn quantile(durations: &mut [Nanos], fraction: f64) -> Observation {
    let deviation = (fraction * (1.0 - fraction) / durations.len() as f64).sqrt();
    let below = (fraction - deviation).max(0.0);
    let above = (fraction + deviation).min(1.0);
    let [low, value, high] = percentiles(durations, [below, fraction, above]);
    let error = if durations.len() < FEWEST_SAMPLES_FOR_SPREAD {
        ERROR_OF_SINGLE_TIMING
    } else {
        (high.max(1.0) / low.max(1.0)).ln() / 2.0
    };
    Observation {
        value: value.max(1.0),
        error,
    }
}
