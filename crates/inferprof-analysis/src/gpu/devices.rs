//! The devices of a run: their steps, their names, and the one that decides its verdict.

use std::cmp::Ordering;

use inferprof_profile::{ActivityClass, Device};
use rustc_hash::FxHashMap;

use super::options::Options;
use super::verdict::Balance;
use crate::interval_set::IntervalSet;
use crate::steps::{Steps, find_steps};
use crate::timeline::{Figures, Timeline};

pub struct StudiedDevice<'a> {
    pub id: String,
    pub timeline: Timeline<'a>,
    pub steps: Option<Steps>,
    /// The scope is the steady steps, or else the whole window.
    pub scope: IntervalSet,
    /// This is the balance over the scope.
    pub steady: Balance,
}

impl<'a> StudiedDevice<'a> {
    pub fn new(id: String, timeline: Timeline<'a>, options: &Options) -> Self {
        let steps = find_steps(timeline.profile, Some(&timeline), options.step.as_ref());
        let scope = match &steps {
            Some(steps) if steps.all.len() > 1 => steps.steady_scope(),
            // One step tells nothing of what is steady, so nothing is left out.
            _ => timeline.whole(),
        };
        let steady = Balance::new(&timeline, &scope, &options.thresholds);
        Self {
            id,
            timeline,
            steps,
            scope,
            steady,
        }
    }
}

/// Returns the position of the device with the largest host share in its steady steps, and of equals the first.
pub fn most_starved<'a>(
    devices: impl Iterator<Item = (&'a Figures, &'a Balance)>,
) -> Option<usize> {
    // A device that only gets a few copies would always look starved, so those that compute rank above it.
    let starvation = devices.map(|(figures, steady)| {
        let computes = figures
            .kinds
            .keys()
            .any(|class| matches!(class, ActivityClass::Graph | ActivityClass::Kernel));
        (computes, steady.host_share())
    });
    let most = starvation
        .enumerate()
        .min_by(|(_, a), (_, b)| b.partial_cmp(a).unwrap_or(Ordering::Equal));
    most.map(|(position, _)| position)
}

pub fn device_ids<'a>(devices: impl Iterator<Item = &'a Device> + Clone) -> Vec<String> {
    let ranks = || devices.clone().map(|device| device.rank);
    let has_several_ranks = ranks().min() != ranks().max();
    let mut uses = FxHashMap::<String, usize>::default();
    let mut ids = Vec::new();
    for device in devices {
        let id = match device.rank {
            Some(rank) if has_several_ranks => format!("{rank}/{}", device.index),
            _ => device.index.to_string(),
        };
        // Processes without ranks can share a device, or each call another one 0.
        let count = uses.entry(id.clone()).or_default();
        *count += 1;
        ids.push(if *count == 1 {
            id
        } else {
            format!("{id}#{count}")
        });
    }
    ids
}
