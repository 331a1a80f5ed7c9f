//! What differs between two sides besides the code.

use std::collections::BTreeSet;

use inferprof_profile::Warning;

use super::comparison::Doubt;
use super::figures::RunFigures;
use super::sides::Sides;
use super::thresholds::ASSUMED_SPREAD;

/// Returns the differences that rule out a pass.
pub fn doubts(runs: Sides<&[&RunFigures]>) -> Vec<Doubt> {
    let mut doubts = Vec::new();
    if let Some(gpus) = differing_values(runs, "gpu_names") {
        doubts.push(Doubt::Gpus(gpus));
    }
    let tracing = runs.map(|&side| kinds_of_tracing(side));
    if tracing.baseline != tracing.new {
        doubts.push(Doubt::Tracing);
    }
    let was_stopped = |figures: &&RunFigures| figures.run.exit.map(|exit| exit.was_stopped);
    let ends_by_itself = |figures| was_stopped(figures) == Some(false);
    let needed_stopping = |figures| was_stopped(figures) == Some(true);
    if runs.baseline.iter().all(ends_by_itself) && runs.new.iter().any(needed_stopping) {
        doubts.push(Doubt::Stopped);
    }
    doubts
}

/// Returns what makes the comparison weaker, without ruling out a pass.
pub fn warnings(runs: Sides<&[&RunFigures]>) -> Vec<Warning> {
    let mut warnings = Vec::new();
    if let Some(Sides { baseline, new }) = differing_values(runs, "cpu_affinity") {
        warnings.push(Warning::AffinityDiffers { baseline, new });
    }
    let assumed_spread = ASSUMED_SPREAD;
    let lacks_samples = |figures: &&RunFigures| figures.is_summary();
    if runs.any(|side| side.iter().any(lacks_samples)) {
        warnings.push(Warning::NoSamples { assumed_spread });
    } else if runs.any(|side| side.len() == 1) {
        warnings.push(Warning::SingleRun { assumed_spread });
    }
    warnings
}

/// Returns each side's values for a key of the metadata, if both sides have some and they differ.
fn differing_values(runs: Sides<&[&RunFigures]>, key: &str) -> Option<Sides<String>> {
    let values = runs.map(|side| distinct_values(side, key));
    (values.baseline != values.new && !values.any(String::is_empty)).then_some(values)
}

/// Joins the distinct items in the runs' lists. Their number is ignored, since Reactor names only the first GPU.
fn distinct_values(side: &[&RunFigures], key: &str) -> String {
    let values: BTreeSet<_> = side
        .iter()
        .filter_map(|figures| figures.run.metadata.get(key))
        .flat_map(|list| list.split(", "))
        .collect();
    Vec::from_iter(values).join(" or ")
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Tracing<'a> {
    is_on: bool,
    /// Tracing Python's stacks costs far more than tracing without them.
    with_stack: Option<&'a String>,
}

fn kinds_of_tracing<'a>(side: &[&'a RunFigures]) -> BTreeSet<Tracing<'a>> {
    let kinds = side.iter().map(|figures| Tracing {
        is_on: figures.is_traced,
        with_stack: figures.run.metadata.get("with_stack"),
    });
    kinds.collect()
}
