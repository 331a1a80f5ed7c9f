//! The sentences that state a comparison's outcome. Every kind of output uses these.

use inferprof_analysis::compare::{Comparison, Figure, GateResult, Row, RowKind, Subject};

use super::doubts::failures;
use crate::units::{counted, number, signed_percent, time};

pub fn summary(comparison: &Comparison) -> String {
    let outcome = match comparison.outcome {
        GateResult::Regression => "Regression",
        GateResult::Pass => "Pass",
        GateResult::Inconclusive => "Inconclusive",
    };
    format!("{outcome}: {}", reason(comparison))
}

/// Returns the reason for the outcome. It starts in lower case, or with a name.
pub fn reason(comparison: &Comparison) -> String {
    let mut text = format!("{} ({}).", finding(comparison), evidence(comparison));
    if let Some(more) = comparison.more_runs().filter(|_| !comparison.is_of_windows) {
        let more = counted(more, "more run", "more runs");
        text += &format!(" About {more} on each side would probably decide.");
    }
    text
}

fn finding(comparison: &Comparison) -> String {
    let threshold = number(comparison.threshold * 100.0);
    if let Some(broken) = comparison.breakages.first() {
        return failures(broken);
    }
    let ruled_out = format!("nothing that matters is more than {threshold}% worse");
    let (worst, best) = (comparison.regressions(), comparison.improvements());
    let best = best.first().filter(|(_, row)| row.matters);
    match (comparison.outcome, worst.first(), best) {
        (GateResult::Regression, Some((name, row)), _) => change(name, row),
        (GateResult::Pass, _, Some((name, row))) => {
            format!("{}, and {ruled_out}", change(name, row))
        }
        (GateResult::Pass, ..) => ruled_out,
        _ => format!("a regression of over {threshold}% is neither shown nor ruled out"),
    }
}

fn evidence(comparison: &Comparison) -> String {
    let runs = comparison.runs;
    if comparison.is_of_windows {
        let new = counted(runs.new, "part", "parts");
        return format!(
            "{new} of the new window against {} of the baseline's",
            runs.baseline
        );
    }
    let new = counted(runs.new, "new run", "new runs");
    let baseline = counted(runs.baseline, "baseline run", "baseline runs");
    format!("{new} against {baseline}")
}

fn change(name: &str, row: &Row) -> String {
    let direction = if row.worsening > 0.0 {
        "worse"
    } else {
        "better"
    };
    let size = row.worsening.abs() * 100.0;
    let figure = match row.deciding {
        Figure::Mean => " in its mean",
        Figure::P99 => " in its P99",
        Figure::Typical | Figure::Failures => "",
    };
    let text = format!("{name} is {size:.1}% {direction}{figure}");
    match &row.explained_by {
        Some(inner) => format!("{text}, mostly because of {inner}"),
        None => text,
    }
}

/// Returns the change of the figure that gave a row its status, and a clause with that figure's two values.
pub fn deciding_figure(comparison: &Comparison, name: &str, row: &Row) -> (String, String) {
    let Some(estimate) = row.deciding_estimate() else {
        let is_about_row = |subject: &Subject| matches!(subject, Subject::Section(it) | Subject::Metric(it) if it == name);
        let mut breakages = comparison.breakages.iter();
        let broken = breakages.find(|broken| is_about_row(&broken.subject));
        return ("fails".into(), broken.map(failures).unwrap_or_default());
    };
    let subject = match (row.kind, row.deciding) {
        (_, Figure::Mean) => "its mean",
        (_, Figure::P99) => "its P99",
        (RowKind::Section, _) => "its median",
        _ => "it",
    };
    let [before, after] = [estimate.baseline, estimate.new].map(|it| value(it, row.kind));
    let mut values = format!("{subject} went from {before} to {after}");
    if let Some(inner) = &row.explained_by {
        values += &format!(", mostly because of {inner}");
    }
    (signed_percent(estimate.change), values)
}

pub fn value(value: f64, kind: RowKind) -> String {
    match kind {
        RowKind::Section | RowKind::Whole => time(value),
        RowKind::Metric => number(value),
    }
}
