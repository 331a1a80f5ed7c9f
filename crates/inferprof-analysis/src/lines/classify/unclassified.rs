//! What can still be said of a line that fits no rule.

use super::case::Case;
use super::diagnosis::Diagnosis;
use crate::lines::class::Class;
use crate::lines::pattern::Pattern;
use crate::lines::syntax::Call;
use crate::lines::thresholds::{BATCHABLE_ROUNDS, TINY_OPERATION_NS};

pub fn unclassified(case: &Case) -> Diagnosis {
    let diagnosis = |pattern, sign: &str| Diagnosis::new(Class::Unclassified, pattern, sign);
    if case.syntax.text.is_empty() {
        diagnosis(Pattern::Unknown, "has no source to judge it by")
    } else if case.syntax.has_call(Call::sleeps) {
        diagnosis(Pattern::Sleeps, "sleeps")
    } else if let Some(function) = &case.timed.lands_in {
        let sign = format!(
            "spends its time in {}, whose lines are not timed",
            function.name
        );
        diagnosis(Pattern::UntimedCall, &sign)
    } else if case.timed.is_followed {
        let sign = "spends this in untimed code, around the timed functions that it leads to";
        diagnosis(Pattern::Unknown, sign)
    } else if let Some(call) = case.unknown_call() {
        let sign = format!("calls {}, whose lines are not timed", call.label());
        diagnosis(Pattern::UntimedCall, &sign)
    } else if let Some(rounds) = rounds_of_quick_line(case) {
        let sign = format!("does a little for each of {rounds:.0} items");
        Diagnosis::new(Class::Pyloop, Pattern::Loop, sign)
    } else {
        diagnosis(Pattern::Unknown, "fits no known pattern")
    }
}

/// Whatever such a line does, there is little in it to split, and the loop around it is the cost.
fn rounds_of_quick_line(case: &Case) -> Option<f64> {
    let rounds = case.body.rounds_per_entry(case.enclosing_for_loop()?);
    (rounds >= BATCHABLE_ROUNDS && case.timed.per_hit() < TINY_OPERATION_NS).then_some(rounds)
}
