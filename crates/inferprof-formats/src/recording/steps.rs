//! Reads the steps of one process, and the requests that each one served.

use inferprof::format::serving::{BatchChange, Load, RequestKey};
use inferprof::format::usage as stored;
use inferprof_profile::clues::Usage;
use inferprof_profile::{Interval, LaneId, Nanos, StepEnd, Stint, Time};
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Default)]
struct Batches {
    next: FxHashSet<RequestKey>,
    knows_next: bool,
    has_changed: bool,
    /// This holds, for each request of the last step, the end of the step that it joined in.
    joined: FxHashMap<RequestKey, Time>,
    last_end: Time,
}

#[derive(Default)]
pub struct Steps {
    /// These two belong to the next step.
    pub load: Load,
    pub usage: Option<Usage>,
    own: Vec<StepEnd>,
    has_own: bool,
    of_preset: Vec<StepEnd>,
    batches: FxHashMap<LaneId, Batches>,
    stints: Vec<(u64, Stint)>,
}

impl Steps {
    pub fn change_batch(&mut self, lane: LaneId, change: &BatchChange) {
        let batches = self.batches.entry(lane).or_default();
        change.apply_to(&mut batches.next);
        batches.knows_next = true;
        batches.has_changed |= *change != BatchChange::default();
    }

    /// Only a preset's step has a length.
    pub fn add(&mut self, step: StepEnd) {
        if step.length.is_some() {
            self.of_preset.push(step);
        } else {
            self.has_own = true;
            self.own.push(step);
        }
        if let Some(batches) = self.batches.get_mut(&step.lane)
            && std::mem::take(&mut batches.knows_next)
        {
            if std::mem::take(&mut batches.has_changed) {
                batches.end_stints(step.lane, &mut self.stints);
                for &key in &batches.next {
                    batches.joined.entry(key).or_insert(step.time);
                }
            }
            batches.last_end = step.time;
        }
    }

    /// Returns how many steps have not been taken yet.
    pub fn len(&self) -> usize {
        self.own.len() + self.of_preset.len()
    }

    pub fn serve_requests(&self) -> bool {
        !self.batches.is_empty()
    }

    /// Takes the steps that ended before `until`, or all. The program's own, if it has any, replace the preset's.
    pub fn take_ended(&mut self, until: Option<Time>) -> impl Iterator<Item = StepEnd> {
        let steps = if self.has_own {
            self.of_preset.clear();
            &mut self.own
        } else {
            &mut self.of_preset
        };
        steps.extract_if(.., move |step| until.is_none_or(|until| step.time < until))
    }

    pub fn into_stints(mut self) -> Vec<(u64, Stint)> {
        for (lane, mut batches) in self.batches {
            batches.next.clear();
            batches.end_stints(lane, &mut self.stints);
        }
        self.stints
    }
}

impl Batches {
    /// Ends the stints of the requests that are not in the next batch.
    fn end_stints(&mut self, lane: LaneId, stints: &mut Vec<(u64, Stint)>) {
        for (key, first_end) in self.joined.extract_if(|key, _| !self.next.contains(key)) {
            let step_ends = Interval::new(first_end, self.last_end);
            stints.push((key.0, Stint { lane, step_ends }));
        }
    }
}

pub fn read_usage(usage: stored::Usage) -> Usage {
    let length = |nanoseconds: u64| Nanos(nanoseconds.try_into().unwrap_or(i64::MAX));
    let count = |count: u64| count.try_into().unwrap_or(u32::MAX);
    Usage {
        step: usage.step,
        running: length(usage.cpu_ns),
        in_kernel: length(usage.system_ns),
        runnable: usage.runnable_ns.map(length),
        sleeps: usage.sleeps.map(count),
        major_faults: count(usage.major_faults),
        minor_faults: count(usage.minor_faults),
        collecting: length(usage.gc_ns),
        generation: usage.gc_generation,
    }
}
