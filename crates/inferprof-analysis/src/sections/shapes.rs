//! What the charts show of each section's samples.

use inferprof_profile::Nanos;

use super::thresholds::{LOGARITHMIC_RATIO, MOST_BINS, MOST_GROUPS};
use crate::durations::Durations;
use crate::percentiles::percentiles;
use crate::sketch::{Group, regroup};

const QUARTILES: [f64; 5] = [0.0, 0.25, 0.5, 0.75, 1.0];

/// All times are in nanoseconds.
pub struct Shape {
    pub path: String,
    pub count: usize,
    pub total: Nanos,
    pub quartiles: Quartiles,
    pub mean: f64,
    pub deviation: f64,
    /// The bins of the histogram run from the minimum to the maximum.
    pub bins: Vec<usize>,
    pub is_logarithmic: bool,
    /// The course shows how the samples changed over time.
    pub course: Vec<SampleGroup>,
}

/// These are the five figures of a box plot.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Quartiles {
    pub min: f64,
    pub lower: f64,
    pub median: f64,
    pub upper: f64,
    pub max: f64,
}

/// A group stands for some consecutive samples.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SampleGroup {
    pub mean: Nanos,
    pub max: Nanos,
}

impl Shape {
    /// There must be at least one sample.
    pub(super) fn of(path: String, durations: &Durations) -> Self {
        if let Some(sketch) = durations.sketch() {
            let quartiles = Quartiles::new(QUARTILES.map(|fraction| sketch.percentile(fraction)));
            let counted: Vec<_> = sketch.buckets().collect();
            return Self::new(
                path,
                quartiles,
                &regroup(&sketch.course, MOST_GROUPS),
                counted.into_iter(),
            );
        }
        let samples = durations.exact();
        let quartiles = Quartiles::new(percentiles(&mut samples.to_vec(), QUARTILES));
        let groups: Vec<_> = samples
            .chunks(samples.len().div_ceil(MOST_GROUPS))
            .map(Group::of)
            .collect();
        Self::new(
            path,
            quartiles,
            &groups,
            samples.iter().map(|sample| (sample.as_f64(), 1)),
        )
    }

    /// `counted` has the samples, each with how often it occurs.
    fn new(
        path: String,
        quartiles: Quartiles,
        groups: &[Group],
        counted: impl Iterator<Item = (f64, usize)> + Clone,
    ) -> Self {
        let Group { count, total, .. } = groups.iter().copied().fold(Group::default(), Group::join);
        let mean = total.as_f64() / count as f64;
        let square = |(sample, times): (f64, usize)| (sample - mean).powi(2) * times as f64;
        let sum_of_squares: f64 = counted.clone().map(square).sum();
        let is_logarithmic = quartiles.max > LOGARITHMIC_RATIO * quartiles.min.max(1.0);
        Self {
            path,
            count,
            total,
            quartiles,
            mean,
            deviation: (sum_of_squares / count as f64).sqrt(),
            bins: histogram(
                counted,
                MOST_BINS.min(count / 2 + 1),
                quartiles,
                is_logarithmic,
            ),
            is_logarithmic,
            course: groups.iter().map(SampleGroup::of).collect(),
        }
    }
}

impl Quartiles {
    fn new([min, lower, median, upper, max]: [f64; 5]) -> Self {
        Self {
            min,
            lower,
            median,
            upper,
            max,
        }
    }
}

impl SampleGroup {
    fn of(group: &Group) -> Self {
        Self {
            mean: Nanos(group.total.0 / group.count as i64),
            max: group.max,
        }
    }
}

fn histogram(
    counted: impl Iterator<Item = (f64, usize)>,
    bin_count: usize,
    quartiles: Quartiles,
    is_logarithmic: bool,
) -> Vec<usize> {
    let scale = |time: f64| {
        if is_logarithmic {
            time.max(1.0).ln()
        } else {
            time
        }
    };
    let low = scale(quartiles.min);
    let high = scale(quartiles.max);
    let mut bins = vec![0; bin_count];
    for (sample, times) in counted {
        // Where all samples are equal, the position is NaN, and the cast makes that the first bin.
        let position = (scale(sample) - low) / (high - low);
        let bin = (position * bin_count as f64) as usize;
        bins[bin.min(bin_count - 1)] += times;
    }
    bins
}
