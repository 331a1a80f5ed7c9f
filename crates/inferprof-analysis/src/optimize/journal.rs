//! The record of a whole loop, and the reasons to stop it.

use serde::{Deserialize, Serialize};

use super::measurement::{Measurement, Metric, Sample};
use super::round::{Attempt, Round};
use super::target::{Choice, Target};
use super::thresholds::{LEAST_GAIN_OF_TWO_ROUNDS, NEARLY_ALL};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    GpuBound,
    RoundLimit,
    OnlyCompute,
    DiminishingReturns,
    OnlyArchitectural,
    NoOptionPassesTests,
    /// Every option that this source of changes has was tried, or does not apply.
    NoOptionLeft,
    /// The user ran `optimize finish`.
    Finished,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Journal {
    pub metric: Metric,
    /// These are the metrics of the untouched code.
    pub baseline: Sample,
    /// This is what `analyze` said, where there was GPU data.
    pub gpu_summary: Option<String>,
    /// The first round is the baseline, and has no attempts.
    pub rounds: Vec<Round>,
    /// These are the hotspots of the code as it is now, with the largest first.
    pub hotspots: Vec<Target>,
    /// Each entry names a built-in rewrite whose preconditions did not hold, and says why.
    pub not_applicable: Vec<String>,
    pub stop_reason: Option<Stop>,
    /// This compares all kept changes with the untouched code, and is measured afresh.
    pub cumulative: Option<Measurement>,
    pub branch: Option<String>,
    pub warnings: Vec<String>,
}

impl Journal {
    pub fn attempts(&self) -> impl Iterator<Item = &Attempt> {
        self.rounds.iter().flat_map(|round| &round.attempts)
    }

    /// Returns the change that each round kept, where it kept one.
    pub fn kept(&self) -> impl Iterator<Item = &Attempt> {
        self.rounds.iter().filter_map(Round::kept)
    }

    /// Returns the remaining hotspots that the user can edit, with the largest first.
    pub fn editable_hotspots(&self) -> impl Iterator<Item = &Target> {
        self.hotspots
            .iter()
            .filter(|target| target.is_in_repository())
    }

    /// Returns the best option for a hotspot that no attempt has made or tried in its function.
    pub fn untried_option<'a>(&self, hotspot: &'a Target) -> Option<&'a Choice> {
        let is_tried =
            |option: &Choice| self.attempts().any(|attempt| attempt.took(option, hotspot));
        hotspot.options.iter().find(|option| !is_tried(option))
    }

    /// Returns whether the loop looked for changes and found none. A GPU-bound program stops it before it looks.
    pub fn found_nothing_to_try(&self) -> bool {
        self.attempts().next().is_none() && self.stop_reason != Some(Stop::GpuBound)
    }

    /// Returns whether a quieter benchmark could have proven more.
    pub fn is_benchmark_noisy(&self) -> bool {
        self.attempts().any(Attempt::was_lost_in_noise)
    }

    /// Returns the reason to stop that the finished rounds give, if any. There may be `limit` rounds.
    pub fn stop_after_round(&self, limit: usize) -> Option<Stop> {
        let after_baseline = self.rounds.iter().skip(1);
        let finished: Vec<_> = after_baseline.filter(|round| round.is_over).collect();
        let gain_little =
            |a: &Round, b: &Round| a.speedup() * b.speedup() < 1.0 + LEAST_GAIN_OF_TWO_ROUNDS;
        match finished[..] {
            [.., last] if last.is_blocked_by_tests() => Some(Stop::NoOptionPassesTests),
            [.., previous, last] if gain_little(previous, last) => Some(Stop::DiminishingReturns),
            _ if finished.len() >= limit => Some(Stop::RoundLimit),
            _ => None,
        }
    }

    /// Returns the reason to stop when there is nothing more to try.
    pub fn stop_for_lack_of_options(&self) -> Stop {
        if self.rounds.last().is_some_and(Round::is_blocked_by_tests) {
            Stop::NoOptionPassesTests
        } else if self.nearly_all_time_is_in(Target::is_compute) {
            Stop::OnlyCompute
        } else if self
            .nearly_all_time_is_in(|target| target.is_compute() || target.needs_redesign())
        {
            Stop::OnlyArchitectural
        } else {
            Stop::NoOptionLeft
        }
    }

    fn nearly_all_time_is_in(&self, is_of_kind: impl Fn(&Target) -> bool) -> bool {
        let all: f64 = self.hotspots.iter().map(|target| target.share).sum();
        let matching = self.hotspots.iter().filter(|target| is_of_kind(target));
        let part: f64 = matching.map(|target| target.share).sum();
        !self.hotspots.is_empty() && part >= NEARLY_ALL * all
    }
}
