//! Which line opened a section.

use inferprof_profile::TimedFunction;

use super::listings::{function, profile};
use crate::lines::LineReport;
use crate::sections::{PathFilter, Samples, SectionReport};
use crate::test_trace::{Trace, interval};

/// Each section ran once, for so many microseconds. Returns the function and the line of each, or a dash.
fn places(functions: Vec<TimedFunction>, sections: &[(&str, i64)]) -> Vec<String> {
    let mut trace = Trace::new();
    for (start, &(path, length)) in (0..).step_by(1000).zip(sections) {
        trace.section(path, interval(start, start + length));
    }
    let mut samples = Samples::default();
    samples.add(&trace.profile);
    let report = SectionReport::new(samples, &PathFilter::default());
    let lines = LineReport::new(&profile(functions));
    let places = lines.places_of_sections(&report, &Vec::from_iter(&report.rows));
    let place_of = |&(wanted, _): &(&str, i64)| {
        let found = places
            .iter()
            .find(|(path, _)| report.full_path(**path) == wanted);
        found.map_or("-".to_owned(), |(_, &(index, line))| {
            format!("{}:{line}", lines.functions[index].timed.name)
        })
    };
    sections.iter().map(place_of).collect()
}

fn forward(name: &str, nanoseconds: i64) -> TimedFunction {
    let listing = format!(
        "| def {name}():
         2 1 |     with section('forward'):
         1 {nanoseconds} |         run()"
    );
    function(name, &listing)
}

const BOTH_PHASES: [(&str, i64); 2] = [("prefill/forward", 90), ("decode/forward", 10)];

#[test]
fn sections_of_one_name_are_told_apart_by_their_time() {
    let functions = vec![forward("short", 10_000), forward("long", 90_000)];
    assert_eq!(places(functions, &BOTH_PHASES), ["long:2", "short:2"]);
}

#[test]
fn the_sections_around_a_line_count_for_more_than_its_time() {
    let functions = vec![forward("prefill", 10_000), forward("decode", 90_000)];
    assert_eq!(places(functions, &BOTH_PHASES), ["prefill:2", "decode:2"]);
}

#[test]
fn a_section_of_an_untimed_function_has_no_place() {
    assert_eq!(
        places(vec![forward("short", 10_000)], &BOTH_PHASES),
        ["-", "short:2"]
    );
}

#[test]
fn a_name_may_be_formatted_or_that_of_the_function() {
    let listing = "| def step():
         4 1 |     with section(f'layer {index}.{kind}'):
         2 9 |         run()
         2 1 |     with section('head ' + name):
         1 9 |         run()";
    let sections = [
        "layer 1.mlp",
        "layer 2.attention",
        "layer 3",
        "head a",
        "step",
    ];
    assert_eq!(
        places(
            vec![function("step", listing)],
            &sections.map(|name| (name, 1))
        ),
        ["step:2", "step:2", "-", "step:4", "step:1"]
    );
}
