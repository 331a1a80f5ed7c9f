//! Taking turns, and deciding when there have been enough runs.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use inferprof_analysis::compare::{Comparison, Gate};
use inferprof_query::Sampling;
use inferprof_query::compare::{Figures, ResultFiles};

use super::side::Side;
use crate::python_startup::Startup;
use crate::worktree::Origin;
use crate::{Context, Error};

const BASELINE: &str = "baseline";
const NEW: &str = "new";

pub struct BenchRequest {
    pub contenders: Contenders,
    /// Each side has this many runs before the first verdict.
    pub min_runs: u16,
    pub max_runs: u16,
    /// No further pair of runs starts after this long.
    pub max_time: Duration,
    pub gate: Gate,
    /// Its pattern is the path of the one file that each run writes.
    pub result_files: ResultFiles,
    pub sampling: Sampling,
}

pub enum Contenders {
    /// Two shell commands run in the working directory.
    Commands { baseline: String, new: String },
    /// One shell command runs in a temporary worktree of each of two git revisions.
    Revisions {
        command: String,
        baseline: String,
        new: String,
        /// These files and folders are used in place, and not copied.
        shared: Vec<PathBuf>,
    },
}

pub fn compare(request: &BenchRequest, context: &Context) -> Result<Comparison, Error> {
    request.result_files.check_direction()?;
    let scratch = tempfile::tempdir()?;
    let scratch = scratch.path();
    match &request.contenders {
        Contenders::Commands { baseline, new } => {
            let baseline = Side::new(BASELINE, baseline, scratch);
            let new = Side::new(NEW, new, scratch);
            alternate(baseline, new, request, context)
        }
        Contenders::Revisions {
            command,
            baseline,
            new,
            shared,
        } => {
            let startup = Startup::new_in(scratch)?;
            let origin = Origin::here(scratch, shared)?;
            let side = |name, revision| {
                Side::new(name, command, scratch).at_revision(revision, &origin, &startup, context)
            };
            alternate(side(BASELINE, baseline)?, side(NEW, new)?, request, context)
        }
    }
}

fn alternate(
    mut baseline: Side,
    mut new: Side,
    request: &BenchRequest,
    context: &Context,
) -> Result<Comparison, Error> {
    let started = Instant::now();
    let mut pairs: u16 = 0;
    loop {
        // The order changes with each pair, so that a steady drift hits both sides alike.
        if pairs.is_multiple_of(2) {
            baseline.run_once(&request.result_files, context)?;
            new.run_once(&request.result_files, context)?;
        } else {
            new.run_once(&request.result_files, context)?;
            baseline.run_once(&request.result_files, context)?;
        }
        pairs += 1;
        let is_over = pairs >= request.max_runs || started.elapsed() >= request.max_time;
        if is_over || pairs >= request.min_runs {
            // When the time is up, this look is the last.
            let most = if is_over { pairs } else { request.max_runs };
            let gate = request
                .gate
                .for_pairs(pairs.into(), request.min_runs.into(), most.into());
            let comparison = judge(&baseline, &new, gate, &request.sampling, context)?;
            if is_over || !comparison.could_more_runs_settle() {
                return Ok(comparison);
            }
        }
    }
}

fn judge(
    baseline: &Side,
    new: &Side,
    gate: Gate,
    sampling: &Sampling,
    context: &Context,
) -> Result<Comparison, Error> {
    let mut figures = Figures::read(
        &baseline.recordings()?,
        &new.recordings()?,
        sampling,
        context,
    )?;
    figures.baseline = baseline.complete(figures.baseline);
    figures.new = new.complete(figures.new);
    Ok(figures.judge(gate))
}
