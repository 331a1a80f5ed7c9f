//! Compares the devices of a run from small summaries, so that its traces never have to be in memory together.

use std::sync::Arc;

use borsh::{BorshDeserialize, BorshSerialize};
use inferprof_profile::{Time, Warning};

use super::collectives::waiting_for_ranks;
use super::device_report::DeviceReport;
use super::devices::{device_ids, most_starved};
use super::rounds::Rounds;
use super::straggler::Straggler;
use crate::interval_set::IntervalSet;

/// This is all that the other ranks' analysis needs of one profile.
#[derive(Debug, Default, BorshSerialize, BorshDeserialize)]
pub struct RankSummary {
    pub(super) devices: Vec<DeviceSummary>,
    /// The times in its reports count from this.
    pub(super) origin: Time,
    pub(super) saw_gpu_calls: bool,
}

#[derive(Debug, BorshSerialize, BorshDeserialize)]
pub(super) struct DeviceSummary {
    pub report: DeviceReport,
    pub rounds: Rounds,
    /// Of `launches`, this many have no record of their work.
    pub lost: usize,
    pub launches: usize,
}

/// Holds what can be said of all the devices. Its lists have them by rank and index.
pub struct Cluster {
    pub(super) devices: Arc<Vec<DeviceReport>>,
    /// Each device came from the summary with this index.
    pub(super) sources: Vec<usize>,
    pub(super) waiting: Vec<Option<IntervalSet>>,
    pub(super) straggler: Option<Straggler>,
    pub(super) origin: Option<Time>,
    pub(super) saw_gpu_calls: bool,
    pub(super) warnings: Vec<Warning>,
}

impl Cluster {
    pub fn new(ranks: Vec<RankSummary>) -> Self {
        let with_devices = ranks.iter().filter(|rank| !rank.devices.is_empty());
        let mut cluster = Self {
            devices: Arc::default(),
            sources: Vec::new(),
            waiting: Vec::new(),
            straggler: None,
            origin: with_devices.map(|rank| rank.origin).min(),
            saw_gpu_calls: ranks.iter().any(|rank| rank.saw_gpu_calls),
            warnings: Vec::new(),
        };
        let mut all = Vec::new();
        for (source, rank) in ranks.into_iter().enumerate() {
            all.extend(
                rank.devices
                    .into_iter()
                    .map(|device| (source, rank.origin, device)),
            );
        }
        all.sort_by_key(|(.., device)| (device.report.device.rank, device.report.device.index));
        let ids = device_ids(all.iter().map(|(.., device)| &device.report.device));
        let mut reports = Vec::new();
        let mut rounds = Vec::new();
        for ((source, origin, mut device), id) in all.into_iter().zip(ids) {
            device.report.id = id;
            for gap in &mut device.report.work.longest_gaps {
                gap.at_ns += origin - cluster.origin.unwrap_or(origin);
            }
            cluster.warnings.extend(device.warnings());
            cluster.sources.push(source);
            reports.push(device.report);
            rounds.push(device.rounds);
        }
        cluster.compare(reports, &rounds);
        cluster
    }

    fn compare(&mut self, mut reports: Vec<DeviceReport>, rounds: &[Rounds]) {
        self.straggler = Straggler::find(&reports, rounds);
        self.waiting = waiting_for_ranks(rounds);
        for ((report, waiting), rounds) in reports.iter_mut().zip(&self.waiting).zip(rounds) {
            if let Some(waiting) = waiting {
                let collectives: IntervalSet = rounds
                    .collectives
                    .iter()
                    .map(|each| each.interval)
                    .collect();
                report.collective_wait_ns = Some(waiting.length());
                report.collective_transfer_ns = Some(collectives.subtract(waiting).length());
            }
        }
        self.devices = Arc::new(reports);
    }

    /// Returns the indexes of the two summaries whose profiles are worth a closer look, in order.
    ///
    /// One has the device that decides the verdict. The other has the straggler, or else any other device.
    pub fn telling_ranks(&self) -> Vec<usize> {
        let balances = self
            .devices
            .iter()
            .map(|device| (&device.figures, &device.steady));
        let deciding = most_starved(balances).map_or(0, |device| self.sources[device]);
        let is_straggler = |device: &DeviceReport| {
            self.straggler
                .as_ref()
                .is_some_and(|found| found.device == device.id)
        };
        let straggler = self
            .devices
            .iter()
            .position(is_straggler)
            .map(|device| self.sources[device]);
        let mut others = straggler.into_iter().chain(self.sources.iter().copied());
        let mut chosen = vec![deciding];
        chosen.extend(others.find(|&other| other != deciding));
        chosen.sort_unstable();
        chosen
    }

    pub(super) fn waiting_of(&self, id: &str) -> Option<&IntervalSet> {
        let position = self.devices.iter().position(|device| device.id == id)?;
        self.waiting[position].as_ref()
    }
}

impl DeviceSummary {
    fn warnings(&self) -> impl Iterator<Item = Warning> + use<> {
        let device = &self.report.id;
        let count = self.report.figures.early;
        let clocks = (count > 0).then(|| Warning::ClocksDisagree {
            device: device.clone(),
            count,
        });
        let lost = (self.lost > 0).then(|| Warning::LostWork {
            device: device.clone(),
            lost: self.lost,
            launches: self.launches,
        });
        clocks.into_iter().chain(lost)
    }
}
