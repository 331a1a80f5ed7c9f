//! The usual statistics of some durations.

use inferprof_profile::{Nanos, Summary};

use crate::percentiles::percentiles;
use crate::sketch::Sketch;

/// All times are in nanoseconds.
#[derive(Clone, Copy, Debug)]
pub struct Distribution {
    pub count: usize,
    pub total: Nanos,
    pub mean: f64,
    /// The minimum is NaN where the input does not have it.
    pub min: f64,
    pub p50: f64,
    pub p90: f64,
    pub p99: f64,
    pub max: f64,
    /// The percentiles come from a sketch, and have its error.
    pub is_sketched: bool,
}

impl Distribution {
    /// Returns the distribution of `lengths`, unless there are none. It reorders them, which saves a copy.
    pub fn of(lengths: &mut [Nanos]) -> Option<Self> {
        let min = lengths.iter().min()?.as_f64();
        let max = lengths.iter().max()?.as_f64();
        let count = lengths.len();
        let total: Nanos = lengths.iter().copied().sum();
        let [p50, p90, p99] = percentiles(lengths, [0.5, 0.9, 0.99]);
        Some(Self {
            count,
            total,
            mean: total.as_f64() / count as f64,
            min,
            p50,
            p90,
            p99,
            max,
            is_sketched: false,
        })
    }

    pub(crate) fn from_sketch(sketch: &Sketch) -> Self {
        Self {
            count: sketch.all.count,
            total: sketch.all.total,
            mean: sketch.all.total.as_f64() / sketch.all.count as f64,
            min: sketch.min.as_f64(),
            p50: sketch.percentile(0.5),
            p90: sketch.percentile(0.9),
            p99: sketch.percentile(0.99),
            max: sketch.all.max.as_f64(),
            is_sketched: true,
        }
    }

    /// Takes over the statistics of an input that has no samples.
    pub(crate) fn from_summary(summary: Summary) -> Self {
        Self {
            count: summary.count,
            total: Nanos((summary.mean * summary.count as f64) as i64),
            mean: summary.mean,
            min: f64::NAN,
            p50: summary.p50,
            p90: summary.p90,
            p99: summary.p99,
            max: summary.max,
            is_sketched: false,
        }
    }
}
