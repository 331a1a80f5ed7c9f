//! The sentences that say what stands in the way of a pass, and what would settle it.

use inferprof_analysis::compare::{
    Amount, Comparison, Doubt, Failures, GateResult, MOST_RUNS_PROMISED, OtherAmount, Sides,
    Subject,
};
use inferprof_profile::Unit;

use crate::units::{count, counted, number, percent};

/// Returns all of them. The summary has the first breakage already.
pub fn reasons(comparison: &Comparison) -> Vec<String> {
    let breakages = comparison.breakages.iter().skip(1);
    let breakages = breakages.map(|broken| format!("Also, {}.", failures(broken)));
    // More runs cannot turn a regression into a pass.
    let is_moot = |doubt: &&Doubt| {
        comparison.outcome == GateResult::Regression && matches!(doubt, Doubt::Noisy { .. })
    };
    let doubts = comparison.doubts.iter().filter(|doubt| !is_moot(doubt));
    breakages
        .chain(doubts.map(|it| doubt(it, comparison.is_of_windows)))
        .collect()
}

/// Returns a clause that says how the new runs fell short of the baseline's work, if they did.
pub fn missing_work(comparison: &Comparison) -> Option<String> {
    if let Some(broken) = comparison.breakages.first() {
        return Some(failures(broken));
    }
    let mut doubts = comparison.doubts.iter();
    let found = doubts.find(|doubt| doubt.is_about_work())?;
    Some(match found {
        Doubt::Failures(found) => failures(found),
        Doubt::OtherAmount(amount) => other_amount(amount),
        Doubt::Vanished { path, .. } => format!("{path} is no longer called"),
        Doubt::MetricMissing(name) => format!("the metric {name} is missing"),
        _ => "the untouched code crashes".into(),
    })
}

fn doubt(doubt: &Doubt, is_of_windows: bool) -> String {
    match doubt {
        Doubt::NothingInCommon => {
            "The two sides have no section or judged metric in common. Check the paths and the filters."
                .into()
        }
        Doubt::Gpus(Sides { baseline, new }) => {
            format!("The GPUs differ: {baseline} against {new}. Record both sides on one kind.")
        }
        Doubt::Tracing => {
            "The sides were not traced alike, and tracing slows a program. Record both without it.".into()
        }
        Doubt::Clock(path) => {
            format!("{path} was timed with different clocks. Use one gpu= mode, with a GPU on both sides.")
        }
        Doubt::Vanished { path, .. } => {
            format!("{path} mattered and is gone. If that is intended, save a new baseline or --exclude it.")
        }
        Doubt::Failures(found) => {
            let or_else = match found.subject {
                Subject::Section(_) => ", or --exclude the section if it raises by design",
                _ => "",
            };
            format!("Not all work succeeded: {}. Find the cause{or_else}.", failures(found))
        }
        Doubt::BaselineFailed => "Every run of the baseline failed. Record it again.".into(),
        Doubt::Stopped => {
            "A new run was stopped by a signal, whereas the baseline's ended by themselves. Record it again.".into()
        }
        Doubt::OtherAmount(amount) => format!(
            "The sides did different work: {}. If that is intended, use --unequal-work.",
            other_amount(amount)
        ),
        Doubt::MetricMissing(name) => {
            format!("The metric {name} is missing from new runs. If that is intended, save a new baseline.")
        }
        Doubt::MetricNotComparable(name) => {
            format!("The metric {name} is zero in some or all runs, or changes its sign. Check that those runs did their work.")
        }
        Doubt::NewSections { change } => format!(
            "With the new ones, the sections take {} more time. Recordings of both sides would show whether the run does.",
            percent(*change)
        ),
        Doubt::SlowerPace { change } => format!(
            "Each piece of work takes {} more of the time, which less traffic would also explain. Put the wait for work in a section named idle.",
            percent(*change)
        ),
        Doubt::NoCommonLoad => {
            "Too few steps of the two sides have the same load. Compare them under more similar traffic.".into()
        }
        Doubt::Noisy { name, bound, more_runs } => {
            let remedy = remedy_for_noise(*more_runs, is_of_windows);
            format!("{name} may be up to {:.1}% worse. {remedy}", bound * 100.0)
        }
    }
}

fn remedy_for_noise(more_runs: Option<usize>, is_of_windows: bool) -> String {
    match more_runs {
        _ if is_of_windows => "Longer windows may settle it.".into(),
        Some(more) => format!(
            "More runs on both sides would settle it: about {} more.",
            count(more)
        ),
        None => format!(
            "It lies so near the threshold that not even {} would settle it.",
            counted(MOST_RUNS_PROMISED, "more run", "more runs")
        ),
    }
}

/// Returns a clause that starts with a number or a name.
pub fn failures(found: &Failures) -> String {
    let share = format!(
        "{} of {}",
        count(found.new.failed as usize),
        count(found.new.all as usize)
    );
    let how = found.new.example.as_deref();
    let text = match &found.subject {
        Subject::Runs => format!("{share} new runs ended with {}", how.unwrap_or("a failure")),
        Subject::Workers => format!(
            "{share} new runs lost a process to {}",
            how.unwrap_or("a crash")
        ),
        Subject::Requests => match how {
            Some("aborted") => format!("{share} requests were aborted"),
            _ => format!("{share} requests {}", how.unwrap_or("failed")),
        },
        Subject::Section(path) => {
            format!(
                "{path} raised {} in {share} calls",
                how.unwrap_or("an exception")
            )
        }
        Subject::Metric(name) => {
            format!("{name} is {} in {share} samples", how.unwrap_or("unusable"))
        }
    };
    match &found.baseline {
        None => format!("{text}, and the baseline does not say whether that is new"),
        Some(baseline) if baseline.failed == 0 => format!("{text}, against none before"),
        Some(baseline) => format!(
            "{text}, against {} before",
            percent(baseline.failed_share())
        ),
    }
}

fn other_amount(other: &OtherAmount) -> String {
    let what = match &other.amount {
        Amount::Of(Unit::Requests) => "completed requests".into(),
        Amount::Of(Unit::OutputTokens) => "output tokens".into(),
        Amount::Of(Unit::TokensInText) => "tokens in the text of its answers".into(),
        Amount::Of(Unit::Load) => "tokens or batch items in its steps".into(),
        Amount::Of(Unit::Steps) => "steps".into(),
        Amount::Calls { path, .. } => format!("calls of {path}"),
    };
    let [before, after] = [other.means.baseline, other.means.new].map(number);
    format!("a run has {after} {what}, against {before} before")
}
