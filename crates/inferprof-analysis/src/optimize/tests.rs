use super::{
    Attempt, Choice, Journal, Measurement, Metric, Round, RoundResult, Sample, Stop, Target,
};
use crate::lines::{Class, Risk};

fn metric(higher_is_better: bool) -> Metric {
    Metric {
        name: "rate".into(),
        higher_is_better,
    }
}

fn measure(before: [f64; 5], after: [f64; 5], higher_is_better: bool) -> Option<Measurement> {
    let samples = |values: [f64; 5]| values.map(|value| Sample::from([("rate".into(), value)]));
    let sides = [samples(before).to_vec(), samples(after).to_vec()];
    Measurement::new(&sides, &metric(higher_is_better))
}

fn measurement(speedup: f64, best_case: f64, p_value: f64) -> Measurement {
    Measurement {
        runs: 5,
        speedup,
        interval: [2.0 * speedup - best_case, best_case],
        p_value,
        metrics: Default::default(),
    }
}

fn attempt(outcome: RoundResult, measurement: Option<Measurement>) -> Attempt {
    Attempt {
        label: String::new(),
        hotspot: None,
        option: String::new(),
        outcome,
        detail: String::new(),
        diff: String::new(),
        commit: None,
        hotspot_ns: None,
        function_ns: None,
        measurement,
    }
}

fn kept(speedup: f64) -> Attempt {
    attempt(RoundResult::Kept, Some(measurement(speedup, speedup, 0.0)))
}

fn unproven(best_case: f64) -> Attempt {
    attempt(
        RoundResult::NoProvenGain,
        Some(measurement(1.0, best_case, 0.5)),
    )
}

/// Returns a journal with the baseline, and then one finished round for each list of attempts.
fn journal(rounds: Vec<Vec<Attempt>>) -> Journal {
    let all_rounds = [Vec::new()].into_iter().chain(rounds);
    let finished = |attempts| Round {
        attempts,
        is_over: true,
        ..Round::default()
    };
    Journal {
        metric: metric(true),
        baseline: Sample::new(),
        gpu_summary: None,
        rounds: all_rounds.map(finished).collect(),
        hotspots: Vec::new(),
        not_applicable: Vec::new(),
        stop_reason: None,
        cumulative: None,
        branch: None,
        warnings: Vec::new(),
    }
}

/// Returns a target of 1,000 ns, whose one option would save 600.
fn target(class: Class, share: f64, risk: Risk) -> Target {
    Target {
        file: "engine.py".into(),
        line: 1,
        end_line: 1,
        function: "step".into(),
        source: String::new(),
        ns: 1000,
        share,
        class: class.to_string(),
        evidence: String::new(),
        waiting: false,
        options: vec![Choice {
            description: String::new(),
            saving_ns: 600,
            risk,
            rewrite: None,
        }],
    }
}

#[test]
fn only_a_clear_gain_is_kept() {
    let steady = [100.0, 101.0, 99.0, 100.0, 100.0];
    let noisy = [70.0, 130.0, 100.0, 85.0, 115.0];
    let verdict = |before: [f64; 5], factor: f64, higher_is_better| {
        let after = before.map(|value| value * factor);
        measure(before, after, higher_is_better)
            .unwrap()
            .verdict(5, 20)
    };
    assert_eq!(verdict(steady, 1.1, true), Some(RoundResult::Kept));
    assert_eq!(verdict(steady, 1.1, false), Some(RoundResult::Slower));
    assert_eq!(verdict(steady, 0.99, true), Some(RoundResult::NoProvenGain));
    // Noise that both runs of a pair share hides nothing, and noise of their own does.
    assert_eq!(verdict(noisy, 1.1, true), Some(RoundResult::Kept));
    let unrelated = measure(noisy, steady.map(|value| value * 1.1), true);
    assert_eq!(unrelated.unwrap().verdict(5, 20), None);
}

#[test]
fn a_metric_of_zero_cannot_be_measured() {
    assert!(measure([1.0; 5], [1.0, 1.0, 0.0, 1.0, 1.0], true).is_none());
}

#[test]
fn halving_a_time_is_a_speedup_of_two() {
    let measured = measure([100.0; 5], [50.0; 5], false).unwrap();
    let [low, high] = measured.interval;
    assert!((measured.speedup - 2.0).abs() < 1e-9);
    assert!(low < 2.0 && 2.0 < high);
}

#[test]
fn a_gain_must_be_large_enough_and_proven_over_all_looks() {
    assert_eq!(
        measurement(1.021, 1.03, 0.01).verdict(5, 5),
        Some(RoundResult::Kept)
    );
    assert_eq!(measurement(1.019, 1.03, 0.01).verdict(5, 5), None);
    assert_eq!(measurement(1.021, 1.03, 0.01).verdict(5, 10), None);
}

#[test]
fn a_change_is_given_up_once_it_cannot_gain_enough() {
    let verdict = |speedup, best_case| measurement(speedup, best_case, 0.5).verdict(5, 5);
    assert_eq!(verdict(1.0, 1.021), None);
    assert_eq!(verdict(1.0, 1.019), Some(RoundResult::NoProvenGain));
    assert_eq!(verdict(0.981, 0.99), Some(RoundResult::NoProvenGain));
    assert_eq!(verdict(0.979, 1.01), Some(RoundResult::NoProvenGain));
    assert_eq!(verdict(0.979, 0.99), Some(RoundResult::Slower));
}

#[test]
fn the_loop_stops_when_two_rounds_gain_little() {
    let stop = |last| journal(vec![vec![kept(1.02)], vec![kept(last)]]).stop_after_round(9);
    assert_eq!(stop(1.025), Some(Stop::DiminishingReturns));
    assert_eq!(stop(1.035), None);
}

#[test]
fn the_baseline_does_not_count_towards_the_limit_of_rounds() {
    let one_round = journal(vec![vec![kept(1.5)]]);
    assert_eq!(one_round.stop_after_round(1), Some(Stop::RoundLimit));
    assert_eq!(one_round.stop_after_round(2), None);
}

#[test]
fn failing_tests_stop_the_loop_only_if_nothing_was_measured() {
    let failed = || attempt(RoundResult::TestsFailed, None);
    let blocked = journal(vec![vec![failed()]]);
    assert_eq!(blocked.stop_after_round(9), Some(Stop::NoOptionPassesTests));
    assert_eq!(
        blocked.stop_for_lack_of_options(),
        Stop::NoOptionPassesTests
    );
    assert_eq!(
        journal(vec![vec![failed(), unproven(1.01)]]).stop_after_round(9),
        None
    );
}

#[test]
fn the_remaining_hotspots_say_why_no_option_is_left() {
    let stop = |class, share: f64, risk| {
        let mut journal = journal(Vec::new());
        journal.hotspots = vec![
            target(class, share, risk),
            target(Class::Pyloop, 1.0 - share, Risk::Low),
        ];
        journal.stop_for_lack_of_options()
    };
    assert_eq!(stop(Class::Compute, 0.81, Risk::High), Stop::OnlyCompute);
    assert_eq!(stop(Class::Compute, 0.79, Risk::High), Stop::NoOptionLeft);
    assert_eq!(stop(Class::Comm, 0.81, Risk::High), Stop::OnlyArchitectural);
    assert_eq!(stop(Class::Comm, 0.81, Risk::Medium), Stop::NoOptionLeft);
    assert_eq!(
        stop(Class::Unclassified, 0.81, Risk::High),
        Stop::NoOptionLeft
    );
    assert_eq!(
        journal(Vec::new()).stop_for_lack_of_options(),
        Stop::NoOptionLeft
    );
}

#[test]
fn a_target_promises_its_best_modest_saving() {
    let gain = |class, risk| target(class, 1.0, risk).most_to_gain();
    assert_eq!(gain(Class::Pyloop, Risk::Medium), 600);
    assert_eq!(gain(Class::Unclassified, Risk::High), 200);
    assert_eq!(gain(Class::Compute, Risk::High), 0);
}

#[test]
fn a_benchmark_is_noisy_if_it_left_a_large_gain_open() {
    assert!(journal(vec![vec![unproven(1.11)]]).is_benchmark_noisy());
    assert!(!journal(vec![vec![unproven(1.09)]]).is_benchmark_noisy());
    assert!(!journal(vec![vec![kept(1.5)]]).is_benchmark_noisy());
}
