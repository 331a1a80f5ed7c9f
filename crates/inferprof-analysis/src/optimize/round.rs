//! A round tries changes until one is kept.

use serde::{Deserialize, Serialize};

use super::measurement::{BeforeAfter, Measurement, RoundResult};
use super::target::{Choice, Target};
use super::thresholds::NOISY_SPEEDUP_BOUND;

/// An attempt is one change, and what became of it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Attempt {
    pub label: String,
    pub hotspot: Option<Target>,
    pub option: String,
    pub outcome: RoundResult,
    /// The first line says what went wrong, and the rest is output, such as the end of a failed test's.
    pub detail: String,
    pub diff: String,
    pub commit: Option<String>,
    /// Both times are for one call of the function, under the line profiler.
    pub hotspot_ns: Option<BeforeAfter>,
    pub function_ns: Option<BeforeAfter>,
    pub measurement: Option<Measurement>,
}

impl Attempt {
    pub fn is_kept(&self) -> bool {
        self.outcome == RoundResult::Kept
    }

    /// Returns whether this attempt took `option` in the function of `hotspot`. A person words a change freely, and is
    /// taken to have followed the first advice for the line.
    pub(super) fn took(&self, option: &Choice, hotspot: &Target) -> bool {
        let Some(own) = &self.hotspot else {
            return false;
        };
        let is_same_place = own.file == hotspot.file && own.function == hotspot.function;
        let is_taken = |choice: &&Choice| {
            let by_rewrite = choice.rewrite.as_ref();
            choice.description == self.option
                || by_rewrite.is_some_and(|name| self.label.ends_with(name))
        };
        let taken = own.options.iter().find(is_taken);
        let taken = taken.or(own.options.first().filter(|_| self.is_kept()));
        is_same_place && taken.is_some_and(|taken| taken.description == option.description)
    }

    fn failed_tests(&self) -> bool {
        matches!(
            self.outcome,
            RoundResult::TestsFailed | RoundResult::TestsTimedOut
        )
    }

    /// Returns whether the change was rolled back although it may have been a large gain.
    pub(super) fn was_lost_in_noise(&self) -> bool {
        let could_be_large = |measured: &Measurement| measured.best_case() > NOISY_SPEEDUP_BOUND;
        self.outcome == RoundResult::NoProvenGain
            && self.measurement.as_ref().is_some_and(could_be_large)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Round {
    pub label: String,
    pub cpu_affinity: Option<String>,
    pub attempts: Vec<Attempt>,
    pub is_over: bool,
}

impl Round {
    pub fn kept(&self) -> Option<&Attempt> {
        let mut attempts = self.attempts.iter();
        attempts.find(|attempt| attempt.is_kept())
    }

    pub(super) fn speedup(&self) -> f64 {
        let measured = self.kept().and_then(|kept| kept.measurement.as_ref());
        measured.map_or(1.0, |measured| measured.speedup)
    }

    /// Returns whether a change failed the tests, and no other got far enough to be measured.
    pub(super) fn is_blocked_by_tests(&self) -> bool {
        let was_measured = |attempt: &Attempt| attempt.measurement.is_some();
        self.attempts.iter().any(Attempt::failed_tests) && !self.attempts.iter().any(was_measured)
    }
}
