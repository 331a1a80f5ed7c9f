//! Says which of several devices the others wait for.

use inferprof_profile::Nanos;
use serde::Serialize;

use super::device_report::DeviceReport;
use super::rounds::Rounds;
use super::thresholds::{CONSISTENT_STRAGGLER, SHARED_ROUNDS_PERCENT, STRAGGLER_MARGIN};

/// The basis is what the devices are compared by, round after round.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    /// A collective ends for all ranks together, so the one that spends the least time in it came last. This
    /// needs no common clock.
    Collectives,
    StepTimes,
    /// Where nothing repeats, the whole window is the only round.
    HostTime,
}

#[derive(Clone, Debug, Serialize)]
pub struct Straggler {
    /// This device is last most often.
    pub device: String,
    pub rank: Option<u32>,
    pub basis: Basis,
    pub last_in: usize,
    pub rounds: usize,
    pub consistent: bool,
}

impl Straggler {
    pub(super) fn find(devices: &[DeviceReport], rounds: &[Rounds]) -> Option<Self> {
        if devices.len() < 2 {
            return None;
        }
        let best_first = [Basis::Collectives, Basis::StepTimes, Basis::HostTime];
        best_first
            .into_iter()
            .find_map(|basis| Self::by(basis, devices, rounds))
    }

    fn by(basis: Basis, devices: &[DeviceReport], rounds: &[Rounds]) -> Option<Self> {
        let lateness: Vec<_> = rounds
            .iter()
            .map(|device| lateness(basis, device))
            .collect();
        let rounds = lateness.iter().map(Vec::len).min()?;
        let most_rounds = lateness.iter().map(Vec::len).max()?;
        if 100 * rounds < SHARED_ROUNDS_PERCENT * most_rounds {
            return None;
        }
        let mut times_last = vec![0; devices.len()];
        for round in 0..rounds {
            if let Some(device) = only_last(&lateness, round) {
                times_last[device] += 1;
            }
        }
        let (device, last_in) = devices
            .iter()
            .zip(times_last)
            .max_by_key(|(_, times)| *times)?;
        (last_in > 0).then(|| Self {
            device: device.id.clone(),
            rank: device.device.rank,
            basis,
            last_in,
            rounds,
            consistent: rounds > 1 && last_in as f64 > CONSISTENT_STRAGGLER * rounds as f64,
        })
    }
}

/// Returns a figure for each round, which is the larger the later the device was.
fn lateness(basis: Basis, device: &Rounds) -> Vec<Nanos> {
    match basis {
        Basis::Collectives => {
            let mut intervals: Vec<_> = device
                .collectives
                .iter()
                .map(|collective| collective.interval)
                .collect();
            intervals.sort_by_key(|interval| interval.start);
            intervals
                .iter()
                .map(|interval| Nanos::ZERO - interval.length())
                .collect()
        }
        Basis::StepTimes => device.step_lengths.clone(),
        Basis::HostTime => vec![device.host_time],
    }
}

/// Returns the index of the device that was last in `round`, unless there was a tie.
fn only_last(lateness: &[Vec<Nanos>], round: usize) -> Option<usize> {
    let latest = lateness.iter().map(|rounds| rounds[round]).max()?;
    let margin = STRAGGLER_MARGIN * latest.as_f64().abs();
    let is_last = |&device: &usize| (latest - lateness[device][round]).as_f64() <= margin;
    let mut last = (0..lateness.len()).filter(is_last);
    let first = last.next()?;
    last.next().is_none().then_some(first)
}
