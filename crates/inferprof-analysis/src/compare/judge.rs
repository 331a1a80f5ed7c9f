//! Turns the estimate of a change into a status, and into a doubt where that is not settled.

use inferprof_profile::Better;

use super::comparison::{Doubt, Figure, Row, Status};
use super::t_test::Estimate;
use super::thresholds::{
    FALSE_ALARMS, FALSE_PASSES, MOST_RUNS_PROMISED, NOTABLE_STAKE, SHARE_OF_LAST_LOOK,
    SHARE_OF_MAIN_FIGURE, STEEPNESS_OF_LOOKS,
};

/// Returns the share of the allowed chance of an error that the look at so many `pairs` of runs may use. There is one
/// look after each pair, from the `least` to the `most`.
pub fn share_of_errors(pairs: usize, least: usize, most: usize) -> f64 {
    if least >= most {
        return 1.0;
    }
    SHARE_OF_LAST_LOOK * (pairs as f64 / most as f64).powi(STEEPNESS_OF_LOOKS)
}

/// The judge holds what all the tests of one comparison have in common.
#[derive(Clone, Copy)]
pub struct Judge {
    pub threshold: f64,
    /// This is the number of pairs, if the runs were made in pairs.
    pub pairs: Option<usize>,
    /// The smaller side has this many runs.
    runs: usize,
    /// A change counts when its p-value is below this.
    significance: f64,
    main_significance: f64,
    /// A regression is ruled out when it has a smaller chance than this.
    leniency: f64,
}

#[derive(Clone, Copy)]
pub struct Judgement {
    pub status: Status,
    /// This is the estimated change for the worse.
    pub worsening: f64,
    /// The change for the worse could be as large as this.
    bound: f64,
    estimate: Estimate,
    better: Better,
    significance: f64,
}

/// A stake says what a figure means to the whole, and so when its noise holds up a pass.
#[derive(Clone, Copy)]
pub struct Stake {
    pub share: f64,
    /// It also holds up a pass for as long as its estimate is past the threshold.
    pub counts_by_itself: bool,
}

impl Stake {
    pub const WHOLE: Self = Self {
        share: 1.0,
        counts_by_itself: true,
    };
    pub const ONCE_IT_LOOKS_WORSE: Self = Self {
        share: 0.0,
        counts_by_itself: true,
    };
}

impl Judge {
    pub fn new(
        threshold: f64,
        tests: usize,
        share_of_errors: f64,
        runs: usize,
        is_paired: bool,
    ) -> Self {
        let false_alarms = FALSE_ALARMS * share_of_errors;
        Self {
            threshold,
            pairs: is_paired.then_some(runs),
            runs,
            // Bonferroni's correction shares the chance of a false alarm among the other tests.
            significance: false_alarms * (1.0 - SHARE_OF_MAIN_FIGURE) / tests.max(1) as f64,
            main_significance: false_alarms * SHARE_OF_MAIN_FIGURE,
            leniency: FALSE_PASSES * share_of_errors,
        }
    }

    /// Returns the judge for the comparison's main figure. Only one figure may be given to it.
    pub fn of_main_figure(self) -> Self {
        Self {
            significance: self.main_significance,
            ..self
        }
    }

    pub fn judge(&self, estimate: Estimate, better: Better) -> Judgement {
        let [low, high] = estimate.bounds(self.leniency);
        let (worsening, bound) = match better {
            Better::Lower => (estimate.change, high),
            Better::Higher => (-estimate.change, -low),
        };
        let is_significant = estimate.p_value < self.significance;
        let status = if is_significant && worsening > self.threshold {
            Status::Regressed
        } else if is_significant && worsening < -self.threshold {
            Status::Improved
        } else if bound > self.threshold {
            Status::Inconclusive
        } else {
            Status::Unchanged
        };
        Judgement {
            status,
            worsening,
            bound,
            estimate,
            better,
            significance: self.significance,
        }
    }

    /// Returns how many more runs a side would settle the figure, if its estimate and its spread stay as they are.
    fn more_runs(&self, judgement: Judgement) -> Option<usize> {
        let estimate = judgement.estimate;
        let limit = match judgement.better {
            Better::Lower => self.threshold,
            Better::Higher => -self.threshold,
        };
        let (chance, distance) = if judgement.worsening > self.threshold {
            (judgement.significance, estimate.change.ln_1p())
        } else {
            (self.leniency, estimate.change.ln_1p() - limit.ln_1p())
        };
        // More runs also bring more degrees of freedom, so the answer is sought and not calculated.
        let settles = |more: &usize| {
            let later = estimate.with_more_runs((self.runs + more) as f64 / self.runs as f64);
            later.reach(chance) * later.standard_error < distance.abs()
        };
        let candidates: Vec<_> = (1..=MOST_RUNS_PROMISED).collect();
        let first = candidates.partition_point(|more| !settles(more));
        candidates.get(first).copied()
    }

    /// Returns the doubt that a judgement leaves, if it is not settled and enough is at stake.
    pub fn doubt(&self, name: &str, judgement: Judgement, stake: Stake) -> Option<Doubt> {
        let could_cost_much = judgement.bound * stake.share > NOTABLE_STAKE * self.threshold;
        let looks_worse = stake.counts_by_itself && judgement.worsening > self.threshold;
        let is_open = judgement.status == Status::Inconclusive;
        (is_open && (could_cost_much || looks_worse)).then(|| Doubt::Noisy {
            name: name.to_owned(),
            bound: judgement.bound,
            more_runs: self.more_runs(judgement),
        })
    }
}

impl Judgement {
    pub fn write_into(self, row: &mut Row, figure: Figure) {
        row.status = self.status;
        row.worsening = self.worsening;
        row.deciding = figure;
    }

    pub fn could_be_worse_than(&self, other: &Self) -> bool {
        self.bound > other.bound
    }
}
