//! The values that a program reported with `metric()`. A run's value is the median of its samples.

use std::collections::BTreeMap;

use borsh::{BorshDeserialize, BorshSerialize};
use inferprof_profile::{Better, NameId, Profile};

use crate::percentiles::median;

/// This holds one metric over all the runs that were gathered.
#[derive(Debug, Default)]
pub struct MetricSamples {
    pub better: Option<Better>,
    pub count: usize,
    /// Each run that has the metric adds its median.
    pub run_values: Vec<f64>,
}

#[derive(Clone, Debug)]
pub struct MetricStatistics {
    pub name: String,
    /// The value is the median of the runs' medians.
    pub value: f64,
    pub count: usize,
    pub better: Option<Better>,
}

impl MetricStatistics {
    pub(super) fn new(name: String, mut samples: MetricSamples) -> Self {
        Self {
            name,
            value: median(&mut samples.run_values),
            count: samples.count,
            better: samples.better,
        }
    }
}

#[derive(Debug, Default, BorshSerialize, BorshDeserialize)]
struct Values {
    values: Vec<f64>,
    better: Option<Better>,
}

/// Holds the samples of the metrics of one run, or of a part of it.
#[derive(Debug, Default, BorshSerialize, BorshDeserialize)]
pub struct RunMetrics {
    by_name: BTreeMap<String, Values>,
    /// This many samples were NaN or infinite.
    pub left_out: usize,
}

impl RunMetrics {
    pub fn add(&mut self, profile: &Profile) {
        let mut by_name = BTreeMap::<NameId, Values>::new();
        for sample in &profile.metrics {
            if !sample.value.is_finite() {
                self.left_out += 1;
                continue;
            }
            let metric = by_name.entry(sample.name).or_default();
            metric.values.push(sample.value);
            metric.better = sample.better.or(metric.better);
        }
        for (name, values) in by_name {
            self.add_values(profile.names[name].to_owned(), values);
        }
    }

    pub fn append(&mut self, later: Self) {
        self.left_out += later.left_out;
        for (name, values) in later.by_name {
            self.add_values(name, values);
        }
    }

    fn add_values(&mut self, name: String, mut later: Values) {
        let metric = self.by_name.entry(name).or_default();
        metric.values.append(&mut later.values);
        metric.better = later.better.or(metric.better);
    }

    /// Adds them to `metrics` as one run.
    pub fn add_to(self, metrics: &mut BTreeMap<String, MetricSamples>) {
        for (name, mut in_run) in self.by_name {
            let metric = metrics.entry(name).or_default();
            metric.better = in_run.better.or(metric.better);
            metric.count += in_run.values.len();
            metric.run_values.push(median(&mut in_run.values));
        }
    }
}
