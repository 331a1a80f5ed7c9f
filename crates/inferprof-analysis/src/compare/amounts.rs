//! Checks that the new runs did as much work as the baseline's.

use inferprof_profile::Unit;

use super::figures::RunFigures;
use super::section_runs::{Sections, main_section};
use super::sides::Sides;

/// These count what a program gave out, however it divides that into steps and calls. A prefix cache lowers the load,
/// so that only counts where the others are unknown.
const UNITS_OF_OUTPUT: [&[Unit]; 2] = [&[Unit::TokensInText, Unit::OutputTokens], &[Unit::Load]];

#[derive(Clone, Debug, PartialEq)]
pub enum Amount {
    Of(Unit),
    Calls { path: String, is_outermost: bool },
}

/// This says how much of something a run of each side did, on average.
#[derive(Clone, Debug, PartialEq)]
pub struct OtherAmount {
    pub amount: Amount,
    pub means: Sides<f64>,
    /// All the runs of each side agree, so the difference is no matter of timing.
    pub is_exact: bool,
}

impl OtherAmount {
    fn new(amount: Amount, counts: &Sides<Vec<f64>>) -> Self {
        let varies = |side: &Vec<f64>| side.len() < 2 || side.iter().any(|&count| count != side[0]);
        Self {
            is_exact: !counts.any(varies) && amount != Amount::Of(Unit::TokensInText),
            amount,
            means: counts.means(),
        }
    }

    fn of_unit(unit: Unit, runs: Sides<&[&RunFigures]>) -> Option<Self> {
        let count = |run: &&RunFigures| run.work.amounts.get(&unit).copied();
        let counts: Sides<Vec<_>> = runs.map(|side| side.iter().map(count).collect());
        // A run that says nothing of a unit did none of it, unless no run of its side says anything.
        let is_silent = counts.map(|side| side.iter().all(Option::is_none));
        // Only a recording knows what its sections raised, and it would also have known of any request.
        let is_recorded = runs.new.iter().all(|run| run.work.raised.is_some());
        if is_silent.baseline || is_silent.new && !(unit == Unit::Requests && is_recorded) {
            return None;
        }
        let counts = counts.map(|side| side.iter().map(|count| count.unwrap_or(0.0)).collect());
        Some(Self::new(Amount::Of(unit), &counts))
    }

    pub(super) fn is_less_work(&self) -> bool {
        let is_inner = matches!(
            self.amount,
            Amount::Calls {
                is_outermost: false,
                ..
            }
        );
        self.means.new < self.means.baseline && !is_inner
    }
}

/// Returns each amount that has fallen: at all if every run agrees on it, and otherwise by more than `threshold`.
pub fn shortfalls(
    runs: Sides<&[&RunFigures]>,
    sections: &Sections,
    threshold: f64,
) -> Vec<OtherAmount> {
    let mut amounts = output(runs);
    // A table of statistics counts the calls of any number of runs.
    if amounts.is_empty() && !runs.any(|side| side.iter().any(|run| run.is_summary())) {
        amounts.extend(OtherAmount::of_unit(Unit::Steps, runs));
        for (path, section) in sections {
            let is_in_both = section.median_test.is_some() && !section.is_mostly_gone();
            if section.matters() && is_in_both {
                let amount = Amount::Calls {
                    path: (*path).to_owned(),
                    is_outermost: section.is_outermost,
                };
                amounts.push(OtherAmount::new(amount, &section.calls));
            }
        }
    }
    amounts.splice(..0, OtherAmount::of_unit(Unit::Requests, runs));
    amounts.retain(|amount| {
        let tolerance = if amount.is_exact { 0.0 } else { threshold };
        amount.means.new < amount.means.baseline * (1.0 - tolerance)
    });
    amounts
}

/// Returns the best measure of the whole's work, if it has grown by more than `threshold`.
pub fn growth(
    runs: Sides<&[&RunFigures]>,
    sections: &Sections,
    threshold: f64,
) -> Option<OtherAmount> {
    let calls = main_section(sections).map(|(path, section)| {
        let amount = Amount::Calls {
            path: path.to_owned(),
            is_outermost: true,
        };
        OtherAmount::new(amount, &section.calls)
    });
    let requests = OtherAmount::of_unit(Unit::Requests, runs);
    let best = requests.or(output(runs).into_iter().next()).or(calls)?;
    (best.means.ratio() > 1.0 + threshold).then_some(best)
}

fn output(runs: Sides<&[&RunFigures]>) -> Vec<OtherAmount> {
    let mut known = UNITS_OF_OUTPUT.iter().map(|units| {
        let amounts = units.iter().map(|&unit| OtherAmount::of_unit(unit, runs));
        amounts.flatten().collect::<Vec<_>>()
    });
    known
        .find(|amounts| !amounts.is_empty())
        .unwrap_or_default()
}
