//! The result of the gate.

use std::collections::BTreeMap;

use inferprof_profile::{Run, Tally, Warning};
use serde::Serialize;

use super::amounts::OtherAmount;
use super::failures::{Failures, Subject};
use super::sides::Sides;
use super::t_test::Estimate;

/// This is the name of the one row of the whole that can stand in for sections.
pub(super) const STEPS: &str = "(step time at equal load)";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Status {
    Regressed,
    Inconclusive,
    Removed,
    Improved,
    Added,
    Unchanged,
}

impl Status {
    /// Returns the status that follows from which sides have a figure at all.
    pub(super) fn of_presence<T>(runs: &Sides<Vec<T>>) -> Self {
        if runs.baseline.is_empty() {
            Self::Added
        } else if runs.new.is_empty() {
            Self::Removed
        } else {
            Self::Inconclusive
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum GateResult {
    Pass,
    Regression,
    Inconclusive,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RowKind {
    /// Its figures are nanoseconds.
    Section,
    /// Its figures are in a unit that only the program knows.
    Metric,
    /// It is about a run as a whole, and its figures are nanoseconds.
    Whole,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Figure {
    /// This is a section's median, and the only figure of any other row.
    Typical,
    Mean,
    P99,
    /// It fails more often, so its times say nothing.
    Failures,
}

/// A row says how one section, one metric or one time of the whole changed.
#[derive(Clone, Debug)]
pub struct Row {
    pub kind: RowKind,
    pub status: Status,
    /// Only a row that matters can hold up a pass. A section that does not has too little of the time.
    pub matters: bool,
    /// Only what both sides have can have estimates.
    pub typical: Option<Estimate>,
    pub mean: Option<Estimate>,
    pub p99: Option<Estimate>,
    /// The status comes from this figure.
    pub deciding: Figure,
    /// Regressions are ranked by this, which is that figure's change for the worse.
    pub worsening: f64,
    /// This names the deepest section inside it that accounts for most of its change.
    pub explained_by: Option<String>,
}

impl Row {
    pub(super) fn new(kind: RowKind, status: Status, typical: Option<Estimate>) -> Self {
        Self {
            kind,
            status,
            matters: true,
            typical,
            mean: None,
            p99: None,
            deciding: Figure::Typical,
            worsening: 0.0,
            explained_by: None,
        }
    }

    pub fn deciding_estimate(&self) -> Option<Estimate> {
        match self.deciding {
            Figure::Typical => self.typical,
            Figure::Mean => self.mean,
            Figure::P99 => self.p99,
            Figure::Failures => None,
        }
    }
}

/// A doubt is a reason why a comparison is no pass.
#[derive(Clone, Debug, PartialEq)]
pub enum Doubt {
    NothingInCommon,
    /// The sides ran on different kinds of GPU.
    Gpus(Sides<String>),
    /// The sides were not traced alike. Not even a regression stands beside this doubt.
    Tracing,
    /// This section was timed with different clocks.
    Clock(String),
    /// This section mattered, and all or most of the new runs lack it.
    Vanished {
        path: String,
        is_outermost: bool,
    },
    /// Something fails, but not clearly more often than it did.
    Failures(Failures),
    /// No run of the baseline succeeded.
    BaselineFailed,
    /// The baseline's runs ended by themselves, and a new one had to be stopped.
    Stopped,
    OtherAmount(OtherAmount),
    /// Some of the new runs lack this metric.
    MetricMissing(String),
    /// This metric is zero in some runs, or has both signs, so it has no relative change.
    MetricNotComparable(String),
    /// The sections take this much more time together, but new ones may only time what was not timed before.
    NewSections {
        change: f64,
    },
    /// The time for each piece of work is this much longer, which less traffic would also explain.
    SlowerPace {
        change: f64,
    },
    /// Too few steps of the two sides have the same load.
    NoCommonLoad,
    /// The change for the worse could be as large as `bound`.
    Noisy {
        name: String,
        bound: f64,
        /// So many more runs a side would probably settle it. None would if it lies at the threshold.
        more_runs: Option<usize>,
    },
}

impl Doubt {
    fn may_be_chance(&self) -> bool {
        match self {
            Self::Noisy { .. } => true,
            Self::OtherAmount(amount) => !amount.is_exact,
            _ => false,
        }
    }

    /// Returns whether the new runs left out work or failed at it. Doing it with fewer inner calls is neither.
    pub fn is_about_work(&self) -> bool {
        match self {
            Self::Failures(_) | Self::BaselineFailed => true,
            Self::MetricMissing(_) => true,
            Self::Vanished { is_outermost, .. } => *is_outermost,
            Self::OtherAmount(amount) => amount.is_less_work(),
            _ => false,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Comparison {
    pub outcome: GateResult,
    pub threshold: f64,
    /// This counts the runs of each side.
    pub runs: Sides<usize>,
    /// Each of those is a part of one time window.
    pub is_of_windows: bool,
    /// This says what the baseline is, in the words that the user chose it with.
    pub baseline_name: Option<String>,
    pub sections: BTreeMap<String, Row>,
    pub metrics: BTreeMap<String, Row>,
    pub whole: BTreeMap<String, Row>,
    /// Each of these fails clearly more often than it did, which is a regression.
    pub breakages: Vec<Failures>,
    pub doubts: Vec<Doubt>,
    pub warnings: Vec<Warning>,
}

impl Comparison {
    pub(super) fn new(threshold: f64, runs: Sides<usize>) -> Self {
        Self {
            outcome: GateResult::Inconclusive,
            threshold,
            runs,
            is_of_windows: false,
            baseline_name: None,
            sections: BTreeMap::new(),
            metrics: BTreeMap::new(),
            whole: BTreeMap::new(),
            breakages: Vec::new(),
            doubts: Vec::new(),
            warnings: Vec::new(),
        }
    }

    /// Returns the rows that regressed. The worst comes first, and minor sections come last.
    pub fn regressions(&self) -> Vec<(&String, &Row)> {
        self.changes(Status::Regressed)
    }

    /// Returns the rows that improved, in the same order.
    pub fn improvements(&self) -> Vec<(&String, &Row)> {
        self.changes(Status::Improved)
    }

    fn changes(&self, status: Status) -> Vec<(&String, &Row)> {
        let has_status = |(_, row): &(&String, &Row)| row.status == status;
        let parts = self.sections.iter().chain(&self.metrics);
        let mut changed: Vec<_> = parts.filter(has_status).collect();
        // The whole is only named when no section accounts for its change.
        let accounts = |(_, row): &(&String, &Row)| row.matters && row.kind == RowKind::Section;
        if !changed.iter().any(accounts) {
            let whole = self.whole.iter().filter(|(_, row)| row.matters);
            changed.extend(whole.filter(has_status));
        }
        changed.sort_by(|(_, a), (_, b)| {
            let rank = |row: &Row| (row.deciding != Figure::Failures, !row.matters);
            let largest_first = b.worsening.abs().total_cmp(&a.worsening.abs());
            rank(a).cmp(&rank(b)).then(largest_first)
        });
        changed
    }

    pub fn could_more_runs_settle(&self) -> bool {
        self.outcome == GateResult::Inconclusive && self.doubts.iter().any(Doubt::may_be_chance)
    }

    /// Returns how many more runs a side would probably decide, if noise is all that stands in the way.
    pub fn more_runs(&self) -> Option<usize> {
        let needed = self.doubts.iter().map(|doubt| match doubt {
            Doubt::Noisy { more_runs, .. } => *more_runs,
            _ => None,
        });
        let needed: Vec<_> = needed.collect::<Option<_>>()?;
        let is_open = self.outcome == GateResult::Inconclusive;
        needed.into_iter().max().filter(|_| is_open)
    }

    /// Adds the comparison of other measurements of the same two sides.
    pub fn absorb(&mut self, other: Self) {
        self.sections.extend(other.sections);
        self.metrics.extend(other.metrics);
        self.whole.extend(other.whole);
        self.breakages.extend(other.breakages);
        self.doubts.extend(other.doubts);
        self.doubts.retain(|doubt| *doubt != Doubt::NothingInCommon);
        Warning::add_new(&mut self.warnings, &other.warnings);
        self.conclude();
    }

    /// Doubts a comparison of result files if any of the `runs` that wrote the new ones has failed.
    pub fn check_exits<'a>(&mut self, runs: impl Iterator<Item = &'a Run>) {
        let mut new = Tally::default();
        for run in runs {
            new.count(run.failure().as_deref());
        }
        if new.failed > 0 {
            let (subject, baseline) = (Subject::Runs, None);
            self.doubts.insert(
                0,
                Doubt::Failures(Failures {
                    subject,
                    baseline,
                    new,
                }),
            );
            self.conclude();
        }
    }

    /// Settles the outcome, once all rows are in.
    pub(super) fn conclude(&mut self) {
        let is_judged = |row: &Row| row.typical.is_some() && row.matters;
        let shares_section = self.sections.values().any(|row| row.typical.is_some());
        let shares_steps = self.whole.contains_key(STEPS);
        if !shares_section && !shares_steps && !self.metrics.values().any(is_judged) {
            self.doubts.insert(0, Doubt::NothingInCommon);
        }
        // The times of different programs, or of a traced and an untraced one, show no regression.
        let is_void = |doubt: &Doubt| matches!(doubt, Doubt::Tracing | Doubt::NothingInCommon);
        let is_slower = !self.doubts.iter().any(is_void) && !self.regressions().is_empty();
        self.outcome = if is_slower || !self.breakages.is_empty() {
            GateResult::Regression
        } else if self.doubts.is_empty() {
            GateResult::Pass
        } else {
            GateResult::Inconclusive
        };
    }
}
