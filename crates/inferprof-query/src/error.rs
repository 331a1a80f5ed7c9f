//! Why a question has no answer. Each message is one line, and names the remedy where there is one.

use std::path::PathBuf;

use inferprof_analysis::serving::NoMatch;
use inferprof_formats::{Cause, ReadError};
use inferprof_profile::Nanos;
use inferprof_profile::units::length;

const ALTERNATIVES_SHOWN: usize = 12;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error("there is no run to read")]
    NoRun,
    #[error("no run has the label '{label}'; the latest are {}", latest.join("; "))]
    UnknownLabel { label: String, latest: Vec<String> },
    #[error("--run '{prefix}' matches {matches} runs; the latest are {}", latest.join("; "))]
    RunNotUnique {
        prefix: String,
        matches: usize,
        latest: Vec<String>,
    },
    #[error("--end must be later than --start")]
    EmptyWindow,
    #[error("--last must be more than no time, and does not go with --start or --end")]
    InvalidLast,
    #[error("{run} has no start times, so no part of it can be chosen")]
    WindowWithoutTimes { run: String },
    #[error(
        "the two windows overlap; end the baseline's with --base-end where --start begins the new one"
    )]
    WindowsOverlap,
    #[error(
        "its name does not say which way '{name}' improves; use --metric {name}:higher or {name}:lower"
    )]
    UnknownDirection { name: String },
    #[error(
        "result files have no run or label, so both sides would get the same ones; give each side a folder"
    )]
    ResultsOfBothSides,
    #[error("{} has no file that matches '{pattern}'; --metric-file is sought in each side's folder", folder.display())]
    NoResultFile { folder: PathBuf, pattern: String },
    #[error("the result files have no figure '{name}'")]
    UnknownFigure { name: String },
    #[error("the executor did not return the results of all its jobs")]
    ExecutorFailed,
    #[error("--start is past the end of the trace, which lasts {}", length(*whole))]
    WindowPastEnd { whole: Nanos },
    #[error(
        "{needed_for} needs GPU activities, and this input has none; a trace from torch.profiler with \
         ProfilerActivity.CUDA or from Nsight Systems would have them"
    )]
    NoGpuActivities { needed_for: &'static str },
    #[error(
        "this input has no line timings; record with inferprof run --lines SPEC or --drill-down, or give \
         line_profiler's output"
    )]
    NoLineTimings,
    #[error("no function was timed: {}", problems.join("; "))]
    NoFunctionTimed { problems: Vec<String> },
    #[error("this run has no line timings; record with inferprof run --lines")]
    NoLineTimingsToExport,
    #[error("this run has no {} '{}'; {}", .0.what, .0.wanted, alternatives(&.0.known))]
    NotInRun(NoMatch),
    #[error(
        "this input has no steps to explain; record an engine with inferprof run, call inferprof.step() in the main \
         loop, or use --step-at. For a kernel trace, use inferprof analyze"
    )]
    NoSteps,
    #[error("ask about a step or a request, and not both")]
    StepAndRequest,
    #[error("{}", why_not_judged(*step, *most, *fewest))]
    StepNotJudged {
        step: usize,
        most: usize,
        fewest: usize,
    },
    #[error("the ids of {matches} requests contain '{id}'; give more of it")]
    RequestNotUnique { id: String, matches: usize },
    #[error("nothing in this trace is named '{name}'{}", suggestion(similar))]
    UnknownName { name: String, similar: Vec<String> },
    #[error("--scaling: {lack}")]
    CannotScale { lack: String },
}

fn why_not_judged(step: usize, most: usize, fewest: usize) -> String {
    match step {
        _ if step >= most => {
            format!("there is no step {step}; this run has {most}, counted from 0")
        }
        0 => "step 0 holds the start-up, and has nothing to be compared with".to_owned(),
        _ => format!(
            "step {step} cannot be judged: it is not among those selected, a size cap has deleted it, it holds idle time, or its phase has fewer than {fewest} steps"
        ),
    }
}

fn suggestion(similar: &[String]) -> String {
    match similar {
        [] => "; inferprof analyze lists its ranges and kernels".to_owned(),
        _ => format!("; it has '{}'", similar.join("', '")),
    }
}

fn alternatives(known: &[String]) -> String {
    match known {
        [] => "it names none".to_owned(),
        _ => format!(
            "it has {}",
            known[..known.len().min(ALTERNATIVES_SHOWN)].join(", ")
        ),
    }
}

impl Error {
    /// Returns whether a path that the request names does not exist.
    pub fn is_not_found(&self) -> bool {
        matches!(self, Self::Read(error) if matches!(error.cause, Cause::NotFound))
    }
}
