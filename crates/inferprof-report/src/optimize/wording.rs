//! The sentences about a loop that every kind of output uses.

use inferprof_analysis::optimize::{Attempt, Measurement, Metric, RoundResult, Stop, Target};

use super::view::View;
use crate::lines::short_path;
use crate::units::counted;

const HOTSPOTS_RECOMMENDED: usize = 3;
const COMMIT_DIGITS: usize = 12;

/// Says what became of an attempt, and why.
pub fn verdict(attempt: &Attempt, metric: &Metric) -> String {
    // The outcomes that mention the gain always have a measurement.
    let measured = attempt
        .measurement
        .as_ref()
        .map(speedup)
        .unwrap_or_default();
    let gain = format!("the gain in {} is {measured}", metric.name);
    let cause = attempt.detail.lines().next().unwrap_or_default();
    match attempt.outcome {
        RoundResult::Kept => format!("Kept: {gain}."),
        RoundResult::Slower => format!("Rolled back as slower: {gain}."),
        RoundResult::NoProvenGain => format!("Rolled back with nothing proven: {gain}."),
        RoundResult::TestsFailed | RoundResult::TestsTimedOut => {
            format!("Rolled back: the tests failed ({cause}).")
        }
        RoundResult::BenchmarkFailed => format!("Rolled back: the benchmark failed ({cause})."),
        RoundResult::Forbidden => format!("Rejected: {cause}."),
        RoundResult::NoChange => "No file was changed.".into(),
        RoundResult::AgentFailed => format!("Rolled back: the agent failed ({cause})."),
    }
}

fn speedup(measured: &Measurement) -> String {
    let Measurement { speedup, runs, .. } = measured;
    let [low, high] = measured.interval;
    format!("{speedup:.2}× ({low:.2} to {high:.2}, from {runs} runs of each)")
}

/// Says what the loop gained, and why it stopped.
pub fn summary(view: &View) -> String {
    let result = result(view);
    if let Some(stop) = view.journal.stop_reason {
        format!("{result} It stopped because {}.", reason(stop))
    } else if let Some(stop) = view.advice {
        format!("{result} It is time to finish: {}.", reason(stop))
    } else {
        result
    }
}

fn result(view: &View) -> String {
    let journal = view.journal;
    let changes = counted(journal.kept().count(), "change", "changes");
    match (&journal.cumulative, &journal.branch) {
        (Some(measured), Some(branch)) => format!(
            "The gain in {} is {}, with {changes} on the branch {branch}.",
            journal.metric.name,
            speedup(measured)
        ),
        (None, Some(branch)) => format!("So far the branch {branch} has {changes}."),
        _ if view.worktree.is_some() => "No change is kept so far.".into(),
        _ if journal.found_nothing_to_try() && !view.is_by_hand => {
            "No change was found that could be tried.".into()
        }
        _ => "No change was proven faster.".into(),
    }
}

fn reason(stop: Stop) -> &'static str {
    match stop {
        Stop::GpuBound => "the GPU is the bottleneck, so faster host code would gain nothing",
        Stop::RoundLimit => "the limit of rounds is reached",
        Stop::OnlyCompute => "only compute is left",
        Stop::DiminishingReturns => "the last two rounds gained under 5%",
        Stop::OnlyArchitectural => "only architectural options are left",
        Stop::NoOptionPassesTests => "no option passes the tests",
        Stop::NoOptionLeft => "no option is left that applies and has not been tried",
        Stop::Finished => "it was finished by hand",
    }
}

/// Says what the user can do next.
pub fn recommendations(view: &View) -> Vec<String> {
    let journal = view.journal;
    let mut lines = Vec::new();
    if let Some(branch) = &journal.branch {
        let base: String = view.base.chars().take(COMMIT_DIGITS).collect();
        lines.push(format!(
            "Review and take the changes: git cherry-pick {base}..{branch}"
        ));
    }
    for hotspot in journal.editable_hotspots().take(HOTSPOTS_RECOMMENDED) {
        if let Some(best) = journal.untried_option(hotspot) {
            lines.push(format!("{}: {}", place(hotspot), best.description));
        }
    }
    if journal.is_benchmark_noisy() {
        let advice = "A longer one, a quieter machine or a higher --max-runs could prove more.";
        lines.push(format!("The benchmark is noisy. {advice}"));
    }
    if journal.stop_reason == Some(Stop::NoOptionLeft) {
        lines.push("For other changes, use --agent, or optimize start for your own edits.".into());
    }
    lines
}

pub fn place(hotspot: &Target) -> String {
    format!("{}:{}", short_path(&hotspot.file), hotspot.line)
}
