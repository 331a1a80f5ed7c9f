//! Averages the runs of a workflow.

use std::collections::BTreeMap;

use inferprof_profile::Nanos;

use super::executions::{Execution, StepRun, Workflows};
use super::result::{Split, Step, StepKind, Workflow};
use crate::percentiles::percentiles;

impl Workflows {
    /// Returns `None` if no run has a step.
    pub fn summary(&self) -> Option<Workflow> {
        let mut runs: Vec<_> = self
            .executions
            .iter()
            .filter(|run| !run.has_failed)
            .collect();
        let failed_runs = self.executions.len() - runs.len();
        if runs.is_empty() {
            runs.extend(&self.executions);
        }
        let (critical_path, critical_path_repeats) = most_common_path(&runs)?;
        let mut lengths: Vec<_> = runs.iter().map(|run| run.length).collect();
        let run_mean_ns = mean(lengths.iter().copied(), runs.len());
        let [run_p50_ns] = percentiles(&mut lengths, [0.5]);
        let critical_runs = count_critical_runs(&runs);
        let steps = group_by_name(&runs).into_iter();
        Some(Workflow {
            runs: self.executions.len(),
            failed_runs,
            run_mean_ns,
            run_p50_ns,
            compilations: self.compilations,
            compilation_ns: self.compilation,
            split: split(&runs, run_mean_ns),
            critical_path,
            critical_path_repeats,
            steps: steps
                .map(|same| summarise_step(&same, runs.len(), &critical_runs))
                .collect(),
            kinds_are_guessed: self.kinds_are_guessed,
        })
    }
}

fn mean(times: impl Iterator<Item = Nanos>, count: usize) -> f64 {
    times.sum::<Nanos>().as_f64() / count as f64
}

fn critical_steps(run: &Execution) -> impl Iterator<Item = &StepRun> {
    run.steps.iter().filter(|step| step.is_critical)
}

/// Returns each step of the critical path once, with how often it is on it.
fn folded_path(run: &Execution) -> (Vec<&str>, Vec<usize>) {
    let mut names = Vec::new();
    let mut repeats = BTreeMap::<&str, usize>::new();
    for step in critical_steps(run) {
        let count = repeats.entry(&step.name).or_default();
        if *count == 0 {
            names.push(step.name.as_str());
        }
        *count += 1;
    }
    let repeats = names.iter().map(|name| repeats[name]).collect();
    (names, repeats)
}

/// Runs that differ only in the rounds of a loop took the same path.
fn most_common_path(runs: &[&Execution]) -> Option<(Vec<String>, Vec<f64>)> {
    let mut by_path = BTreeMap::<_, Vec<_>>::new();
    for run in runs {
        let (names, repeats) = folded_path(run);
        by_path.entry(names).or_default().push(repeats);
    }
    let (names, runs) = by_path.into_iter().max_by_key(|(_, runs)| runs.len())?;
    let mean_repeats = |position: usize| {
        let all: usize = runs.iter().map(|repeats| repeats[position]).sum();
        all as f64 / runs.len() as f64
    };
    let repeats = (0..names.len()).map(mean_repeats).collect();
    Some((names.into_iter().map(str::to_owned).collect(), repeats))
}

/// Counts, for each step, the runs that have it on their critical path.
fn count_critical_runs<'a>(runs: &[&'a Execution]) -> BTreeMap<&'a str, usize> {
    let mut counts = BTreeMap::new();
    for name in runs.iter().flat_map(|run| folded_path(run).0) {
        *counts.entry(name).or_default() += 1;
    }
    counts
}

/// The groups are in the order in which their steps first ran.
fn group_by_name<'a>(runs: &[&'a Execution]) -> Vec<Vec<&'a StepRun>> {
    let mut groups = Vec::<Vec<&StepRun>>::new();
    let mut group_of_name = BTreeMap::new();
    for step in runs.iter().flat_map(|run| &run.steps) {
        let index = *group_of_name.entry(&step.name).or_insert_with(|| {
            groups.push(Vec::new());
            groups.len() - 1
        });
        groups[index].push(step);
    }
    groups
}

fn summarise_step(same: &[&StepRun], runs: usize, critical_runs: &BTreeMap<&str, usize>) -> Step {
    let count = same.len();
    let critical_runs = critical_runs.get(same[0].name.as_str());
    let mut lengths: Vec<_> = same.iter().map(|step| step.length).collect();
    let [p50_ns, max_ns] = percentiles(&mut lengths, [0.5, 1.0]);
    let critical: Vec<_> = same.iter().filter(|step| step.is_critical).collect();
    Step {
        name: same[0].name.clone(),
        kind: same[0].kind,
        count,
        mean_ns: mean(lengths.into_iter(), count),
        p50_ns,
        max_ns,
        code_mean_ns: mean(same.iter().map(|step| step.code), count),
        critical_share: critical_runs.map_or(0.0, |&count| count as f64 / runs as f64),
        critical_ns: mean(critical.iter().map(|step| step.length), runs),
    }
}

fn split(runs: &[&Execution], run_mean_ns: f64) -> Split {
    let on_critical_path = |kind: StepKind| {
        let steps = runs.iter().flat_map(|run| critical_steps(run));
        let of_kind = steps.filter(|step| step.kind == kind);
        mean(of_kind.map(|step| step.code), runs.len())
    };
    let model_ns = on_critical_path(StepKind::Model);
    let transformation_ns = on_critical_path(StepKind::Transformation);
    Split {
        model_ns,
        transformation_ns,
        orchestration_ns: (run_mean_ns - model_ns - transformation_ns).max(0.0),
    }
}
