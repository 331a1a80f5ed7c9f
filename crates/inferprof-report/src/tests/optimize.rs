use std::collections::BTreeMap;
use std::path::Path;

use inferprof_analysis::lines::Risk;
use inferprof_analysis::optimize::{
    Attempt, BeforeAfter, Choice, Journal, Measurement, Metric, Round, RoundResult, Stop, Target,
};
use insta::assert_snapshot;

use super::support::written;
use crate::optimize::{View, page, write_json};

fn before_after(before: f64, after: f64) -> BeforeAfter {
    BeforeAfter { before, after }
}

fn target() -> Target {
    Target {
        file: "engine.py".into(),
        line: 12,
        end_line: 12,
        function: "Engine.step".into(),
        source: "if token in stops:".into(),
        ns: 2_000_000,
        share: 0.4,
        class: "CONTAINER".into(),
        evidence: "It searches stops again and again.".into(),
        waiting: false,
        options: vec![Choice {
            description: "Make a set of it".into(),
            saving_ns: 1_700_000,
            risk: Risk::Low,
            rewrite: Some("set".into()),
        }],
    }
}

fn measurement() -> Measurement {
    Measurement {
        runs: 5,
        speedup: 1.25,
        interval: [1.2, 1.3],
        p_value: 0.001,
        metrics: BTreeMap::from([("tokens_per_s".into(), before_after(800.0, 1000.0))]),
    }
}

/// Returns a round whose first attempt failed the tests, and whose second was kept.
fn round() -> Round {
    let failed = Attempt {
        label: "round1".into(),
        hotspot: None,
        option: "Skip the check".into(),
        outcome: RoundResult::TestsFailed,
        detail: "exit code 1\nFAILED test_stops".into(),
        diff: String::new(),
        commit: None,
        hotspot_ns: None,
        function_ns: None,
        measurement: None,
    };
    let kept = Attempt {
        label: "round1b".into(),
        hotspot: Some(target()),
        option: "Make a set of it".into(),
        outcome: RoundResult::Kept,
        detail: String::new(),
        diff: "+stops = set(stops)\n".into(),
        commit: Some("89abcdef".into()),
        hotspot_ns: Some(before_after(20_000.0, 900.0)),
        function_ns: Some(before_after(50_000.0, 31_000.0)),
        measurement: Some(measurement()),
    };
    Round {
        label: "round1".into(),
        cpu_affinity: Some("0-7".into()),
        attempts: vec![failed, kept],
        is_over: true,
    }
}

fn journal() -> Journal {
    let baseline = Round {
        label: "round0".into(),
        ..Round::default()
    };
    Journal {
        metric: Metric {
            name: "tokens_per_s".into(),
            higher_is_better: true,
        },
        baseline: BTreeMap::from([("tokens_per_s".into(), 800.0)]),
        gpu_summary: None,
        rounds: vec![baseline, round()],
        hotspots: vec![target()],
        not_applicable: vec!["hoist at engine.py:20: the loop changes its input".into()],
        stop_reason: Some(Stop::NoOptionLeft),
        cumulative: Some(measurement()),
        branch: Some("inferprof/faster".into()),
        warnings: Vec::new(),
    }
}

fn view(journal: &Journal) -> View<'_> {
    View {
        journal,
        base: "0123456789abcdef",
        folder: Path::new("optimize-1"),
        recordings: "optimize-1/profiling".into(),
        worktree: None,
        is_by_hand: false,
        advice: None,
    }
}

#[test]
fn text() {
    assert_snapshot!(page(&view(&journal()), false).text());
}

#[test]
fn markdown() {
    assert_snapshot!(page(&view(&journal()), true).markdown());
}

#[test]
fn json() {
    assert_snapshot!(written(|out| write_json(&view(&journal()), out)));
}
