//! The little that is needed of a server's steps to tell what its requests spent their time on.

use std::collections::BTreeMap;

use borsh::{BorshDeserialize, BorshSerialize};
use inferprof_profile::{Interval, PREFILL, ProcessId, Profile};

use super::loops::{MainLoop, MainLoops, Thread};

#[derive(Clone, Copy, Debug, BorshSerialize, BorshDeserialize)]
pub struct ServingStep {
    pub interval: Interval,
    pub is_prefill: bool,
}

impl ServingStep {
    pub fn all_of(profile: &Profile, main_loop: &MainLoop) -> impl Iterator<Item = Self> {
        main_loop.steps.iter().map(|step| Self {
            interval: step.interval,
            is_prefill: &profile.names[step.end.phase] == PREFILL,
        })
    }
}

/// Holds the steps of each thread, in order.
#[derive(Debug, Default, BorshSerialize, BorshDeserialize)]
pub struct ServingSteps(BTreeMap<Thread, Vec<ServingStep>>);

impl ServingSteps {
    pub fn of(profile: &Profile) -> Self {
        let mut steps = Self::default();
        steps.add(profile);
        steps
    }

    pub fn add(&mut self, profile: &Profile) {
        for main_loop in &MainLoops::of(profile).all {
            let steps = self.0.entry(main_loop.thread(profile)).or_default();
            steps.extend(ServingStep::all_of(profile, main_loop));
        }
    }

    /// Adds those of another file, whose processes come after this many `earlier_processes`.
    pub fn append(&mut self, other: Self, earlier_processes: usize) {
        for ((process, thread), steps) in other.0 {
            self.0.insert(
                (ProcessId(process.0 + earlier_processes as u32), thread),
                steps,
            );
        }
    }

    pub(super) fn of_thread(&self, thread: Thread) -> Option<&[ServingStep]> {
        self.0.get(&thread).map(Vec::as_slice)
    }
}
