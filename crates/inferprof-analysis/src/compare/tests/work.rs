//! A pass needs the same work, done successfully.

use GateResult::{Inconclusive, Pass, Regression};
use inferprof_profile::Better::{Higher, Lower};
use inferprof_profile::{Exit, StepGroup, StepKind, Tally, Unit, Warning, WholeTime};

use super::helpers::{compare, compare_all, run, steady, step};
use crate::compare::{Doubt, Gate, GateResult, RunFigures, Status};
use crate::sections::PathFilter;

fn ending_with(code: u8, was_stopped: bool) -> RunFigures {
    let mut figures = step(1000);
    figures.run.exit = Some(Exit {
        code,
        was_stopped,
        seconds: 1.0,
        cpu_seconds: 1.0,
    });
    figures
}

/// Returns a run of 100 calls, of which `failed` raised.
fn raising(failed: u64) -> RunFigures {
    let mut figures = run(&[("step", vec![1000; 100])]);
    let tally = Tally {
        all: 100,
        failed,
        example: None,
    };
    figures.work.raised = Some([("step".to_owned(), tally)].into());
    figures
}

fn calls(count: usize) -> RunFigures {
    run(&[("step", vec![1000; count])])
}

fn timed(mut figures: RunFigures, outside: f64) -> RunFigures {
    let busy = figures.sections["step"].total() + outside;
    figures.work.time = Some(WholeTime { busy, outside });
    figures
}

/// Each group is a batch size, the number of steps with it, and the time of each.
fn serving(groups: &[(u32, u64, f64)]) -> RunFigures {
    let lengths = groups
        .iter()
        .flat_map(|&(_, count, time)| vec![time as i64; count as usize]);
    let mut figures = run(&[("forward", lengths.collect())]);
    for &(batch, count, time) in groups {
        let kind = StepKind {
            role: None,
            phase: "decode".into(),
            batch: Some(batch),
            tokens: None,
        };
        figures.work.steps.push(StepGroup {
            kind,
            count,
            total_ns: time * count as f64,
        });
    }
    figures
}

#[test]
fn runs_that_fail_are_a_regression_and_one_that_does_is_a_doubt() {
    let outcome = |failing: usize| {
        let mut new = vec![ending_with(0, false); 5];
        new[..failing].fill(ending_with(1, false));
        compare_all(&vec![ending_with(0, false); 5], &new).outcome
    };
    assert_eq!([0, 1, 3].map(outcome), [Pass, Inconclusive, Regression]);
}

#[test]
fn a_baseline_needs_one_run_that_succeeded() {
    let mut baseline = vec![ending_with(1, false); 5];
    let new = vec![ending_with(0, false); 5];
    assert_eq!(compare_all(&baseline, &new).doubts, [Doubt::BaselineFailed]);
    baseline[..3].clone_from_slice(&new[..3]);
    let comparison = compare_all(&baseline, &new);
    assert_eq!(comparison.outcome, Pass);
    assert_eq!(
        comparison.warnings,
        [Warning::FailedRunsLeftOut { count: 2 }]
    );
}

#[test]
fn a_server_may_be_stopped_but_not_a_program_that_used_to_end() {
    let stopped = || ending_with(130, true);
    assert_eq!(compare(stopped(), stopped()).outcome, Pass);
    assert_eq!(
        compare(ending_with(0, false), stopped()).doubts,
        [Doubt::Stopped]
    );
}

#[test]
fn exceptions_count_when_there_are_more_or_when_most_calls_raise() {
    for (before, after, outcome) in [
        (0, 1, Regression),
        (10, 11, Pass),
        (10, 30, Regression),
        (30, 0, Pass),
        (90, 90, Inconclusive),
    ] {
        let comparison = compare(raising(before), raising(after));
        assert_eq!(comparison.outcome, outcome, "{before} to {after}");
    }
}

#[test]
fn a_baseline_that_cannot_tell_of_exceptions_is_a_note_unless_many_calls_raise() {
    let few = compare(calls(100), raising(5));
    assert_eq!(few.outcome, Pass);
    assert!(matches!(
        few.warnings[..],
        [Warning::EvidenceMissing { .. }]
    ));
    assert_eq!(compare(calls(100), raising(50)).outcome, Inconclusive);
}

#[test]
fn no_metric_that_lacks_a_usable_value_passes() {
    let rate = |value: f64, better| {
        let mut figures = step(1000);
        figures.set_metric("rate", value, better);
        figures
    };
    for (before, after, better, outcome) in [
        (800.0, 0.0, Higher, Regression),
        (800.0, f64::NAN, Higher, Regression),
        (0.0, 0.0, Higher, Inconclusive),
        (f64::NAN, f64::NAN, Lower, Inconclusive),
        (800.0, -800.0, Higher, Inconclusive),
        (50.0, 0.0, Lower, Inconclusive),
        (0.0, 5.0, Lower, Inconclusive),
        (0.0, 0.0, Lower, Pass),
        (-1.0, -2.0, Higher, Regression),
        (-2.0, -1.0, Higher, Pass),
    ] {
        let comparison = compare(rate(before, better), rate(after, better));
        assert_eq!(comparison.outcome, outcome, "{before} to {after}");
    }
    let mut new = vec![rate(800.0, Higher); 5];
    new[0] = step(1000);
    let comparison = compare_all(&vec![rate(800.0, Higher); 5], &new);
    assert_eq!(comparison.doubts, [Doubt::MetricMissing("rate".into())]);
}

#[test]
fn any_loss_of_a_fixed_amount_of_work_is_a_doubt_and_chance_is_not() {
    assert_eq!(compare(calls(100), calls(99)).outcome, Inconclusive);
    let side = |counts: [usize; 3]| counts.map(calls);
    let outcome = |new| compare_all(&side([99, 100, 101]), &side(new)).outcome;
    assert_eq!(outcome([97, 98, 99]), Pass);
    assert_eq!(outcome([79, 80, 81]), Inconclusive);
}

#[test]
fn fewer_calls_for_the_same_tokens_are_the_same_work() {
    let with_tokens = |count, tokens| {
        let mut figures = calls(count);
        figures.work.amounts.insert(Unit::OutputTokens, tokens);
        figures
    };
    let outcome = |tokens| compare(with_tokens(100, 800.0), with_tokens(50, tokens)).outcome;
    assert_eq!([800.0, 400.0].map(outcome), [Pass, Inconclusive]);
}

#[test]
fn more_work_passes_only_if_it_takes_no_longer() {
    assert_eq!(compare(calls(100), calls(300)).outcome, Inconclusive);
    assert_eq!(
        compare(calls(100), run(&[("step", vec![500; 200])])).outcome,
        Pass
    );
}

#[test]
fn time_outside_sections_counts_when_it_lengthens_the_run() {
    let baseline = || timed(step(1000), 100.0);
    assert_eq!(compare(baseline(), timed(step(1000), 500.0)).outcome, Pass);
    assert_eq!(
        compare(baseline(), timed(step(500), 10_100.0)).outcome,
        Pass
    );
    let longer = compare(baseline(), timed(step(1000), 10_100.0));
    assert_eq!(longer.outcome, Regression);
    let cause = longer.whole["(whole run)"].explained_by.as_deref();
    assert_eq!(cause, Some("(time outside all sections)"));
}

#[test]
fn more_idle_time_is_no_loss() {
    let with_idle = |time| steady(&[("step", 1000), ("idle", time)]);
    assert_eq!(compare(with_idle(1000), with_idle(5000)).outcome, Pass);
}

#[test]
fn steps_are_compared_at_equal_load() {
    let live = Gate {
        expects_equal_work: false,
        ..Gate::default()
    };
    let against_light_load = |new| {
        let baseline = vec![serving(&[(1, 90, 1000.0), (8, 10, 3000.0)]); 5];
        live.compare([&baseline, &vec![serving(new); 5]], &PathFilter::default())
    };
    let busier = against_light_load(&[(1, 10, 1000.0), (8, 90, 3000.0)]);
    assert_eq!(busier.outcome, Pass);
    assert_eq!(busier.sections["forward"].status, Status::Inconclusive);
    assert_eq!(busier.warnings, [Warning::LoadDiffers]);
    // The mean step is shorter, and only because the batches are smaller.
    assert_eq!(against_light_load(&[(1, 100, 1150.0)]).outcome, Regression);
    assert_eq!(
        against_light_load(&[(32, 50, 1000.0)]).doubts,
        [Doubt::NoCommonLoad]
    );
}
