//! Works out what every question about a profile's GPUs starts from: its devices and their steps.

use inferprof_profile::{Interval, NameSet, Profile, Time};

use super::blame::Stacks;
use super::cluster::Cluster;
use super::devices::{StudiedDevice, device_ids, most_starved};
use super::options::Options;
use crate::steps::{Steps, find_steps};
use crate::timeline::Timeline;

/// A study holds a profile's devices and steps. Its methods, in the files beside this one, answer the questions.
pub struct Study<'a> {
    pub(super) profile: &'a Profile,
    pub(super) options: &'a Options,
    pub(super) devices: Vec<StudiedDevice<'a>>,
    /// These are the steps of a profile that has no device.
    host_steps: Option<Steps>,
    /// The profile holds only the telling ranks of this cluster.
    pub(super) cluster: Option<&'a Cluster>,
}

impl<'a> Study<'a> {
    pub fn new(profile: &'a Profile, options: &'a Options) -> Self {
        let timelines = Timeline::all(profile);
        let mut devices = Vec::new();
        for (id, timeline) in device_ids(timelines.iter().map(|timeline| timeline.device))
            .into_iter()
            .zip(timelines)
        {
            devices.push(StudiedDevice::new(id, timeline, options));
        }
        let host_steps = if devices.is_empty() {
            find_steps(profile, None, options.step.as_ref())
        } else {
            None
        };
        Self {
            profile,
            options,
            devices,
            host_steps,
            cluster: None,
        }
    }

    /// Studies a profile of the [telling ranks](Cluster::telling_ranks) of `cluster`.
    pub fn of_cluster(profile: &'a Profile, options: &'a Options, cluster: &'a Cluster) -> Self {
        let mut study = Self::new(profile, options);
        let loaded = cluster.telling_ranks();
        let reports = cluster.devices.iter().zip(&cluster.sources);
        let own_reports = reports.filter(|(_, source)| loaded.contains(source));
        for (device, (report, _)) in study.devices.iter_mut().zip(own_reports) {
            device.id.clone_from(&report.id);
        }
        study.cluster = Some(cluster);
        study
    }

    /// Returns the device with the largest host share, and of equals the first.
    pub(super) fn main_device(&self) -> Option<&StudiedDevice<'a>> {
        let balances = self
            .devices
            .iter()
            .map(|device| (&device.timeline.figures, &device.steady));
        Some(&self.devices[most_starved(balances)?])
    }

    pub(super) fn main_timeline(&self) -> Option<&Timeline<'a>> {
        Some(&self.main_device()?.timeline)
    }

    pub(crate) fn steps(&self) -> Option<&Steps> {
        match self.main_device() {
            Some(device) => device.steps.as_ref(),
            None => self.host_steps.as_ref(),
        }
    }

    /// Returns the time of each steady step on the deciding device.
    pub fn steady_windows(&self) -> Vec<Interval> {
        let steady = self.steps().into_iter().flat_map(Steps::steady);
        steady.map(|step| step.window).collect()
    }

    /// Returns the time from which the times in results count.
    pub(crate) fn origin(&self) -> Time {
        let origin = self
            .cluster
            .and_then(|cluster| cluster.origin)
            .or(self.options.origin);
        origin.unwrap_or_else(|| self.profile.extent().start)
    }

    /// Returns the names that mark steps: the engines' own, and those that the user's pattern matches.
    pub(super) fn step_markers(&self) -> NameSet {
        let mut markers = self.profile.meanings.step_markers();
        if let Some(pattern) = &self.options.step {
            let names = &self.profile.names;
            markers.extend(names.ids().filter(|&name| pattern.is_match(&names[name])));
        }
        markers
    }

    /// Returns what was open at each moment, on the lanes that drive any device.
    pub(super) fn stacks(&self) -> Stacks {
        let timelines = self.devices.iter().map(|device| &device.timeline);
        let lanes = timelines.flat_map(Timeline::driving_lanes);
        Stacks::new(self.profile, lanes, &self.step_markers())
    }
}
