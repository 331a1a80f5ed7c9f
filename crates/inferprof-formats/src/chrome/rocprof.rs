//! The JSON of rocprof's first version. Its events have no categories, and only arrows join work to its launches.

use std::collections::BTreeMap;

use inferprof_profile::{
    Activity, CallKind, Format, Interval, LaneId, Launch, Profile, RangeClass, RangeId, RangeKind,
    Time,
};
use rustc_hash::FxHashMap;

use super::event::{Event, integer, text};
use crate::builder::ProfileBuilder;
use crate::file_ids::{FileIds, ListedDevice, Thread};

/// rocprof gives each kind of row a process with a fixed id.
const MARKERS_PID: i64 = 0;
const COPIES_PID: i64 = 1;
const HIP_PID: i64 = 2;
const HSA_PID: i64 = 3;
const FIRST_GPU_PID: i64 = 6;
const FIRST_BARRIERS_PID: i64 = 518;
const CLONE_SUFFIX: &str = " [clone .kd]";
pub const ARROW_CATEGORY: &str = "DataFlow";

/// An arrow ends on this row, at this microsecond.
type Target = (i64, i64);

#[derive(Default)]
pub struct Rocprof {
    /// These are the rows of the activities, under the point at which an arrow to them would end.
    activities: FxHashMap<Target, usize>,
    /// These are the calls that submit work, under their thread and the microsecond in which they begin.
    calls: BTreeMap<(i64, i64), RangeId>,
    /// Each arrow's id leads to the thread and the microsecond at which it begins.
    sources: FxHashMap<String, (i64, i64)>,
    targets: Vec<(String, Target)>,
    /// Copies have a row of their own, so their device is known only at the end.
    copies: Vec<usize>,
}

fn microsecond(event: &Event) -> Option<i64> {
    Some(event.time()?.0 / 1000)
}

/// Returns the exact times of an event of rocprof's, or None for any other event.
pub fn interval(event: &Event) -> Option<Interval> {
    if !event.category.is_empty() {
        return None;
    }
    let [start, end] = event.args(["BeginNs", "EndNs"]).map(integer);
    Some(Interval::new(Time(start?), Time(end?)))
}

impl Rocprof {
    /// Returns the lane of an event that is a section, which the caller adds.
    pub fn add(
        &mut self,
        event: &Event,
        interval: Interval,
        builder: &mut ProfileBuilder,
        file_ids: &mut FileIds,
    ) -> Option<LaneId> {
        builder.profile.run.format = Format::Rocprof;
        let row = event.thread();
        let [pid, tid] = event.args(["pid", "tid"]).map(integer);
        let thread = Thread {
            pid: pid.unwrap_or(0),
            tid: tid.unwrap_or(row.tid),
        };
        match row.pid {
            MARKERS_PID => return Some(file_ids.lane(&mut builder.profile, thread)),
            HIP_PID | HSA_PID => {
                let lane = file_ids.lane(&mut builder.profile, thread);
                let name = builder.profile.names.intern(&event.name);
                let call = builder.add_range(RangeClass::Call, name, interval, lane);
                let is_other =
                    builder.profile.ranges.get(call).kind == RangeKind::Call(CallKind::Other);
                if row.pid == HIP_PID && (!is_other || event.name.contains("Memset")) {
                    self.calls.insert((row.tid, microsecond(event)?), call);
                }
            }
            FIRST_BARRIERS_PID.. => {}
            _ if event.name.starts_with("<barrier") => {}
            _ => self.add_activity(event, interval, thread, builder, file_ids),
        }
        None
    }

    fn add_activity(
        &mut self,
        event: &Event,
        interval: Interval,
        thread: Thread,
        builder: &mut ProfileBuilder,
        file_ids: &mut FileIds,
    ) {
        let row = event.thread();
        let [stream, queue, dispatched, whole_name] =
            event.args(["stream-id", "queue-id", "DispatchNs", "KernelName"]);
        let name = text(whole_name).unwrap_or_else(|| event.name.to_string());
        let name = builder
            .profile
            .names
            .intern(name.trim_end_matches(CLONE_SUFFIX));
        let is_copy = row.pid == COPIES_PID;
        let kind = match builder.activity_kind(name) {
            kind if is_copy && kind.runs_kernels() => builder.copy_kind(name),
            kind => kind,
        };
        let profile = &mut builder.profile;
        // Without a trace of calls, rocprof still says when each kernel was put into its queue.
        let launch = integer(dispatched)
            .filter(|&time| time > 0)
            .map(|time| Launch {
                interval: Interval::new(Time(time), Time(time)),
                lane: file_ids.lane(profile, thread),
                name: profile.names.intern("dispatch"),
            });
        let index = profile.activities.len();
        self.activities
            .extend(microsecond(event).map(|time| ((row.pid, time), index)));
        let mut activity = Activity {
            interval,
            stream: integer(stream.or(queue)).unwrap_or(row.tid),
            kind,
            name,
            launch,
            ..Activity::default()
        };
        if is_copy {
            self.copies.push(index);
        } else {
            activity.device = file_ids.device(profile, (row.pid - FIRST_GPU_PID).max(0));
        }
        profile.activities.push(activity);
    }

    pub fn add_arrow_end(&mut self, event: &Event) {
        let Some(time) = microsecond(event) else {
            return;
        };
        let row = event.thread();
        if event.phase == "s" {
            self.sources.insert(event.id.to_owned(), (row.tid, time));
        } else {
            self.targets.push((event.id.to_owned(), (row.pid, time)));
        }
    }

    pub fn finish(self, profile: &mut Profile, file_ids: &mut FileIds) {
        for (id, target) in &self.targets {
            if let Some(&row) = self.activities.get(target)
                && let Some(call) = self
                    .sources
                    .get(id)
                    .and_then(|&source| self.call_at(source, profile))
            {
                let range = profile.ranges.get(call);
                let activity = &mut profile.activities[row];
                activity.call = Some(call);
                activity.launch = Some(Launch {
                    interval: range.interval,
                    lane: range.lane,
                    name: range.name,
                });
            }
        }
        self.place_copies(profile, file_ids);
    }

    /// An arrow begins somewhere in its call, and both are rounded to microseconds.
    fn call_at(&self, (tid, time): (i64, i64), profile: &Profile) -> Option<RangeId> {
        let (&(_, start), &call) = self
            .calls
            .range((tid, i64::MIN)..=(tid, time))
            .next_back()?;
        let microseconds = profile.ranges.get(call).interval.length().0 / 1000;
        (time.saturating_sub(start) <= microseconds + 2).then_some(call)
    }

    /// The file does not say which device a copy was for, so it goes to that of the latest kernel before it.
    fn place_copies(&self, profile: &mut Profile, file_ids: &mut FileIds) {
        let on_devices = self
            .activities
            .iter()
            .filter(|((pid, _), _)| *pid != COPIES_PID);
        let devices: BTreeMap<_, _> = on_devices
            .map(|(_, &row)| {
                (
                    profile.activities[row].interval.start,
                    profile.activities[row].device,
                )
            })
            .collect();
        for &row in &self.copies {
            let before = devices
                .range(..=profile.activities[row].interval.start)
                .next_back();
            profile.activities[row].device = match before.or(devices.first_key_value()) {
                Some((_, &device)) => device,
                None => file_ids.device(profile, 0),
            };
        }
    }
}

/// Returns the GPUs in `otherData`, which has keys such as `Agent9.MarketingName`.
pub fn listed_devices(other_data: &str) -> Vec<ListedDevice> {
    let facts: BTreeMap<String, String> = serde_json::from_str(other_data).unwrap_or_default();
    let gpus = facts.iter().filter(|(_, value)| *value == "GPU");
    let listed = gpus.filter_map(|(key, _)| {
        let agent = key.strip_suffix(".DeviceType")?;
        Some(ListedDevice {
            index: facts.get(&format!("{agent}.Node"))?.parse().ok()?,
            // rocprof drops the spaces from the name.
            name: facts
                .get(&format!("{agent}.MarketingName"))?
                .replace("AMDInstinct", "AMD Instinct "),
        })
    });
    listed.collect()
}
