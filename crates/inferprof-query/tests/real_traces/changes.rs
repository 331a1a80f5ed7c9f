//! Each function returns a changed copy of a profile.

use std::collections::HashSet;

use inferprof_profile::{Interval, LaneId, Nanos, PathId, Profile, Span, Time};

const MEANINGLESS_NAME: &str = "region_7";

fn retimed(profile: &Profile, retime: impl Fn(Time) -> Time) -> Profile {
    let mut profile = profile.clone();
    let change = |interval: &mut Interval| {
        *interval = Interval::new(retime(interval.start), retime(interval.end))
    };
    for interval in &mut profile.spans.intervals {
        change(interval);
    }
    profile.retain_ranges(|_, range| {
        change(&mut range.interval);
        true
    });
    for activity in &mut profile.activities {
        change(&mut activity.interval);
        if let Some(launch) = &mut activity.launch {
            change(&mut launch.interval);
        }
    }
    profile
}

pub fn stretched(profile: &Profile, factor: f64) -> Profile {
    let origin = profile.extent().start;
    retimed(profile, |time| {
        origin + Nanos(((time - origin).as_f64() * factor) as i64)
    })
}

/// Takes `step` out of time, with all that lies inside it and with the launches of that work.
pub fn without(profile: &Profile, step: Interval) -> Profile {
    let is_inside = |interval: Interval| step.start <= interval.start && interval.end <= step.end;
    let mut profile = profile.clone();
    let removed = profile
        .activities
        .extract_if(.., |activity| is_inside(activity.interval));
    let calls: HashSet<_> = removed
        .filter_map(|activity| Some(activity.call?.index()))
        .collect();
    profile.retain_ranges(|row, range| !is_inside(range.interval) && !calls.contains(&row));
    profile.spans.retain(|span| !is_inside(span.interval));
    retimed(&profile, |time| {
        time + (step.start - time.clamp(step.start, step.end))
    })
}

fn add_wrapper(profile: &mut Profile, lane: LaneId, inside: Interval) {
    let span = Span {
        interval: Interval::new(inside.start + Nanos(-1), inside.end + Nanos(1)),
        path: profile.add_path(PathId::ROOT, MEANINGLESS_NAME),
        lane,
        ..Span::default()
    };
    profile.spans.push(span, None);
}

pub fn wrapped_whole(profile: &Profile) -> Profile {
    let mut wrapped = profile.clone();
    let extent = profile.extent();
    for lane in 0..profile.lanes.len() {
        add_wrapper(&mut wrapped, LaneId(lane as u32), extent);
    }
    wrapped
}

pub fn each_section_wrapped(profile: &Profile) -> Profile {
    let mut wrapped = profile.clone();
    for span in profile.spans.iter() {
        add_wrapper(&mut wrapped, span.lane, span.interval);
    }
    wrapped
}

pub fn without_sections(profile: &Profile) -> Profile {
    let mut bare = profile.clone();
    bare.spans.retain(|_| false);
    bare
}
