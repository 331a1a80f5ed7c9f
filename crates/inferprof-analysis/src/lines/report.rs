//! The result of `inferprof lines`.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use inferprof_profile::{LineTimings, Nanos, Profile, Run, TimedFunction, Warning};

use super::body::Body;
use super::call_graph::CallGraph;
use super::hotspot::Hotspot;
use super::loop_notes::{LoopNote, loop_notes};
use super::openers::{Opener, openers};
use super::ranking::Ranking;
use super::thresholds::NOTABLE_MISSED_SHARE;

#[derive(Debug)]
pub struct LineReport {
    pub run: Run,
    /// The function with the largest total comes first.
    pub functions: Vec<FunctionReport>,
    /// The largest hotspot comes first.
    pub hotspots: Vec<Hotspot>,
    /// The total counts no callee twice, and of a function with a focus only those lines.
    pub total: Nanos,
    /// This is the share of the total that the probes are estimated to have cost.
    pub overhead_share: Option<f64>,
    /// Drill-down's sampler used this much processor time, outside the program.
    pub sampler_time: Option<Nanos>,
    pub warnings: Vec<Warning>,
}

#[derive(Debug)]
pub struct FunctionReport {
    pub timed: TimedFunction,
    pub calls: u64,
    /// Its own time excludes the callees that are timed themselves.
    pub own: Nanos,
    pub callees: Vec<Callee>,
    pub notes: Vec<LoopNote>,
    pub(super) openers: Vec<Opener>,
}

/// A callee is a timed function that one line calls.
#[derive(Debug)]
pub struct Callee {
    pub from_line: u32,
    /// This is its index among the functions, since several may have one name.
    pub index: usize,
    pub name: String,
}

impl LineReport {
    pub fn new(profile: &Profile) -> Self {
        let timings = largest_first(profile.lines.merged(|_| true));
        let graph = CallGraph::new(&timings);
        let functions: Vec<_> = (0..graph.bodies.len())
            .map(|index| FunctionReport::new(&graph, index))
            .collect();
        let total = graph.bodies.iter().map(own_time_in_focus).sum();
        let ranking = Ranking {
            graph: &graph,
            total,
            has_gpu: has_gpu(profile),
            steps: profile.step_ends.len() as u64,
        };
        let overhead_share = timings.overhead.map(|cost| cost.share_of(total).min(1.0));
        Self {
            run: profile.run.clone(),
            functions,
            hotspots: ranking.hotspots(),
            total,
            overhead_share,
            sampler_time: timings.sampler_time,
            warnings: warnings(profile, &timings, total),
        }
    }

    /// Returns the functions that were called, each with its index.
    pub fn called_functions(&self) -> impl Iterator<Item = (usize, &FunctionReport)> {
        let functions = self.functions.iter().enumerate();
        functions.filter(|(_, function)| function.calls > 0)
    }

    /// Returns whether a run that gives the followed functions their probes from the start would show more.
    pub fn deserves_rerun(&self) -> bool {
        let mut functions = self.functions.iter();
        functions.any(|function| was_missed(&function.timed, self.total))
    }
}

impl FunctionReport {
    fn new(graph: &CallGraph, index: usize) -> Self {
        let body = &graph.bodies[index];
        let distinct_calls: BTreeSet<_> = graph
            .calls
            .iter()
            .filter(|call| call.caller == index)
            .map(|call| (call.line, call.callee))
            .collect();
        let callees = distinct_calls
            .into_iter()
            .map(|(from_line, callee)| Callee {
                from_line,
                index: callee,
                name: graph.bodies[callee].function.name.clone(),
            });
        Self {
            timed: body.function.clone(),
            calls: body.calls,
            own: body.statements.iter().map(|statement| statement.own).sum(),
            callees: callees.collect(),
            notes: loop_notes(body),
            openers: openers(body),
        }
    }

    /// Returns the time in which the function was suspended.
    pub fn suspended(&self) -> Nanos {
        self.timed.lines.iter().map(|line| line.suspended).sum()
    }
}

fn own_time_in_focus(body: &Body) -> Nanos {
    let in_focus = body
        .statements
        .iter()
        .filter(|statement| body.is_in_focus(statement));
    in_focus.map(|statement| statement.own).sum()
}

/// Returns whether the run had a GPU, where its files can tell.
fn has_gpu(profile: &Profile) -> Option<bool> {
    let found = profile.run.metadata.contains_key("gpu_names") || !profile.devices.is_empty();
    profile.run.capabilities.knows_gpu_absence.then_some(found)
}

fn warnings(profile: &Profile, timings: &LineTimings, total: Nanos) -> Vec<Warning> {
    let mut warnings = profile.warnings.clone();
    warnings.extend(timings.problems.iter().cloned().map(Warning::LinesNotTimed));
    for function in &timings.functions {
        if was_missed(function, total) {
            let file_name = function.file.rsplit('/').next().unwrap_or_default();
            warnings.push(Warning::AlreadyRunning {
                name: function.name.clone(),
                file: file_name.to_owned(),
                missed: function.missed,
            });
        }
    }
    warnings
}

/// Returns whether `function` was never called with probes, although it has a notable part of the time.
fn was_missed(function: &TimedFunction, total: Nanos) -> bool {
    function.calls == Some(0)
        && function.missed > Nanos::ZERO
        && function.missed.as_f64() >= NOTABLE_MISSED_SHARE * total.as_f64()
}

/// Sorts the functions by their total, and renumbers the calls to match.
fn largest_first(mut timings: LineTimings) -> LineTimings {
    let mut sorted: Vec<_> = timings.functions.drain(..).enumerate().collect();
    sorted.sort_by_cached_key(|(_, function)| Reverse(function.total()));
    let mut new_indexes = vec![0; sorted.len()];
    for (old_index, function) in sorted {
        new_indexes[old_index] = timings.functions.len();
        timings.functions.push(function);
    }
    for call in &mut timings.calls {
        call.caller = new_indexes[call.caller];
        call.callee = new_indexes[call.callee];
    }
    timings
}
