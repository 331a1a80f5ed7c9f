//! A profile's extent in time, and cutting it to a part of that.

use crate::activities::Activity;
use crate::profile::Profile;
use crate::ranges::{HostRange, RangeClass, RangeId};
use crate::time::{Interval, Nanos};

impl Profile {
    /// Returns the time from its first event to its last. Times shown to the user count from the start of this.
    pub fn extent(&self) -> Interval {
        // Some overhead is recorded long before anything that the program did.
        let ranges = self.ranges.iter();
        let ranges = ranges.filter(|range| range.kind.class() != RangeClass::Overhead);
        let lasting = (self.spans.intervals.iter().copied())
            .chain(ranges.map(|range| range.interval))
            .chain(self.activities.iter().map(|activity| activity.interval));
        let instants = (self.marks.iter().map(|mark| mark.time))
            .chain(self.step_ends.iter().map(|step| step.time))
            .chain(self.requests.iter().map(|request| request.arrived))
            .chain(self.metrics.iter().map(|sample| sample.time));
        lasting
            .chain(instants.map(|time| Interval::new(time, time)))
            .reduce(Interval::hull)
            .unwrap_or_default()
    }

    /// Keeps what falls in `window`, trimmed to it. An activity keeps its launch, even an earlier one.
    pub fn cut(&mut self, window: Interval) {
        // Most stretches of a long window lie wholly inside it.
        let is_inside = |span: &Interval| window.contains(span.start) && span.end <= window.end;
        if !self.spans.intervals.iter().all(is_inside) {
            self.spans.retain(|span| trim(&mut span.interval, window));
        }
        self.activities
            .retain_mut(|activity| trim_activity(activity, window));
        self.waits
            .retain_mut(|wait| trim(&mut wait.interval, window));
        self.retain_ranges(|_, range| trim(&mut range.interval, window));
        self.marks.retain(|mark| window.contains(mark.time));
        self.step_ends.retain(|step| window.contains(step.time));
        self.requests.retain(|request| {
            let end = request.end.map_or(request.arrived, |(time, _)| time);
            window.contains(request.arrived) && window.contains(end)
        });
        self.metrics.retain(|sample| window.contains(sample.time));
    }

    /// Keeps the ranges that `keep` accepts, given their rows, and mends the edges that lead to them.
    pub fn retain_ranges(&mut self, mut keep: impl FnMut(usize, &mut HostRange) -> bool) {
        let mut new_ids = Vec::with_capacity(self.ranges.len());
        let mut kept = 0;
        self.ranges.retain(|range| {
            let is_kept = keep(new_ids.len(), range);
            new_ids.push(is_kept.then(|| RangeId::new(kept)));
            kept += usize::from(is_kept);
            is_kept
        });
        let calls = (self
            .activities
            .iter_mut()
            .map(|activity| &mut activity.call))
        .chain(self.waits.iter_mut().map(|wait| &mut wait.call))
        .chain(self.gpu_events.iter_mut().map(|event| &mut event.call));
        for call in calls {
            *call = call.and_then(|old| new_ids[old.index()]);
        }
        let renumbered =
            |&(operator, number): &(RangeId, i64)| Some((new_ids[operator.index()]?, number));
        self.sequence_numbers = self
            .sequence_numbers
            .iter()
            .filter_map(renumbered)
            .collect();
        self.operands.retain_mut(|operand| {
            let Some(operator) = new_ids[operand.operator.index()] else {
                return false;
            };
            operand.operator = operator;
            true
        });
    }
}

/// Trims `interval` to `window`, and returns whether it belongs there.
fn trim(interval: &mut Interval, window: Interval) -> bool {
    let starts_inside = window.contains(interval.start);
    *interval = interval.overlap(window);
    starts_inside || interval.length() > Nanos::ZERO
}

/// A copy that is trimmed keeps its speed, and so loses bytes.
fn trim_activity(activity: &mut Activity, window: Interval) -> bool {
    let whole = activity.interval.length();
    let is_kept = trim(&mut activity.interval, window);
    let left = activity.interval.length();
    if left < whole {
        let bytes = activity.kind.bytes() as f64 * left.share_of(whole);
        activity.kind = activity.kind.with_bytes(bytes as u64);
    }
    is_kept
}

#[cfg(test)]
mod tests {
    use super::{Activity, Interval, Profile, RangeId};
    use crate::{ActivityKind, Bytes, CallKind, HostRange, Launch, Operand, RangeKind, Time};

    fn interval(start: i64, end: i64) -> Interval {
        Interval::new(Time(start), Time(end))
    }

    /// Adds a call, with an operand, that launches a fill of 1,000 bytes.
    fn launch(profile: &mut Profile, on_host: Interval, on_gpu: Interval) {
        let range = HostRange {
            interval: on_host,
            lane: Default::default(),
            name: Default::default(),
            kind: RangeKind::Call(CallKind::Launch),
        };
        let call = profile.add_range(range);
        profile.operands.push(Operand {
            operator: call,
            position: call.index() as u32,
            shape: Box::new([]),
            data_type: None,
        });
        profile.activities.push(Activity {
            interval: on_gpu,
            kind: ActivityKind::Memset {
                bytes: Bytes::new(1_000),
            },
            launch: Some(Launch {
                interval: on_host,
                lane: range.lane,
                name: range.name,
            }),
            call: Some(call),
            ..Activity::default()
        });
    }

    #[test]
    fn a_cut_keeps_launches_and_mends_the_edges_to_ranges() {
        let mut profile = Profile::default();
        launch(&mut profile, interval(0, 5), interval(5, 25));
        launch(&mut profile, interval(20, 22), interval(30, 40));
        profile.cut(interval(10, 50));

        let [early, late] = profile.activities[..] else {
            panic!("both activities reach into the window");
        };
        assert_eq!(early.call, None);
        assert_eq!(early.launch.unwrap().interval, interval(0, 5));
        assert_eq!(early.kind.bytes(), 750);
        assert_eq!(
            profile.ranges.get(late.call.unwrap()).interval,
            interval(20, 22)
        );
        assert_eq!(profile.operands.len(), 1);
        assert_eq!(profile.operands[0].position, 1);
        assert_eq!(profile.operands[0].operator, RangeId::new(0));
    }
}
