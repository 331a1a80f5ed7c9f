//! Finds the steps that the program marked: with `step()`, a framework's ranges, or ranges that the user names.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use inferprof_profile::{
    DECODE, Interval, LaneId, NameId, ProcessId, Profile, Role, Speculation, Time,
};
use regex::Regex;

use super::step::{Step, StepSource, Steps};
use crate::timeline::Timeline;

struct Marker {
    lane: LaneId,
    interval: Interval,
    phase: String,
    requests: Option<u32>,
}

pub fn find(
    profile: &Profile,
    timeline: Option<&Timeline>,
    pattern: Option<&Regex>,
) -> Option<Steps> {
    let steps = match pattern {
        Some(pattern) => Steps {
            source: StepSource::Pattern(pattern.to_string()),
            all: between_markers(on_main_thread(
                profile,
                timeline,
                matching(profile, pattern),
            )),
        },
        None => by_step_calls(profile, timeline).or_else(|| by_framework(profile, timeline))?,
    };
    (!steps.all.is_empty()).then_some(steps)
}

/// Each call of `step()` ends a step, and the first step begins with the profile. A preset knows where its steps
/// begin.
fn by_step_calls(profile: &Profile, timeline: Option<&Timeline>) -> Option<Steps> {
    let calls = profile.step_ends.iter().map(|end| Marker {
        lane: end.lane,
        interval: Interval::new(end.start().unwrap_or(end.time), end.time),
        phase: profile.names[end.phase].to_owned(),
        requests: end.batch,
    });
    let calls = on_main_thread(profile, timeline, calls.collect());
    let known_starts: Vec<_> = calls.iter().map(|call| call.interval).collect();
    let mut all = ending_with(calls, profile.extent().start);
    for (step, known) in all.iter_mut().zip(known_starts) {
        if known.start < known.end {
            step.host = known;
            step.window = known;
        }
    }
    (!all.is_empty()).then_some(Steps {
        source: StepSource::StepCalls,
        all,
    })
}

/// An update of the weights ends each iteration of training. Of several optimizers, the busiest counts.
pub fn by_optimizer(timeline: &Timeline) -> Option<Steps> {
    let profile = timeline.profile;
    let mut by_name = BTreeMap::<NameId, Vec<Marker>>::new();
    for row in profile.spans_with_role(&Role::OptimizerStep) {
        let span = profile.spans.get(row);
        by_name
            .entry(profile.span_name(row))
            .or_default()
            .push(Marker {
                lane: span.lane,
                interval: span.interval,
                phase: String::new(),
                requests: None,
            });
    }
    let mut updates = on_main_thread(
        profile,
        Some(timeline),
        by_name.into_values().max_by_key(Vec::len)?,
    );
    updates.dedup_by(|inner, outer| inner.interval.end <= outer.interval.end);
    (updates.len() > 1).then(|| Steps {
        source: StepSource::OptimizerSteps,
        all: ending_with(updates, profile.extent().start),
    })
}

fn ending_with(markers: Vec<Marker>, mut start: Time) -> Vec<Step> {
    let mut steps = Vec::new();
    for marker in markers {
        let end = marker.interval.end;
        steps.push(Step {
            requests: marker.requests,
            ..Step::new(Interval::new(start, end), marker.phase)
        });
        start = end;
    }
    steps
}

/// The finest kind of marker counts. Of equals it is the outermost that is not generic, since a generic one
/// knows no phase.
fn by_framework(profile: &Profile, timeline: Option<&Timeline>) -> Option<Steps> {
    let candidates = framework_markers(profile)
        .into_iter()
        .map(|(family, markers)| {
            let steps = between_markers(on_main_thread(profile, timeline, markers));
            (family, steps)
        });
    let (family, all) = candidates.max_by_key(|(family, steps)| {
        let earliest = steps.first().map(|first| Reverse(first.host.start));
        (steps.len(), !family.is_generic, earliest)
    })?;
    Some(Steps {
        source: StepSource::Markers(family.name),
        all,
    })
}

/// Identifies the markers of one kind.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Family {
    name: &'static str,
    is_generic: bool,
}

/// In speculative decoding, each verification stands for one step of decoding, and the drafts are parts of those.
fn framework_markers(profile: &Profile) -> BTreeMap<Family, Vec<Marker>> {
    let marked = || {
        let spans = profile.spans.iter().enumerate();
        spans.filter_map(|(row, span)| {
            Some((span, profile.meanings.step_marker(profile.span_name(row))?))
        })
    };
    let verifies = marked().any(|(_, marker)| marker.speculation == Some(Speculation::Verify));
    let mut families = BTreeMap::<_, Vec<_>>::new();
    for (span, marker) in marked() {
        let phase = match marker.speculation {
            Some(Speculation::Draft) if verifies => continue,
            Some(Speculation::Verify) => DECODE,
            _ => &marker.phase,
        };
        let family = Family {
            name: marker.family,
            is_generic: marker.is_generic,
        };
        families.entry(family).or_default().push(Marker {
            lane: span.lane,
            interval: span.interval,
            phase: phase.to_owned(),
            requests: marker.requests,
        });
    }
    families
}

/// Returns the sections whose name matches or, if there are none, the ranges whose name does.
fn matching(profile: &Profile, pattern: &Regex) -> Vec<Marker> {
    let names = profile.names.ids();
    let phases: Vec<_> = names
        .map(|name| phase_if_matching(profile, pattern, name))
        .collect();
    let marker = |lane, interval, name: NameId| {
        let phase = phases[name.index()].clone()?;
        Some(Marker {
            lane,
            interval,
            phase,
            requests: None,
        })
    };
    let mut markers = Vec::new();
    for (row, span) in profile.spans.iter().enumerate() {
        markers.extend(marker(span.lane, span.interval, profile.span_name(row)));
    }
    if markers.is_empty() {
        for range in profile.ranges.iter() {
            markers.extend(marker(range.lane, range.interval, range.name));
        }
    }
    markers
}

/// A group called `phase` in the pattern gives the phase, and otherwise an engine's marker may.
fn phase_if_matching(profile: &Profile, pattern: &Regex, name: NameId) -> Option<String> {
    let groups = pattern.captures(&profile.names[name])?;
    if let Some(phase) = groups.name("phase") {
        return Some(phase.as_str().to_owned());
    }
    let marker = profile.meanings.step_marker(name);
    Some(
        marker
            .map(|marker| marker.phase.clone())
            .unwrap_or_default(),
    )
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Thread {
    process: ProcessId,
    id: i64,
}

impl Thread {
    fn of(lane: LaneId, profile: &Profile) -> Self {
        let lane = profile.lane(lane);
        Self {
            process: lane.process,
            id: lane.thread,
        }
    }
}

/// Keeps, in order, the markers of the thread that is closest to the device. Of equals it is the one with the most.
fn on_main_thread(
    profile: &Profile,
    timeline: Option<&Timeline>,
    markers: Vec<Marker>,
) -> Vec<Marker> {
    let mut by_thread = BTreeMap::<Thread, Vec<Marker>>::new();
    for marker in markers {
        let thread = Thread::of(marker.lane, profile);
        let rank = profile.process(thread.process).rank;
        if timeline.is_none_or(|timeline| timeline.device.rank == rank) {
            by_thread.entry(thread).or_default().push(marker);
        }
    }
    let lanes = timeline.into_iter().flat_map(Timeline::driving_lanes);
    let driving: Vec<_> = lanes.map(|lane| Thread::of(lane, profile)).collect();
    let closest = by_thread.into_iter().max_by_key(|(thread, markers)| {
        let process_drives = driving.iter().any(|other| other.process == thread.process);
        (driving.contains(thread), process_drives, markers.len())
    });
    let mut markers = closest.map(|(_, markers)| markers).unwrap_or_default();
    markers.sort_by_key(|marker| marker.interval.nesting_order());
    markers
}

/// What follows a marker, such as sampling, belongs to its step.
fn between_markers(mut markers: Vec<Marker>) -> Vec<Step> {
    markers.dedup_by(|inner, outer| inner.interval.end <= outer.interval.end);
    let mut markers = markers.into_iter().peekable();
    let mut steps = Vec::new();
    while let Some(marker) = markers.next() {
        let next_start = markers.peek().map(|next| next.interval.start);
        let host = Interval::new(
            marker.interval.start,
            next_start.unwrap_or(marker.interval.end),
        );
        steps.push(Step {
            marker: Some(marker.interval),
            requests: marker.requests,
            ..Step::new(host, marker.phase)
        });
    }
    steps
}
