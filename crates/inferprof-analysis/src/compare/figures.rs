//! Reduces one run to what is compared. Samples of one process are not independent, so a run is one observation.

use std::collections::BTreeMap;

use inferprof_profile::{Better, Nanos, PathId, Run};

use super::t_test::Observation;
use super::thresholds::{
    ERROR_OF_SINGLE_TIMING, FEWEST_SAMPLES_FOR_P99, FEWEST_SAMPLES_FOR_SPREAD,
};
use crate::percentiles::percentiles;
use crate::sections::{Clock, PathFilter, Samples, SectionSamples};

#[derive(Clone, Debug)]
pub struct RunFigures {
    pub run: Run,
    /// This says whether a tracer, which slows the host, was attached.
    pub is_traced: bool,
    /// The sections are keyed by their full path.
    pub sections: BTreeMap<String, SectionFigures>,
    /// Each metric has its value, and the direction in which it improves.
    pub metrics: BTreeMap<String, (f64, Option<Better>)>,
}

#[derive(Clone, Debug)]
pub struct SectionFigures {
    /// Some inputs do not say which clock they used.
    pub clock: Option<Clock>,
    pub count: usize,
    pub mean: f64,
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
                mean: timing.mean,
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
        }
    }
}

/// These are the figures that come from a section's own samples, or from the summary that stands for them.
struct Timing {
    count: usize,
    mean: f64,
    median: Observation,
    p99: Option<Observation>,
}

impl Timing {
    fn of(section: &SectionSamples, run: &Run) -> Option<Self> {
        if let Some(summary) = section.summary {
            return Some(Self {
                count: summary.count / summarised_runs(run),
                mean: summary.mean,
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
            mean: section.total().as_f64() / count as f64,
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
        .filter(|&path| recorded_parent(samples, path).is_none())
        .map(|path| samples.sections[path.index()].total())
        .sum()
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
