//! The answer for a run that was compared with a baseline.

use inferprof_analysis::compare::{Comparison, GateResult, Row, RowKind};

use super::parts::{Answer, COSTS, Cost, Next, Tone};
use crate::compare;
use crate::html::Page;

/// Where nothing changed, the new run's own costs and advice stay.
pub fn lead_with_comparison(answer: &mut Answer, comparison: &Comparison, page: &Page) {
    let mut improvements = comparison.improvements();
    improvements.retain(|(_, row)| row.matters);
    let (verdict, tone) = match comparison.outcome {
        GateResult::Regression => ("Regression", Tone::Bad),
        GateResult::Pass if !improvements.is_empty() => ("Faster", Tone::Good),
        GateResult::Pass => ("No regression", Tone::Good),
        GateResult::Inconclusive => ("Inconclusive", Tone::Plain),
    };
    answer.verdict = verdict.into();
    answer.tone = tone;
    // The reason may start with a name, whose letter case must stay.
    let baseline = comparison.baseline_name.as_deref();
    answer.summary = format!(
        "Against the baseline{}, {}",
        baseline
            .map(|name| format!(" ({name})"))
            .unwrap_or_default(),
        compare::reason(comparison)
    );
    answer.split.clear();

    let costs = |rows: &[(&String, &Row)]| {
        let costs = rows.iter().map(|(name, row)| cost(comparison, name, row));
        costs.collect()
    };
    let regressions = comparison.regressions();
    if let Some((name, worst)) = regressions.first() {
        answer.costs_heading = "What got worse";
        answer.costs = costs(&regressions);
        let culprit = worst.explained_by.as_ref().unwrap_or(name);
        answer.next = vec![
            Next::advice(format!("Look at what changed in {culprit}.")),
            Next::command("To see which lines take the time", page.lines_command()),
        ];
    } else if comparison.outcome == GateResult::Pass && !improvements.is_empty() {
        answer.costs_heading = "What got better";
        answer.costs = costs(&improvements);
    } else {
        let reasons = compare::reasons(comparison).into_iter().take(COSTS);
        answer.next.splice(..0, reasons.map(Next::advice));
    }
}

fn cost(comparison: &Comparison, name: &str, row: &Row) -> Cost {
    let (figure, detail) = compare::deciding_figure(comparison, name, row);
    match row.kind {
        RowKind::Section => Cost::of_section(name, figure, detail),
        RowKind::Metric | RowKind::Whole => Cost::unlinked(name.into(), figure, detail),
    }
}
