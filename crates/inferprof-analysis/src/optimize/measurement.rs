//! Measures a change against the code before it, and decides whether to keep it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::thresholds::{FALSE_KEEPS, LEAST_GAIN};
use crate::compare::{Estimate, estimate_of_pairs, share_of_errors};

/// This is the metric that decides whether a change is kept.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Metric {
    pub name: String,
    pub higher_is_better: bool,
}

impl Metric {
    /// Returns how many times better the metric is after a relative `change`.
    fn speedup(&self, change: f64) -> f64 {
        let factor = 1.0 + change;
        if self.higher_is_better {
            factor
        } else {
            factor.recip()
        }
    }
}

/// A sample holds the metrics of one run, by name.
pub type Sample = BTreeMap<String, f64>;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct BeforeAfter {
    pub before: f64,
    pub after: f64,
}

/// This says what became of an attempt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RoundResult {
    Kept,
    Slower,
    NoProvenGain,
    TestsFailed,
    TestsTimedOut,
    BenchmarkFailed,
    /// The change touched the tests or the benchmark.
    Forbidden,
    NoChange,
    AgentFailed,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Measurement {
    /// Each side ran this often.
    pub runs: usize,
    /// The deciding metric is this many times better.
    pub speedup: f64,
    /// These are the lower and the upper end of the speedup's 90% confidence interval.
    pub interval: [f64; 2],
    pub p_value: f64,
    pub metrics: BTreeMap<String, BeforeAfter>,
}

impl Measurement {
    /// Compares the runs before a change, which come first, with those after it. There is no measurement unless
    /// every run has `metric`, with a value above zero.
    pub fn new(sides: &[Vec<Sample>; 2], metric: &Metric) -> Option<Self> {
        let [before, after] = sides;
        let deciding = estimate(before, after, &metric.name)?;
        let [one_end, other_end] = deciding.interval.map(|change| metric.speedup(change));
        let mut metrics = BTreeMap::new();
        for name in before.first()?.keys() {
            if let Some(estimate) = estimate(before, after, name) {
                let values = BeforeAfter {
                    before: estimate.baseline,
                    after: estimate.new,
                };
                metrics.insert(name.clone(), values);
            }
        }
        Some(Self {
            runs: before.len(),
            speedup: metric.speedup(deciding.change),
            interval: [one_end.min(other_end), one_end.max(other_end)],
            p_value: deciding.p_value,
            metrics,
        })
    }

    /// Returns the verdict on the change, or nothing while more runs could settle it. The question is asked after
    /// each run from the `least` to the `most`, and each time is another chance of keeping a useless change.
    pub fn verdict(&self, least: usize, most: usize) -> Option<RoundResult> {
        let is_proven = self.p_value < FALSE_KEEPS * share_of_errors(self.runs, least, most);
        if is_proven && self.speedup >= 1.0 + LEAST_GAIN {
            Some(RoundResult::Kept)
        } else if self.best_case() < 1.0 && self.speedup < 1.0 - LEAST_GAIN {
            Some(RoundResult::Slower)
        } else if self.best_case() < 1.0 + LEAST_GAIN {
            Some(RoundResult::NoProvenGain)
        } else {
            None
        }
    }

    /// Returns the largest speedup that the runs leave possible.
    pub(super) fn best_case(&self) -> f64 {
        let [_, high] = self.interval;
        high
    }
}

/// Estimates the change of the metric `name`, if every run has a value above zero for it.
fn estimate(before: &[Sample], after: &[Sample], name: &str) -> Option<Estimate> {
    let value = |run: &Sample| run.get(name).copied().filter(|value| *value > 0.0);
    let values = |side: &[Sample]| side.iter().map(value).collect::<Option<Vec<_>>>();
    Some(estimate_of_pairs([&values(before)?, &values(after)?]))
}
