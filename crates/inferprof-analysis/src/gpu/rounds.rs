//! What a device did again and again, which is all that comparing it with other devices needs.

use std::hash::BuildHasher;

use borsh::{BorshDeserialize, BorshSerialize};
use inferprof_profile::{Activity, Interval, Nanos};
use rustc_hash::FxBuildHasher;

use super::devices::StudiedDevice;

#[derive(Clone, Copy, Debug, BorshSerialize, BorshDeserialize)]
pub struct Collective {
    /// This is a hash of its name, which is the same in every file.
    pub name: u64,
    pub interval: Interval,
}

#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub struct Rounds {
    pub replica: u32,
    /// They are in the order of [`collectives_of`].
    pub collectives: Vec<Collective>,
    pub step_lengths: Vec<Nanos>,
    pub host_time: Nanos,
}

impl Rounds {
    pub fn of(device: &StudiedDevice) -> Self {
        let names = &device.timeline.profile.names;
        let collectives = collectives_of(device)
            .into_iter()
            .map(|activity| Collective {
                name: FxBuildHasher.hash_one(&names[activity.name]),
                interval: activity.interval,
            });
        let steps = device.steps.iter().flat_map(|steps| &steps.all);
        Self {
            replica: device.timeline.device.replica,
            collectives: collectives.collect(),
            step_lengths: steps.map(|step| step.window.length()).collect(),
            host_time: device.timeline.figures.host_ns,
        }
    }
}

/// Ranks launch their collectives in the same order, even where several streams run them in another.
pub fn collectives_of<'a>(device: &StudiedDevice<'a>) -> Vec<&'a Activity> {
    let activities = device.timeline.activities.iter().copied();
    let mut collectives: Vec<_> = activities
        .filter(|activity| activity.kind.is_collective())
        .collect();
    collectives.sort_by_key(|activity| activity.launch.map(|launch| launch.interval.start));
    collectives
}
