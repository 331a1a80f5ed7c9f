//! Chooses what to compare: runs, time windows, or the files that a benchmark's client wrote.

use inferprof_analysis::compare::{Comparison, Gate};
use inferprof_formats::{Catalog, Cause, StoredRun};
use inferprof_profile::Warning;

use super::figures::Figures;
use super::results::ResultFiles;
use super::windows;
use crate::{Error, Observer, Sampling, Selection, Window};

#[derive(Clone, Debug, Default)]
pub struct CompareRequest {
    pub baseline: Selection,
    pub new: Selection,
    pub sampling: Sampling,
    /// Without this, the window of `sampling` applies to both sides.
    pub baseline_window: Option<Window>,
    pub result_files: ResultFiles,
    pub gate: Gate,
}

pub struct CompareResult {
    pub comparison: Comparison,
    /// These are the runs that were judged. There are none if only result files were.
    pub new: Catalog,
}

pub fn answer(request: &CompareRequest, observer: &dyn Observer) -> Result<CompareResult, Error> {
    let selections = [&request.baseline, &request.new];
    let of_results = request.result_files.compare(selections, request.gate)?;
    let catalogs = selections.map(|selection| selection.select(observer));
    let is_file = |side: &&Selection| side.paths.iter().all(|path| path.is_file());
    let mut result = match (catalogs, of_results) {
        (_, Some(comparison)) if selections.iter().all(is_file) => {
            let new = Catalog::default();
            CompareResult { comparison, new }
        }
        ([Ok(baseline), Ok(new)], of_results) => {
            let mut result = compare_runs(request, baseline, new, observer)?;
            if let Some(of_results) = of_results {
                result.comparison.absorb(of_results);
            }
            result
        }
        (catalogs, Some(mut comparison)) if catalogs.iter().all(is_fine_beside_results) => {
            if catalogs.iter().any(Result::is_ok) {
                comparison.warnings.push(Warning::OnlyResultFiles);
            }
            if let [_, Ok(new)] = &catalogs {
                let recorded = new.runs.iter().map(|stored| &stored.run);
                comparison.check_exits(recorded.chain(&new.failed_at_start));
            }
            let new = Catalog::default();
            CompareResult { comparison, new }
        }
        ([Err(error), _] | [_, Err(error)], _) => return Err(error),
    };
    result.comparison.baseline_name = Some(request.baseline.to_string());
    Ok(result)
}

/// A side that has result files needs no recordings.
fn is_fine_beside_results(catalog: &Result<Catalog, Error>) -> bool {
    match catalog {
        Err(Error::Read(error)) => matches!(
            error.cause,
            Cause::NothingInFolder | Cause::Foreign | Cause::OtherFormat { .. }
        ),
        other => other.is_ok(),
    }
}

fn compare_runs(
    request: &CompareRequest,
    mut baseline: Catalog,
    mut new: Catalog,
    observer: &dyn Observer,
) -> Result<CompareResult, Error> {
    // With one folder for both sides, what is selected for one side is no part of the other.
    if baseline.runs.len() > new.runs.len() {
        leave_out(&mut baseline, &new);
    } else if new.runs.len() > baseline.runs.len() {
        leave_out(&mut new, &baseline);
    }
    let sampling = &request.sampling;
    let mut gate = request.gate;
    // A window holds as much work as there was time and traffic for.
    gate.expects_equal_work &= sampling.window.is_whole() && request.baseline_window.is_none();
    let comparison = match request.baseline_window {
        Some(window) => windows::compare([&baseline, &new], window, sampling, gate, observer)?,
        None => Figures::read(&baseline, &new, sampling, observer)?.judge(gate),
    };
    Ok(CompareResult { comparison, new })
}

fn leave_out(larger: &mut Catalog, other: &Catalog) {
    let first_file = |stored: &StoredRun| stored.files[0].path.canonicalize().ok();
    let theirs: Vec<_> = other.runs.iter().map(first_file).collect();
    larger
        .runs
        .retain(|stored| !theirs.contains(&first_file(stored)));
    let is_theirs = |id: &String| other.failed_at_start.iter().any(|run| run.id == *id);
    larger.failed_at_start.retain(|run| !is_theirs(&run.id));
}
