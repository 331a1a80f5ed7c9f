//! The lines under a report's title, which say what ran, where, and for how long.

use inferprof_analysis::sections::{RunSummary, SectionReport};
use inferprof_profile::{Nanos, Run};

use crate::escape::shorten;
use crate::units::{counted, length};

const COMMAND_COLUMNS: usize = 120;
const COMMIT_DIGITS: usize = 10;

/// Each of these keys of the metadata is shown after the words beside it.
const SETTING: [(&str, &str); 5] = [
    ("model_name", "model "),
    ("host", "host "),
    ("python_version", "Python "),
    ("torch_version", "torch "),
    ("gpu_names", ""),
];

/// Returns the facts of the latest run.
pub fn facts(report: &SectionReport) -> Vec<String> {
    let Some(summary) = report.runs.last() else {
        return Vec::new();
    };
    let command = summary.run.command().unwrap_or_default();
    let mut lines = vec![
        shorten(command, COMMAND_COLUMNS),
        setting(&summary.run),
        extent(summary),
        shorten(&roles(summary), COMMAND_COLUMNS),
    ];
    lines.retain(|line| !line.is_empty());
    lines
}

fn roles(summary: &RunSummary) -> String {
    let mut names = Vec::new();
    for process in &summary.roles {
        let rank = process.rank.map(|rank| format!(" rank {rank}"));
        let (role, pid) = (&process.role, process.pid);
        names.push(format!("{role}{} (pid {pid})", rank.unwrap_or_default()));
    }
    names.join(", ")
}

fn setting(run: &Run) -> String {
    let mut parts = Vec::new();
    for (key, prefix) in SETTING {
        if let Some(value) = run.metadata.get(key) {
            parts.push(format!("{prefix}{value}"));
        }
    }
    parts.extend(revision(run));
    parts.join(", ")
}

fn revision(run: &Run) -> Option<String> {
    let commit: String = run
        .metadata
        .get("git_sha")?
        .chars()
        .take(COMMIT_DIGITS)
        .collect();
    let mut text = format!("git {commit}");
    if let Some(branch) = run.metadata.get("git_branch") {
        text += &format!(" on {branch}");
    }
    if run
        .metadata
        .get("git_dirty")
        .is_some_and(|dirty| dirty == "true")
    {
        text += " with changes";
    }
    Some(text)
}

fn extent(summary: &RunSummary) -> String {
    let mut parts = Vec::new();
    if summary.wall > Nanos::ZERO {
        parts.push(length(summary.wall));
    }
    parts.push(counted(summary.processes, "process", "processes"));
    if summary.steps > 0 {
        parts.push(counted(summary.steps, "step", "steps"));
    }
    let failure = summary.run.failure();
    parts.extend(failure.map(|failure| format!("ended with {failure}")));
    parts.join(", ")
}
