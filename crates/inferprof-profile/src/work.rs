//! How a run ended, how much it did, and how much of that failed. A baseline stores these, so the names of the
//! fields are part of its format.

use std::collections::BTreeMap;

use borsh::{BorshDeserialize, BorshSerialize};
use serde::{Deserialize, Serialize};

/// This is what the launcher saw of a command.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, BorshSerialize, BorshDeserialize)]
pub struct Exit {
    /// The code is the one that a shell would report.
    pub code: u8,
    /// Someone asked the command to end, as with Ctrl-C. Its code and its times then say nothing about it.
    pub was_stopped: bool,
    pub seconds: f64,
    /// This is the processor time of the command, and of the descendants that it waited for.
    pub cpu_seconds: f64,
}

impl Exit {
    pub fn has_failed(&self) -> bool {
        self.code != 0 && !self.was_stopped
    }
}

/// A tally says how many of some attempts failed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    pub all: u64,
    pub failed: u64,
    /// This says how one of them failed, such as by the name of an exception.
    pub example: Option<String>,
}

impl Tally {
    pub fn of_successes(all: u64) -> Self {
        Self {
            all,
            ..Self::default()
        }
    }

    /// `failure` describes the one attempt, if it failed.
    pub fn of_one(failure: Option<&str>) -> Self {
        let mut tally = Self::default();
        tally.count(failure);
        tally
    }

    /// Counts one more attempt, which `failure` describes if it failed.
    pub fn count(&mut self, failure: Option<&str>) {
        self.all += 1;
        if let Some(failure) = failure {
            self.failed += 1;
            self.example.get_or_insert_with(|| failure.to_owned());
        }
    }

    pub fn add(&mut self, other: &Self) {
        self.all = self.all.saturating_add(other.all);
        self.failed = self.failed.saturating_add(other.failed);
        self.example = self.example.take().or_else(|| other.example.clone());
    }

    pub fn failed_share(&self) -> f64 {
        self.failed as f64 / self.all.max(1) as f64
    }
}

/// A unit is something that a run's work is counted in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    /// Only those that were completed count.
    Requests,
    OutputTokens,
    /// A client finds these in the text that it got. Other text has a few more or fewer.
    TokensInText,
    /// This is the sum of the steps' loads, which are tokens or else batch sizes.
    Load,
    Steps,
}

/// Both times are nanoseconds, from the start of a run's first section or step to the end of its last.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct WholeTime {
    /// This leaves out only the time in which the program said that it was idle.
    pub busy: f64,
    /// This is the part of that which lies in no section.
    pub outside: f64,
}

/// Steps of one kind can be expected to take the same time.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct StepKind {
    pub role: Option<String>,
    pub phase: String,
    /// Large loads are rounded.
    pub batch: Option<u32>,
    pub tokens: Option<u32>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StepGroup {
    pub kind: StepKind,
    pub count: u64,
    pub total_ns: f64,
}

/// This is what a run did, apart from the durations of its sections. What its files cannot tell is left empty.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Work {
    pub time: Option<WholeTime>,
    pub amounts: BTreeMap<Unit, f64>,
    pub steps: Vec<StepGroup>,
    /// These are the calls of each section that raised in any, by its full path.
    pub raised: Option<BTreeMap<String, Tally>>,
    pub requests: Option<Tally>,
    /// This is the mean number of nanoseconds from the arrival of a finished request to its end.
    pub request_time: Option<f64>,
    /// These are the samples of each metric. One fails if it is not finite, or is zero where higher is better.
    pub metrics: BTreeMap<String, Tally>,
    /// Only a metric with several samples has a mean here.
    pub metric_means: BTreeMap<String, f64>,
}
