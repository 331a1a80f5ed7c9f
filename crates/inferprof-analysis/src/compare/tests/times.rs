use inferprof_profile::{Better, BlindSpot, Warning};

use super::helpers::{compare, compare_all, run, steady, step, with_metadata, with_rate};
use crate::compare::{Comparison, Doubt, Figure, Gate, GateResult, RunFigures, Sides, Status};
use crate::sections::{Clock, PathFilter};

fn vanished(path: &str) -> Doubt {
    Doubt::Vanished {
        path: path.into(),
        is_outermost: true,
    }
}

fn blind_spots(comparison: &Comparison) -> Vec<BlindSpot> {
    let changes = comparison
        .warnings
        .iter()
        .filter_map(|warning| match warning {
            Warning::NotJudged { change, .. } => Some(*change),
            _ => None,
        });
    changes.collect()
}

#[test]
fn the_status_follows_the_threshold() {
    for (time, status, outcome) in [
        (890, Status::Improved, GateResult::Pass),
        (910, Status::Unchanged, GateResult::Pass),
        (1080, Status::Unchanged, GateResult::Pass),
        // The change is within the threshold, but its upper bound is not.
        (1090, Status::Inconclusive, GateResult::Inconclusive),
        (1110, Status::Regressed, GateResult::Regression),
    ] {
        let comparison = compare(step(1000), step(time));
        assert_eq!(comparison.sections["step"].status, status, "{time}");
        assert_eq!(comparison.outcome, outcome, "{time}");
    }
}

#[test]
fn one_slow_run_is_a_doubt_and_no_regression() {
    let new = [1000, 1000, 1000, 1000, 3000].map(step);
    let comparison = compare_all(&vec![step(1000); 5], &new);
    assert_eq!(comparison.outcome, GateResult::Inconclusive);
    assert!(matches!(&comparison.doubts[0], Doubt::Noisy { name, .. } if name == "step"));
}

#[test]
fn an_early_look_demands_more_evidence() {
    let outcome = |most, time| {
        let gate = Gate::default().for_pairs(1, 1, most);
        let sides: [&[_]; 2] = [&[step(1000)], &[step(time)]];
        gate.compare(sides, &PathFilter::default()).outcome
    };
    assert_eq!(outcome(1, 1160), GateResult::Regression);
    assert_eq!(outcome(10, 1160), GateResult::Inconclusive);
    assert_eq!(outcome(1, 1000), GateResult::Pass);
    assert_eq!(outcome(10, 1000), GateResult::Inconclusive);
}

#[test]
fn pairs_cancel_what_the_machine_does_to_both_runs() {
    let outcome = |is_paired, factor: f64| {
        let machine = [1000.0, 1500.0, 1100.0, 1800.0, 1300.0];
        let side = |factor: f64| machine.map(|time| step((time * factor) as i64));
        let gate = Gate {
            is_paired,
            ..Gate::default()
        };
        gate.compare([&side(1.0), &side(factor)], &PathFilter::default())
            .outcome
    };
    assert_eq!(outcome(false, 1.0), GateResult::Inconclusive);
    assert_eq!(outcome(true, 1.0), GateResult::Pass);
    assert_eq!(outcome(false, 1.15), GateResult::Inconclusive);
    assert_eq!(outcome(true, 1.15), GateResult::Regression);
}

#[test]
fn as_many_more_runs_as_it_asks_for_decide() {
    let with_runs = |count: usize| {
        let times = [900, 1100].into_iter().cycle().take(count);
        let side: Vec<_> = times.map(step).collect();
        compare_all(&side, &side)
    };
    let more = with_runs(4).more_runs().unwrap();
    assert_eq!(with_runs(4 + more).outcome, GateResult::Pass);
    assert_eq!(with_runs(4 + more / 2).outcome, GateResult::Inconclusive);
}

#[test]
fn many_small_sections_cannot_add_up_unseen() {
    let names: Vec<_> = (0..30).map(|number| format!("part{number}")).collect();
    // Each section is too noisy to judge, and their sum is not.
    let side = |factor: f64| -> Vec<_> {
        let time = |part: usize, run: usize| ([500.0, 1500.0][(part + run) % 2] * factor) as i64;
        let sections = |run| {
            let parts = names.iter().enumerate();
            Vec::from_iter(parts.map(|(part, name)| (name.as_str(), time(part, run))))
        };
        (0..5).map(|run| steady(&sections(run))).collect()
    };
    assert_eq!(
        compare_all(&side(1.0), &side(1.0)).outcome,
        GateResult::Pass
    );
    let slower = compare_all(&side(1.0), &side(1.3));
    assert_eq!(slower.regressions()[0].0, "(whole run)");
}

#[test]
fn a_single_run_or_a_table_earns_a_warning() {
    let warnings = |baseline: &[RunFigures]| compare_all(baseline, &[step(9), step(9)]).warnings;
    assert_eq!(warnings(&[step(9), step(9)]), []);
    assert!(matches!(
        warnings(&[step(9)])[..],
        [Warning::SingleRun { .. }]
    ));
    let mut table = step(9);
    table.run.capabilities.has_samples = false;
    assert!(matches!(
        warnings(&[table])[..],
        [Warning::NoSamples { .. }]
    ));
}

#[test]
fn a_section_with_enough_time_matters_however_few_its_samples() {
    let matters = |time: i64, samples: usize| {
        let figures = run(&[
            ("part", vec![time; samples]),
            ("rest", vec![1000 - time; samples]),
        ]);
        compare(figures.clone(), figures).sections["part"].matters
    };
    assert!(matters(51, 10));
    assert!(!matters(49, 10));
    assert!(matters(51, 1));
}

#[test]
fn a_minor_section_can_regress_but_is_listed_last() {
    let baseline = steady(&[("log", 10), ("sample", 1000), ("step", 1000)]);
    let new = steady(&[("log", 50), ("sample", 1200), ("step", 1500)]);
    let comparison = compare(baseline, new);
    let names: Vec<_> = comparison
        .regressions()
        .into_iter()
        .map(|(name, _)| name)
        .collect();
    assert_eq!(names, ["step", "sample", "log"]);
}

#[test]
fn a_slower_tail_shows_in_the_p99_or_else_in_the_mean() {
    let with_tail = |samples: usize| {
        let mut durations = vec![1000; samples];
        durations[..20].fill(9000);
        compare(
            run(&[("step", vec![1000; samples])]),
            run(&[("step", durations)]),
        )
    };
    for (samples, figure) in [(200, Figure::P99), (199, Figure::Mean)] {
        let comparison = with_tail(samples);
        assert_eq!(comparison.outcome, GateResult::Regression);
        assert_eq!(comparison.sections["step"].deciding, figure);
    }
}

#[test]
fn many_more_calls_earn_a_warning() {
    let warned = |calls| blind_spots(&compare(step(1000), run(&[("step", vec![1000; calls])])));
    assert_eq!(warned(29), []);
    assert_eq!(warned(30), [BlindSpot::MoreCalls { factor: 1.5 }]);
}

#[test]
fn a_new_section_is_a_doubt_if_it_adds_more_than_the_threshold() {
    let with = |time| compare(step(1000), steady(&[("step", 1000), ("extra", time)]));
    assert_eq!(with(20).outcome, GateResult::Pass);
    let comparison = with(1000);
    assert_eq!(comparison.sections["extra"].status, Status::Added);
    assert!(matches!(comparison.doubts[..], [Doubt::NewSections { .. }]));
    assert_eq!(blind_spots(&comparison), [BlindSpot::Added { share: 0.5 }]);
}

#[test]
fn a_removed_section_is_a_doubt_if_it_mattered() {
    let without = |time| compare(steady(&[("step", 1000), ("extra", time)]), step(1000));
    assert_eq!(without(10).sections["extra"].status, Status::Removed);
    assert_eq!(without(10).doubts, []);
    assert_eq!(without(100).doubts, [vanished("extra")]);
}

#[test]
fn a_section_that_most_new_runs_lack_is_a_doubt() {
    let whole = steady(&[("step", 1000), ("extra", 1000)]);
    let doubts = |lacking: usize| {
        let mut new = vec![whole.clone(); 5];
        new[..lacking].fill(step(1000));
        compare_all(&vec![whole.clone(); 5], &new).doubts
    };
    assert!(matches!(doubts(2)[0], Doubt::OtherAmount(_)));
    assert_eq!(doubts(3)[0], vanished("extra"));
}

#[test]
fn sides_with_nothing_in_common_are_inconclusive() {
    let comparison = compare(step(1000), steady(&[("other", 1000)]));
    assert_eq!(comparison.outcome, GateResult::Inconclusive);
    assert_eq!(comparison.doubts[0], Doubt::NothingInCommon);
}

#[test]
fn different_clocks_are_not_compared() {
    let on_clock = |clock| {
        let mut figures = step(2000);
        figures.sections.get_mut("step").unwrap().clock = clock;
        compare(step(1000), figures)
    };
    let mixed = on_clock(Some(Clock::GpuEvent));
    assert_eq!(mixed.doubts, [Doubt::Clock("step".into())]);
    assert_eq!(mixed.outcome, GateResult::Inconclusive);
    assert_eq!(on_clock(None).outcome, GateResult::Regression);
}

#[test]
fn the_kind_of_gpu_counts_and_not_their_number() {
    let on = |gpus| with_metadata(step(1000), "gpu_names", gpus);
    assert_eq!(compare(on("H100"), on("H100, H100")).doubts, []);
    assert_eq!(compare(on("H100"), step(1000)).doubts, []);
    let gpus = Sides::from(["H100".to_owned(), "A100".to_owned()]);
    assert_eq!(compare(on("H100"), on("A100")).doubts, [Doubt::Gpus(gpus)]);
}

#[test]
fn a_different_affinity_only_warns() {
    let on = |cpus| with_metadata(step(1000), "cpu_affinity", cpus);
    let comparison = compare(on("0-3"), on("0-7"));
    assert_eq!(comparison.outcome, GateResult::Pass);
    assert!(matches!(
        comparison.warnings[..],
        [Warning::AffinityDiffers { .. }]
    ));
}

#[test]
fn tracing_one_side_voids_even_a_regression() {
    let traced = |time| RunFigures {
        is_traced: true,
        ..step(time)
    };
    let comparison = compare(step(1000), traced(2000));
    assert_eq!(comparison.doubts, [Doubt::Tracing]);
    assert_eq!(comparison.outcome, GateResult::Inconclusive);
    assert_eq!(
        compare(traced(1000), traced(2000)).outcome,
        GateResult::Regression
    );
}

#[test]
fn a_change_is_explained_by_the_deepest_section_with_most_of_it() {
    let nested = |outer, middle, inner| steady(&[("a", outer), ("a/b", middle), ("a/b/c", inner)]);
    let culprit = |new| {
        compare(nested(1000, 500, 100), new).sections["a"]
            .explained_by
            .clone()
    };
    assert_eq!(culprit(nested(2000, 1490, 1000)).as_deref(), Some("a/b/c"));
    assert_eq!(culprit(nested(2000, 1010, 100)).as_deref(), Some("a/b"));
    assert_eq!(culprit(nested(2000, 990, 100)), None);
}

#[test]
fn a_metric_is_judged_in_its_own_direction() {
    let halved = |better| {
        let rate = |value| with_rate(step(1000), value, better);
        compare(rate(100.0), rate(50.0))
    };
    assert_eq!(halved(Some(Better::Higher)).outcome, GateResult::Regression);
    assert_eq!(
        halved(Some(Better::Lower)).metrics["rate"].status,
        Status::Improved
    );
    let undirected = halved(None);
    assert_eq!(undirected.outcome, GateResult::Pass);
    assert!(matches!(
        undirected.warnings[..],
        [Warning::MetricNotJudged { .. }]
    ));
}

#[test]
fn an_unsettled_metric_is_a_doubt() {
    let rate = |value| with_rate(step(1000), value, Some(Better::Lower));
    assert_eq!(
        compare(rate(100.0), rate(109.0)).outcome,
        GateResult::Inconclusive
    );
}
