//! The answer for the runs of a workflow.

use inferprof_analysis::gpu::Level;
use inferprof_analysis::workflow::Workflow;

use super::parts::{Answer, COSTS, Cost, Next, Share};
use crate::document::Target;
use crate::html::links::Linker;
use crate::units::{percent, time};
use crate::workflow;

pub fn of_workflow(found: &Workflow, linker: &Linker) -> Answer {
    let share = |part_ns: f64| part_ns / found.run_mean_ns.max(1.0);
    let mut costs = Vec::new();
    for step in found.steps_by_delay().into_iter().take(COSTS) {
        if step.critical_ns > 0.0 {
            let delay = time(step.critical_ns);
            let detail = format!("{delay} of each run, in a {} step", step.kind);
            let figure = percent(share(step.critical_ns));
            let link = linker.link(&Target::Ranges {
                name: step.name.clone(),
                level: Some(Level::Section),
            });
            costs.push(Cost::unlinked(step.name.clone(), figure, detail).leading_to(link));
        }
    }
    let split = &found.split;
    Answer {
        verdict: format!("{} a run", time(found.run_mean_ns)),
        summary: workflow::answer(found),
        split: vec![
            Share("Models", "gpu", share(split.model_ns)),
            Share("Data transformation", "c0", share(split.transformation_ns)),
            Share("Orchestration", "plain", share(split.orchestration_ns)),
        ],
        costs_heading: "What holds a run up",
        costs,
        next: Vec::from_iter(workflow::advice(found).map(Next::advice)),
        ..Answer::default()
    }
}
