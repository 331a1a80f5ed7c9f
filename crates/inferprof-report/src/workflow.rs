//! Renders the part of `inferprof analyze` that is about a workflow's steps.

use inferprof_analysis::workflow::{Step, Workflow};

use crate::document::{Document, Table};
use crate::units::{count, counted, length, percent, time};

/// The answer names this many steps of the critical path. The table has them all.
const STEPS_NAMED: usize = 10;

pub fn answer(workflow: &Workflow) -> String {
    let share = |part_ns: f64| percent(part_ns / workflow.run_mean_ns.max(1.0));
    let mut answer = format!(
        "A run takes {} (the mean of {}): {} in models, {} in data transformation and {} in \
         orchestration. The critical path is {}.",
        time(workflow.run_mean_ns),
        averaged_runs(workflow),
        share(workflow.split.model_ns),
        share(workflow.split.transformation_ns),
        share(workflow.split.orchestration_ns),
        critical_path(workflow)
    );
    let compiling = length(workflow.compilation_ns);
    answer += &match workflow.compilations {
        0 => String::new(),
        1 => format!(" Compiling took another {compiling}, once."),
        times => format!(
            " Compiling took another {compiling} in all, {} times.",
            count(times)
        ),
    };
    answer
}

fn critical_path(workflow: &Workflow) -> String {
    let steps = workflow
        .critical_path
        .iter()
        .zip(&workflow.critical_path_repeats);
    let named = steps
        .take(STEPS_NAMED)
        .map(|(name, repeats)| match repeats.round() {
            ..2.0 => name.clone(),
            repeats => format!("{name} ({} times)", count(repeats as usize)),
        });
    let mut parts: Vec<_> = named.collect();
    let rest = workflow.critical_path.len() - parts.len();
    if rest > 0 {
        parts.push(counted(rest, "more step", "more steps"));
    }
    parts.join(" → ")
}

fn averaged_runs(workflow: &Workflow) -> String {
    let runs = |amount| counted(amount, "run", "runs");
    match workflow.failed_runs {
        0 => runs(workflow.runs),
        failed if failed == workflow.runs => format!("{}, all of which failed", runs(failed)),
        failed => format!(
            "{}, leaving out {} that failed",
            runs(workflow.runs - failed),
            count(failed)
        ),
    }
}

pub fn advice(workflow: &Workflow) -> Option<String> {
    let heaviest = *workflow.steps_by_delay().first()?;
    let mut advice = format!(
        "Start with {}, which holds each run up for {}.",
        heaviest.name,
        time(heaviest.critical_ns)
    );
    let never_critical = workflow
        .steps
        .iter()
        .filter(|step| step.critical_share == 0.0);
    let names: Vec<_> = never_critical.map(|step| step.name.as_str()).collect();
    if !names.is_empty() {
        let names = names.join(" or ");
        advice +=
            &format!(" A faster {names} would gain nothing, since slower work runs meanwhile.");
    }
    Some(advice)
}

pub fn page(workflow: &Workflow) -> Document {
    let mut page = Document::default();
    page.paragraph(0, answer(workflow));
    if let Some(advice) = advice(workflow) {
        page.paragraph(0, advice);
    }
    page.append(steps_page(workflow));
    page
}

pub(crate) fn steps_page(workflow: &Workflow) -> Document {
    let headers = [
        "Step",
        "Count",
        "Mean",
        "P50",
        "Max",
        "Own code",
        "On critical path",
        "Kind",
    ];
    let rows = workflow.steps.iter().map(step_row);
    let mut page = Document::default();
    page.table("Steps", Table::new(&headers).ending_in_text().rows(rows));
    if workflow.kinds_are_guessed {
        let note = "The kinds are guessed from the steps' names; analyze --model-steps REGEX says which \
                    run a model.";
        page.lines([note.to_owned()]);
    }
    page
}

fn step_row(step: &Step) -> [String; 8] {
    [
        step.name.clone(),
        count(step.count),
        time(step.mean_ns),
        time(step.p50_ns),
        time(step.max_ns),
        time(step.code_mean_ns),
        percent(step.critical_share),
        step.kind.to_string(),
    ]
}
