//! The breakdown of a workflow's runs.

use inferprof_profile::Nanos;
use serde::Serialize;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum StepKind {
    Model,
    #[default]
    Transformation,
}

#[derive(Clone, Debug, Serialize)]
pub struct Step {
    pub name: String,
    pub kind: StepKind,
    pub count: usize,
    pub mean_ns: f64,
    pub p50_ns: f64,
    pub max_ns: f64,
    /// This leaves out the engine's work on the step's inputs and outputs.
    pub code_mean_ns: f64,
    /// The step is on the critical path in this share of the runs.
    pub critical_share: f64,
    /// It spends this long there, in the mean over all runs.
    pub critical_ns: f64,
}

/// These are the means along a run's critical path, and they add up to the run.
#[derive(Clone, Debug, Serialize)]
pub struct Split {
    pub model_ns: f64,
    pub transformation_ns: f64,
    pub orchestration_ns: f64,
}

#[derive(Clone, Debug, Serialize)]
pub struct Workflow {
    pub runs: usize,
    /// Failed runs are left out of the figures, unless all failed.
    pub failed_runs: usize,
    pub run_mean_ns: f64,
    pub run_p50_ns: f64,
    pub compilations: usize,
    pub compilation_ns: Nanos,
    pub split: Split,
    /// This is the most common critical path. A step in a loop is named once, where it first ran.
    pub critical_path: Vec<String>,
    /// Each of those steps is on the path this many times, in the mean over the runs that took it.
    pub critical_path_repeats: Vec<f64>,
    /// The steps are in the order in which they first ran.
    pub steps: Vec<Step>,
    pub kinds_are_guessed: bool,
}

impl Workflow {
    /// Returns the steps, with those that hold a run up longest first.
    pub fn steps_by_delay(&self) -> Vec<&Step> {
        let mut steps = Vec::from_iter(&self.steps);
        steps.sort_by(|a, b| {
            b.critical_ns
                .total_cmp(&a.critical_ns)
                .then(b.mean_ns.total_cmp(&a.mean_ns))
        });
        steps
    }
}
