//! How much `--gpu-trace` slowed the steps that it traced, and those after them.

use borsh::{BorshDeserialize, BorshSerialize};
use inferprof_profile::{Interval, Mark, NameId, Nanos, ProcessId, Profile, Time};
use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::percentiles::percentiles;

const STARTED_MARK: &str = "inferprof.gpu_trace_started";
const STOPPING_MARK: &str = "inferprof.gpu_trace_stopping";

/// The times are medians of the steps in the phase that was traced most.
#[derive(Clone, Debug, Serialize, BorshSerialize, BorshDeserialize)]
pub struct TracingCost {
    pub traced_steps: usize,
    pub before_ns: Option<f64>,
    pub traced_ns: f64,
    pub after_ns: Option<f64>,
    /// This is the traced time divided by that before the trace, or else by that after it.
    pub inflation: Option<f64>,
}

/// These are the lengths of the steps of one phase.
#[derive(Default)]
struct StepLengths {
    before: Vec<Nanos>,
    traced: Vec<Nanos>,
    after: Vec<Nanos>,
}

impl TracingCost {
    /// Returns the cost in the first process that was traced.
    pub fn of(profile: &Profile) -> Option<Self> {
        let process_of = |mark: &Mark| profile.lane(mark.lane).process;
        let started = marks_named(profile, STARTED_MARK).next()?;
        let process = process_of(started);
        let stopping = marks_named(profile, STOPPING_MARK).find(|mark| process_of(mark) == process);
        let trace_end = stopping.map_or(Time(i64::MAX), |mark| mark.time);
        let trace = Interval::new(started.time, trace_end);

        let (_, mut steps) = steps_by_phase(profile, process, trace)
            .into_iter()
            .max_by_key(|(phase, steps)| (steps.traced.len(), *phase))?;
        let before_ns = median_length(&mut steps.before);
        let traced_ns = median_length(&mut steps.traced)?;
        let after_ns = median_length(&mut steps.after);
        Some(Self {
            traced_steps: steps.traced.len(),
            before_ns,
            traced_ns,
            after_ns,
            inflation: before_ns.or(after_ns).map(|untraced| traced_ns / untraced),
        })
    }
}

impl StepLengths {
    /// Adds the step that ended at `end`. The very first step has no known `start`.
    fn add(&mut self, start: Option<Time>, end: Time, trace: Interval) {
        if (trace.start..=trace.end).contains(&end) {
            let start = start.map_or(trace.start, |start| start.max(trace.start));
            self.traced.push(end - start);
            return;
        }
        let Some(start) = start else {
            return;
        };
        if end < trace.start {
            self.before.push(end - start);
        } else if start > trace.end {
            // The step in which the trace ends is left out, since it includes saving the trace.
            self.after.push(end - start);
        }
    }
}

fn marks_named<'a>(profile: &'a Profile, name: &'a str) -> impl Iterator<Item = &'a Mark> {
    let marks = profile.marks.iter();
    marks.filter(move |mark| &profile.names[mark.name] == name)
}

fn steps_by_phase(
    profile: &Profile,
    process: ProcessId,
    trace: Interval,
) -> FxHashMap<NameId, StepLengths> {
    let mut ends: Vec<_> = profile
        .step_ends
        .iter()
        .filter(|end| profile.lane(end.lane).process == process)
        .collect();
    ends.sort_by_key(|end| end.time);
    let mut by_phase = FxHashMap::<NameId, StepLengths>::default();
    let mut previous_end = None;
    for end in ends {
        let steps = by_phase.entry(end.phase).or_default();
        steps.add(end.start().or(previous_end), end.time, trace);
        previous_end = Some(end.time);
    }
    by_phase
}

fn median_length(lengths: &mut [Nanos]) -> Option<f64> {
    if lengths.is_empty() {
        return None;
    }
    let [median] = percentiles(lengths, [0.5]);
    Some(median)
}
