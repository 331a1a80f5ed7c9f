//! The timeline of one device, and the questions that analyses ask of it.

use std::collections::BTreeMap;

use inferprof_profile::{
    Activity, Device, Evidence, HostRange, Interval, LaneId, Nanos, Profile, RangeClass, Role, Time,
};
use rustc_hash::FxHashMap;

use super::gaps::{Figures, Gap, explain_by_launches, explain_by_spans};
use super::hand_offs::follow_hand_offs;
use super::lost::{LostLaunches, LostWork};
use crate::interval_set::IntervalSet;

pub struct Timeline<'a> {
    pub profile: &'a Profile,
    pub device: &'a Device,
    /// These are sorted by start, and there is at least one.
    pub activities: Vec<&'a Activity>,
    pub window: Interval,
    pub gaps: Vec<Gap<'a>>,
    pub busy: IntervalSet,
    /// In this time the device was idle and waited for the host.
    pub host: IntervalSet,
    /// This splits `host` by the lane that kept the device waiting. Every lane that drives the device is a key.
    pub host_by_lane: BTreeMap<LaneId, IntervalSet>,
    /// In this time the device was stalled, or idle for an unknown reason.
    pub unexplained: IntervalSet,
    pub lost: LostWork,
    /// Lost work may have run in this part of `host`.
    pub doubtful: IntervalSet,
    pub figures: Figures,
}

impl<'a> Timeline<'a> {
    /// Returns a timeline for each device that did anything, by rank and index.
    pub fn all(profile: &'a Profile) -> Vec<Self> {
        let mut by_device = vec![Vec::new(); profile.devices.len()];
        for activity in &profile.activities {
            by_device[activity.device.index()].push(activity);
        }
        let lost = LostLaunches::new(profile);
        let mut timelines = Vec::new();
        for (device, activities) in profile.devices.iter().zip(by_device) {
            if !activities.is_empty() {
                timelines.push(Self::new(profile, device, activities, &lost));
            }
        }
        timelines.sort_by_key(|timeline| (timeline.device.rank, timeline.device.index));
        timelines
    }

    fn new(
        profile: &'a Profile,
        device: &'a Device,
        mut activities: Vec<&'a Activity>,
        lost: &LostLaunches,
    ) -> Self {
        // Of several that start together, the one whose launch returned first ends the gap.
        activities.sort_by_key(|activity| {
            let launch = activity
                .launch
                .map(|launch| (launch.interval.end, launch.interval.start));
            (activity.interval.start, launch.is_none(), launch)
        });
        let (window, mut gaps) = window_and_gaps(&activities);
        let busy: IntervalSet = activities
            .iter()
            .map(|activity| activity.interval)
            .collect();
        let mut figures = Figures {
            gaps: gaps.len(),
            window_ns: window.length(),
            busy_ns: busy.length(),
            idle_ns: window.length() - busy.length(),
            ..count_activities(&activities, device.evidence)
        };
        let explanation = match device.evidence {
            Evidence::Launches => {
                let mut explanation = explain_by_launches(&activities, &mut gaps, &mut figures);
                follow_hand_offs(profile, window, &mut explanation.host_by_lane);
                explanation
            }
            Evidence::Spans | Evidence::EventPairs => {
                explain_by_spans(profile, device, &mut gaps, &mut figures)
            }
        };
        let host = match Vec::from_iter(explanation.host_by_lane.values())[..] {
            [only] => only.clone(),
            ref several => several
                .iter()
                .flat_map(|host| host.pieces())
                .copied()
                .collect(),
        };
        figures.host_ns = host.length();
        let lost = lost.of_device(profile, &activities);
        Self {
            doubtful: host.intersect(&lost.time),
            lost,
            profile,
            device,
            activities,
            window,
            gaps,
            busy,
            host,
            host_by_lane: explanation.host_by_lane,
            unexplained: explanation.unexplained,
            figures,
        }
    }

    /// Returns the window as a set.
    pub fn whole(&self) -> IntervalSet {
        IntervalSet::from_iter([self.window])
    }

    pub fn has_launch_records(&self) -> bool {
        self.device.evidence == Evidence::Launches
    }

    pub fn driving_lanes(&self) -> impl Iterator<Item = LaneId> {
        self.host_by_lane.keys().copied()
    }

    pub fn is_driven_by(&self, lane: LaneId) -> bool {
        self.host_by_lane.contains_key(&lane)
    }

    /// Visits the host ranges of one class on the lanes that drive this device.
    pub fn ranges(&self, class: RangeClass) -> impl Iterator<Item = HostRange> {
        let ranges = self.profile.ranges.iter();
        ranges.filter(move |range| range.kind.class() == class && self.is_driven_by(range.lane))
    }

    /// Returns the time in the ranges that `wanted` picks, on the lanes that drive this device.
    pub fn time_in_ranges(&self, wanted: impl Fn(&HostRange) -> bool) -> IntervalSet {
        let ranges = self.profile.ranges.iter();
        let picked = ranges.filter(|range| wanted(range) && self.is_driven_by(range.lane));
        picked.map(|range| range.interval).collect()
    }

    /// Returns the time in the Python functions that have `role`, on those lanes.
    pub fn time_in_frames(&self, role: &Role) -> IntervalSet {
        let names = self.profile.meanings.with_role(role);
        self.time_in_ranges(|range| {
            range.kind.class() == RangeClass::Frame && names.contains(range.name)
        })
    }

    /// Returns the time in the sections that have `role`, on those lanes.
    pub fn time_in_sections(&self, role: &Role) -> IntervalSet {
        let rows = self.profile.spans_with_role(role);
        let spans = rows.into_iter().map(|row| self.profile.spans.get(row));
        let driving = spans.filter(|span| self.is_driven_by(span.lane));
        driving.map(|span| span.interval).collect()
    }

    /// Returns the time in the activities that `wanted` picks.
    pub fn time_in_activities(&self, wanted: impl Fn(&Activity) -> bool) -> IntervalSet {
        let picked = self.activities.iter().filter(|activity| wanted(activity));
        picked.map(|activity| activity.interval).collect()
    }

    /// Returns how long the busiest stream works in `scope`. Collectives may be mere waiting, and count as nothing.
    pub fn busiest_stream(&self, scope: &IntervalSet) -> Nanos {
        let mut streams = FxHashMap::<i64, (Nanos, Time)>::default();
        let mut hint = 0;
        for activity in self
            .activities
            .iter()
            .filter(|activity| !activity.kind.is_collective())
        {
            let (busy, counted_until) = streams
                .entry(activity.stream)
                .or_insert((Nanos::ZERO, Time(i64::MIN)));
            let new = Interval::new(
                activity.interval.start.max(*counted_until),
                activity.interval.end,
            );
            *busy += scope.length_within_near(new, &mut hint);
            *counted_until = new.end;
        }
        streams
            .into_values()
            .map(|(busy, _)| busy)
            .max()
            .unwrap_or_default()
    }

    /// Visits the activities that start in `scope`.
    pub fn activities_in(&self, scope: &IntervalSet) -> impl Iterator<Item = &'a Activity> + Clone {
        let pieces = scope.pieces().iter();
        pieces.flat_map(|piece| self.starting_in(*piece)).copied()
    }

    fn starting_in(&self, interval: Interval) -> &[&'a Activity] {
        let first_from = |time: Time| {
            self.activities
                .partition_point(|activity| activity.interval.start < time)
        };
        // An activity of no length can stand at the very end of the window.
        let end = if interval.end >= self.window.end {
            self.activities.len()
        } else {
            first_from(interval.end)
        };
        &self.activities[first_from(interval.start)..end]
    }
}

fn window_and_gaps<'a>(activities: &[&'a Activity]) -> (Interval, Vec<Gap<'a>>) {
    let start = activities[0].interval.start;
    let mut end = start;
    let mut gaps = Vec::new();
    for &next in activities {
        if next.interval.start > end {
            gaps.push(Gap {
                interval: Interval::new(end, next.interval.start),
                host: Nanos::ZERO,
                next,
            });
        }
        end = end.max(next.interval.end);
    }
    (Interval::new(start, end), gaps)
}

fn count_activities(activities: &[&Activity], evidence: Evidence) -> Figures {
    let mut figures = Figures {
        activities: activities.len(),
        ..Figures::default()
    };
    for activity in activities {
        *figures.kinds.entry(activity.kind.class()).or_default() += 1;
        match activity.launch {
            None => figures.unjoined += 1,
            Some(launch) => {
                let is_early = activity.interval.start < launch.interval.start;
                figures.early += usize::from(is_early && evidence == Evidence::Launches);
            }
        }
    }
    figures
}
