//! Takes from a run's events what the gate judges.

use std::collections::BTreeMap;

use inferprof_profile::{Interval, Nanos, Profile, Time};

use super::figures::RunFigures;
use super::thresholds::{FEWEST_EVENTS_IN_PART, PARTS_OF_WINDOW};
use super::work::work_of;
use crate::sections::{PathFilter, Samples};
use crate::serving::drop_presets_idle;

/// Returns all the samples of one run but the first `skip` of each section, with its work.
pub fn samples_to_judge(mut profile: Profile, skip: usize) -> Samples {
    let work = work_of(&profile, skip);
    drop_presets_idle(&mut profile);
    let mut samples = Samples::skipping(skip);
    samples.add_sections(&profile);
    samples.runs[0].work = Some(work);
    samples
}

/// Divides a time window of one run into parts, which stand for runs. A machine's speed drifts, so the parts show how
/// far two windows may differ by chance, as the samples of one could not.
pub fn figures_of_parts(window: &Profile, skip: usize, filter: &PathFilter) -> Vec<RunFigures> {
    let events = window.spans.len() + window.step_ends.len();
    let count = (events / FEWEST_EVENTS_IN_PART).clamp(1, PARTS_OF_WINDOW) as i64;
    let extent = window.extent();
    let boundary = |number: i64| extent.start + Nanos(extent.length().0 * number / count);
    let figures_of = |number: i64| {
        let interval = Interval::new(boundary(number), boundary(number + 1));
        let skip = if number == 0 { skip } else { 0 };
        RunFigures::new(&samples_to_judge(part_of(window, interval), skip), filter)
    };
    let mut parts: Vec<_> = (0..count).map(figures_of).collect();
    // A server may have been idle for a whole part, or busy with something that ends in a later one.
    let has_work = |part: &RunFigures| !part.sections.is_empty() || !part.work.steps.is_empty();
    if parts.iter().any(has_work) {
        parts.retain(has_work);
    }
    parts
}

/// Gives each section and step, whole, to the part in which it ends, so that no stall is lost between two parts.
fn part_of(window: &Profile, interval: Interval) -> Profile {
    let extent = window.extent();
    let ends_inside = |end: Time| interval.start < end && end <= interval.end;
    let mut part = window.clone();
    // A span that reaches an end of the window was trimmed there, so its length is no sample.
    let is_whole = |span: Interval| extent.start < span.start && span.end < extent.end;
    part.spans
        .retain(|span| is_whole(span.interval) && ends_inside(span.interval.end));
    part.metrics.retain(|sample| ends_inside(sample.time));
    part.requests.retain(|request| ends_inside(request.arrived));

    // A thread's first step is never judged, so the one before the part takes that place.
    let mut last_before = BTreeMap::new();
    for step in window
        .step_ends
        .iter()
        .filter(|step| step.time <= interval.start)
    {
        let last = last_before.entry(step.lane).or_insert(step.time);
        *last = step.time.max(*last);
    }
    let has_steps = window.step_ends.iter().any(|step| ends_inside(step.time));
    part.step_ends.retain(|step| {
        ends_inside(step.time) || has_steps && last_before.get(&step.lane) == Some(&step.time)
    });
    part
}
