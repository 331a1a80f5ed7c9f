//! A t-test on the logarithms of one figure from each run.

use serde::Serialize;
use statrs::distribution::{ContinuousCDF, StudentsT};

use super::sides::Sides;
use super::thresholds::{
    ASSUMED_SPREAD, FALSE_PASSES, FEWEST_FOR_TYPICAL_VARIANCE, FEWEST_RUNS_FOR_SPREAD,
    FEWEST_SAMPLES_FOR_SPREAD, FREEDOM_OF_ASSUMED_SPREAD, FREEDOM_OF_SINGLE_RUN,
    FREEDOM_OF_TYPICAL_VARIANCE, LEAST_SPREAD,
};
use crate::percentiles::median;

/// An observation is the value of one figure in one run.
#[derive(Clone, Copy, Debug)]
pub struct Observation {
    /// The value is above zero, so that it has a logarithm.
    pub value: f64,
    /// The value could be off by this share of itself, because its run has only so many samples.
    pub error: f64,
}

impl Observation {
    pub fn exact(value: f64) -> Self {
        Self {
            value: value.max(f64::MIN_POSITIVE),
            error: 0.0,
        }
    }
}

/// An estimate says how much a figure changed, and how sure that is.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Estimate {
    /// Each side's value is the geometric mean over its runs.
    pub baseline: f64,
    pub new: f64,
    /// The change is relative: 0.1 is 10% more.
    pub change: f64,
    /// These are the lower and the upper one-sided 95% bound of the change, without correction for many tests.
    pub interval: [f64; 2],
    /// The p-value is one-sided, in the direction of the change, and has no correction either.
    pub p_value: f64,
    /// This is the standard error of the change's logarithm.
    #[serde(skip)]
    pub(super) standard_error: f64,
    #[serde(skip)]
    freedom: f64,
}

impl Estimate {
    /// Returns how many standard errors an estimate is off by, in one direction, with this `chance`.
    pub(super) fn reach(&self, chance: f64) -> f64 {
        students_t(self.freedom).inverse_cdf(1.0 - chance)
    }

    /// Returns the estimate that `factor` times as many runs of the same kind would give.
    pub(super) fn with_more_runs(self, factor: f64) -> Self {
        Self {
            standard_error: self.standard_error / factor.sqrt(),
            freedom: self.freedom * factor,
            ..self
        }
    }

    /// Returns the bounds that the change lies below, and above, with this `chance` each.
    pub(super) fn bounds(&self, chance: f64) -> [f64; 2] {
        let margin = self.reach(chance) * self.standard_error;
        [-margin, margin].map(|offset| (self.change.ln_1p() + offset).exp_m1())
    }
}

fn students_t(freedom: f64) -> StudentsT {
    StudentsT::new(0.0, 1.0, freedom).expect("the freedom is above zero")
}

/// Estimates a change from one exact value for each run, where the runs were made in pairs. All values must be above
/// zero.
pub fn estimate_of_pairs(values: [&[f64]; 2]) -> Estimate {
    let exact = |side: &[f64]| side.iter().copied().map(Observation::exact).collect();
    let runs = Sides::from(values.map(exact));
    let test = TTest {
        runs,
        is_paired: true,
        trusts_errors: true,
    };
    test.estimate(None)
}

/// This holds the observations of one figure. Neither side is empty.
pub struct TTest {
    runs: Sides<Vec<Observation>>,
    /// Each new run was made right beside the baseline's run of the same number, and shared the machine's state.
    is_paired: bool,
    /// The observations' own errors are a floor for the variance between runs.
    trusts_errors: bool,
}

/// This is a variance between runs, with the degrees of freedom that it rests on.
struct Variance {
    value: f64,
    freedom: f64,
}

impl TTest {
    /// Returns the test of what `observe` finds in each run, unless a side is empty or a run lacks the figure.
    /// `pairs` is the number of pairs, if the runs were made in pairs.
    pub fn of<T>(
        runs: &Sides<Vec<T>>,
        pairs: Option<usize>,
        observe: impl Fn(&T) -> Option<Observation>,
    ) -> Option<Self> {
        if runs.any(Vec::is_empty) {
            return None;
        }
        Some(Self {
            is_paired: !runs.any(|side| Some(side.len()) != pairs),
            runs: runs.try_map(|side| side.iter().map(&observe).collect())?,
            trusts_errors: true,
        })
    }

    /// A mean's error takes all differences between a run's samples for chance. Most of them, such as the lengths of
    /// the prompts, are the same in every run, so the error only counts while the runs cannot show their own spread.
    pub fn of_means(mut self) -> Self {
        self.trusts_errors = self.runs.any(|side| side.len() < FEWEST_SAMPLES_FOR_SPREAD);
        self
    }

    /// Returns the variance that is typical of many figures, if there are enough to speak of one.
    pub fn typical_variance<'a>(tests: impl Iterator<Item = &'a Self>) -> Option<f64> {
        let mut variances: Vec<_> = tests.filter_map(Self::measured_variance).collect();
        (variances.len() >= FEWEST_FOR_TYPICAL_VARIANCE).then(|| median(&mut variances))
    }

    pub fn estimate(&self, typical_variance: Option<f64>) -> Estimate {
        let variance = self.variance(typical_variance);
        let weights = self.runs.map(|side| 1.0 / side.len() as f64);
        let floored_variance = variance.value.max(LEAST_SPREAD.powi(2));
        let standard_error = (floored_variance * (weights.baseline + weights.new)).sqrt();
        let means = self.runs.map(|side| mean_logarithm(side));
        let difference = means.difference();
        let mut estimate = Estimate {
            baseline: means.baseline.exp(),
            new: means.new.exp(),
            change: difference.exp_m1(),
            interval: Default::default(),
            p_value: students_t(variance.freedom).sf(difference.abs() / standard_error),
            standard_error,
            freedom: variance.freedom,
        };
        estimate.interval = estimate.bounds(FALSE_PASSES);
        estimate
    }

    /// Returns the variance to test with. A few runs measure it poorly, so other knowledge is mixed in.
    fn variance(&self, typical_variance: Option<f64>) -> Variance {
        let measured = self.measured_variance().unwrap_or(0.0);
        let sampling = self.sampling_variance();
        if self.runs.any(|side| side.len() == 1) {
            let shows_spread = self.runs.any(|side| side.len() >= FEWEST_RUNS_FOR_SPREAD);
            let sampling = if shows_spread { 0.0 } else { sampling };
            return Variance {
                value: measured.max(ASSUMED_SPREAD.powi(2) + sampling),
                freedom: FREEDOM_OF_SINGLE_RUN,
            };
        }
        let prior = match typical_variance {
            Some(value) => Variance {
                value,
                freedom: FREEDOM_OF_TYPICAL_VARIANCE,
            },
            None => Variance {
                value: ASSUMED_SPREAD.powi(2),
                freedom: FREEDOM_OF_ASSUMED_SPREAD,
            },
        };
        let freedom = self.freedom() + prior.freedom;
        let pooled = (measured * self.freedom() + prior.value * prior.freedom) / freedom;
        // Pooling may raise a variance that is small by luck, but never lowers one: an outlier is no regression.
        let value = measured.max(pooled).max(sampling);
        Variance { value, freedom }
    }

    fn freedom(&self) -> f64 {
        let Sides { baseline, new } = self.runs.map(|side| side.len() as f64 - 1.0);
        if self.is_paired { new } else { baseline + new }
    }

    /// Returns the variance between runs of the same side, unless each side has only one.
    fn measured_variance(&self) -> Option<f64> {
        let Sides { baseline, new } = self.runs.map(|side| deviations(side));
        let squares: f64 = if self.is_paired {
            // The difference within a pair has the variance of two runs, less what they share.
            let differences = baseline.iter().zip(&new).map(|(a, b)| a - b);
            differences.map(|value| value * value / 2.0).sum()
        } else {
            baseline.iter().chain(&new).map(|value| value * value).sum()
        };
        (self.freedom() > 0.0).then(|| squares / self.freedom())
    }

    /// Returns the variance that a typical run has from its limited number of samples.
    fn sampling_variance(&self) -> f64 {
        if !self.trusts_errors {
            return 0.0;
        }
        let mut variances: Vec<_> = self.runs.items().map(|run| run.error.powi(2)).collect();
        median(&mut variances)
    }
}

fn mean_logarithm(side: &[Observation]) -> f64 {
    side.iter().map(|run| run.value.ln()).sum::<f64>() / side.len() as f64
}

fn deviations(side: &[Observation]) -> Vec<f64> {
    let mean = mean_logarithm(side);
    side.iter().map(|run| run.value.ln() - mean).collect()
}
