use inferprof_profile::{Nanos, TimedFunction, Warning};

use super::listings::{alone, function, in_loop, profile, report, top_hotspot};
use crate::lines::{Class, LineReport, LoopNote};

fn lines(report: &LineReport) -> Vec<u32> {
    report.hotspots.iter().map(|hotspot| hotspot.line).collect()
}

fn two_calls(first: u64, second: u64) -> String {
    format!(
        "| def step(self):
         1 {first}  |     prepare()
         1 {second} |     run()"
    )
}

/// Returns a loop of three lines, of which the last two take 1,000 ns.
fn loop_starting_with(statement: &str, per_hit: u64) -> String {
    let start = in_loop(statement, 50, per_hit);
    format!(
        "{start}
         50 1000 |         second(item)
         50 1000 |         third(item)"
    )
}

#[test]
fn hotspots_have_a_hundredth_of_the_time_and_the_largest_is_first() {
    assert_eq!(lines(&report(&two_calls(10, 990))), [3, 2]);
    assert_eq!(lines(&report(&two_calls(9, 991))), [3]);
}

#[test]
fn a_focus_leaves_out_the_other_lines() {
    let mut focused = function("step", &two_calls(1, 999));
    focused.focus = vec![(2, 2)];
    assert_eq!(lines(&LineReport::new(&profile([focused]))), [2]);
}

#[test]
fn a_loop_is_one_hotspot_until_a_line_has_half_of_it() {
    let even = report(&loop_starting_with("first(item)", 1900));
    assert_eq!(lines(&even), [2]);
    assert_eq!(even.hotspots[0].end_line, 5);
    assert_eq!(even.hotspots[0].class, Class::Pyloop);
    assert_eq!(
        lines(&report(&loop_starting_with("first(item)", 2100))),
        [3, 4, 5]
    );
}

#[test]
fn a_loop_takes_the_class_of_a_telling_line() {
    let hotspot = top_hotspot(&loop_starting_with("json.dumps(item)", 600));
    assert_eq!(hotspot.class, Class::Serialize);
    assert_eq!(hotspot.sign_line, Some(3));
    let minor = top_hotspot(&loop_starting_with("json.dumps(item)", 400));
    assert_eq!(minor.class, Class::Pyloop);
    assert_eq!(minor.sign_line, None);
}

#[test]
fn hit_counts_betray_single_passes_and_nested_loops() {
    let notes = |rounds: u64| {
        let header_hits = rounds + 10;
        let listing = format!(
            "| def step(self):
             11 1            |     for row in rows:
             {header_hits} 1 |         for cell in row:
             {rounds} 100    |             visit(cell)"
        );
        report(&listing).functions.remove(0).notes
    };
    let one_pass = LoopNote::OnePass {
        line: 3,
        entries: 10,
    };
    assert_eq!(notes(10), [one_pass]);
    assert_eq!(notes(39), []);
    assert!(matches!(
        notes(40)[..],
        [LoopNote::Nested { outer_line: 2, .. }]
    ));
}

#[test]
fn a_callee_is_found_by_name_and_counted_once() {
    let caller = function("Engine.step", &alone("self.model(batch)", 10, 1000));
    let callee = function("Model.forward", &alone("attend(batch)", 10, 800));
    let report = LineReport::new(&profile([callee, caller]));
    assert_eq!(report.total, Nanos(10_000));
    assert_eq!(report.functions[0].own, Nanos(2000));
    assert_eq!(report.functions[0].callees[0].name, "Model.forward");
    assert_eq!(report.hotspots[0].function, "Model.forward");
    assert_eq!(report.hotspots[0].reached_through, ["Engine.step"]);
}

#[test]
fn the_rounds_of_a_comprehension_are_not_hits() {
    let listing = "
                | def step(self):
          10 1  |     start()
        5000 90 |     return [request.id for request in batch]";
    assert_eq!(top_hotspot(listing).hits, 10);
}

#[test]
fn one_hit_with_half_of_the_time_is_an_outlier() {
    let outlier = |hits, longest| {
        let mut timed = function("step", &alone("run()", hits, 100));
        timed.lines[0].longest = Nanos(longest);
        LineReport::new(&profile([timed])).hotspots[0].outlier_ns
    };
    assert_eq!(outlier(10, 500), Some(Nanos(500)));
    assert_eq!(outlier(10, 499), None);
    assert_eq!(outlier(9, 800), None);
}

#[test]
fn a_hit_that_was_slow_in_a_timed_callee_is_no_outlier_of_its_caller() {
    let mut timed = function("step", &alone("run()", 10, 100));
    timed.lines[0].longest = Nanos(900);
    timed.lines[0].own = Some(Nanos(100));
    let hotspot = &LineReport::new(&profile([timed])).hotspots[0];
    assert_eq!((hotspot.ns, hotspot.outlier_ns), (Nanos(100), None));
}

#[test]
fn lines_without_source_are_ranked_but_not_classified() {
    let mut timed = function("step", &two_calls(100, 900));
    timed.source = None;
    let report = LineReport::new(&profile([timed]));
    assert_eq!(lines(&report), [3, 2]);
    assert_eq!(report.hotspots[0].class, Class::Unclassified);
}

#[test]
fn a_function_that_ran_long_without_probes_deserves_another_run() {
    let having_missed = |time| {
        let running = TimedFunction {
            name: "serve".into(),
            calls: Some(0),
            missed: Nanos(time),
            ..TimedFunction::default()
        };
        LineReport::new(&profile([function("step", &two_calls(100, 900)), running]))
    };
    assert!(!having_missed(49).deserves_rerun());
    assert_eq!(having_missed(49).warnings, []);
    assert!(having_missed(50).deserves_rerun());
    assert!(matches!(
        having_missed(50).warnings[..],
        [Warning::AlreadyRunning { .. }]
    ));
}
