//! The object that `optimize --json` prints.

use std::borrow::Cow;
use std::io::{self, Write};
use std::path::Path;

use inferprof_analysis::optimize::{
    Attempt, Journal, Measurement, Metric, Round, RoundResult, Sample, Stop, Target,
};
use serde::Serialize;

use super::view::View;
use super::wording::{recommendations, summary, verdict};

#[derive(Serialize)]
struct Report<'a> {
    summary: String,
    stop_reason: Option<Stop>,
    finished: bool,
    worktree: Option<Cow<'a, str>>,
    branch: Option<&'a str>,
    base: &'a str,
    metric: &'a Metric,
    baseline: &'a Sample,
    gpu_summary: Option<&'a str>,
    cumulative: Option<&'a Measurement>,
    rounds: Vec<RoundJson<'a>>,
    last_attempt: Option<AttemptJson<'a>>,
    kept: Vec<Kept<'a>>,
    failed: Vec<Failed<'a>>,
    not_applicable: &'a [String],
    hotspots: &'a [Target],
    recommendations: Vec<String>,
    recordings: Cow<'a, str>,
}

#[derive(Serialize)]
struct RoundJson<'a> {
    label: &'a str,
    cpu_affinity: Option<&'a str>,
    attempts: Vec<AttemptJson<'a>>,
}

#[derive(Serialize)]
struct AttemptJson<'a> {
    #[serde(flatten)]
    attempt: &'a Attempt,
    verdict: String,
}

#[derive(Serialize)]
struct Kept<'a> {
    label: &'a str,
    commit: Option<&'a str>,
}

#[derive(Serialize)]
struct Failed<'a> {
    label: &'a str,
    outcome: RoundResult,
    verdict: String,
}

pub fn write_json(view: &View, out: impl Write) -> io::Result<()> {
    let journal = view.journal;
    let metric = &journal.metric;
    let rounds = journal
        .rounds
        .iter()
        .map(|round| RoundJson::new(round, metric));
    let last_attempt = journal.attempts().last();
    let report = Report {
        summary: summary(view),
        stop_reason: journal.stop_reason.or(view.advice),
        finished: view.worktree.is_none(),
        worktree: view.worktree.as_deref().map(Path::to_string_lossy),
        branch: journal.branch.as_deref(),
        base: view.base,
        metric,
        baseline: &journal.baseline,
        gpu_summary: journal.gpu_summary.as_deref(),
        cumulative: journal.cumulative.as_ref(),
        rounds: rounds.collect(),
        last_attempt: last_attempt.map(|attempt| AttemptJson::new(attempt, metric)),
        kept: kept(journal),
        failed: failed(journal),
        not_applicable: &journal.not_applicable,
        hotspots: &journal.hotspots,
        recommendations: recommendations(view),
        recordings: view.recordings.to_string_lossy(),
    };
    crate::json::write(out, &journal.warnings, report)
}

fn kept(journal: &Journal) -> Vec<Kept<'_>> {
    let kept = journal.kept().map(|attempt| Kept {
        label: &attempt.label,
        commit: attempt.commit.as_deref(),
    });
    kept.collect()
}

fn failed(journal: &Journal) -> Vec<Failed<'_>> {
    journal
        .attempts()
        .filter(|attempt| attempt.outcome != RoundResult::Kept)
        .map(|attempt| Failed {
            label: &attempt.label,
            outcome: attempt.outcome,
            verdict: verdict(attempt, &journal.metric),
        })
        .collect()
}

impl<'a> RoundJson<'a> {
    fn new(round: &'a Round, metric: &Metric) -> Self {
        let attempts = round.attempts.iter();
        Self {
            label: &round.label,
            cpu_affinity: round.cpu_affinity.as_deref(),
            attempts: attempts
                .map(|attempt| AttemptJson::new(attempt, metric))
                .collect(),
        }
    }
}

impl<'a> AttemptJson<'a> {
    fn new(attempt: &'a Attempt, metric: &Metric) -> Self {
        Self {
            attempt,
            verdict: verdict(attempt, metric),
        }
    }
}
