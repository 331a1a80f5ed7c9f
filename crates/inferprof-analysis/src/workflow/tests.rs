use inferprof_profile::{Category, Mark, Role, Time};

use super::{Workflow, Workflows};
use crate::test_trace::{Trace, interval};

fn add(trace: &mut Trace, path: &str, category: Category, start: i64, end: i64) {
    trace.section(path, interval(start, end));
    let name = trace.profile.names.intern(category.into());
    trace.profile.meanings.entry(name).category = Some(category);
    *trace.profile.spans.categories.last_mut().unwrap() = name;
}

/// In each run of 100 µs, a model follows a resize.
fn two_runs() -> Trace {
    let mut trace = Trace::new();
    for start in [0, 1000] {
        add(&mut trace, "request", Category::Request, start, start + 100);
        add(
            &mut trace,
            "request/resize",
            Category::Transform,
            start,
            start + 20,
        );
        add(
            &mut trace,
            "request/detect",
            Category::Model,
            start + 30,
            start + 100,
        );
    }
    trace
}

fn summary(trace: &Trace) -> Workflow {
    let mut workflows = Workflows::default();
    assert!(workflows.add(&trace.profile));
    workflows.summary().unwrap()
}

#[test]
fn a_run_splits_into_models_transformations_and_the_rest() {
    let workflow = summary(&two_runs());
    assert_eq!(workflow.critical_path, ["resize", "detect"]);
    assert_eq!(workflow.split.model_ns, 70_000.0);
    assert_eq!(workflow.split.transformation_ns, 20_000.0);
    assert_eq!(workflow.split.orchestration_ns, 10_000.0);
}

#[test]
fn a_failed_run_is_counted_and_left_out() {
    let mut trace = two_runs();
    let name = trace.profile.names.intern("failure");
    trace.profile.meanings.entry(name).roles.push(Role::Failure);
    trace.profile.marks.push(Mark {
        time: Time(50_000),
        lane: trace.lane,
        name,
        args: None,
    });
    let workflow = summary(&trace);
    assert_eq!((workflow.runs, workflow.failed_runs), (2, 1));
    assert_eq!(workflow.steps[0].count, 1);
}

#[test]
fn a_step_in_a_loop_is_named_once_and_counts_once_for_its_run() {
    let mut trace = two_runs();
    add(&mut trace, "request", Category::Request, 2000, 2100);
    add(&mut trace, "request", Category::Request, 3000, 3100);
    add(&mut trace, "request", Category::Request, 4000, 4100);
    for (run, rounds) in [(2000, 2), (3000, 3), (4000, 7)] {
        for start in (0..rounds).map(|round| run + 10 * round) {
            add(
                &mut trace,
                "request/crop",
                Category::Transform,
                start,
                start + 4,
            );
            add(
                &mut trace,
                "request/read",
                Category::Model,
                start + 5,
                start + 9,
            );
        }
    }
    let workflow = summary(&trace);
    assert_eq!(workflow.critical_path, ["crop", "read"]);
    assert_eq!(workflow.critical_path_repeats, [4.0, 4.0]);
    assert_eq!(workflow.steps[2].critical_share, 0.6);
}
