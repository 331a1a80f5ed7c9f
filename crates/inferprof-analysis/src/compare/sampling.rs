//! Takes from a run's events what the gate judges.

use inferprof_profile::{Interval, Nanos, Profile};

use super::figures::RunFigures;
use super::thresholds::{FEWEST_EVENTS_IN_PART, PARTS_OF_WINDOW};
use super::work::work_of;
use crate::sections::{PathFilter, Samples};
use crate::serving::drop_presets_idle;

/// Returns all the samples of one run but the first `skip` of each section, with its work.
pub fn samples_to_judge(profile: Profile, skip: usize) -> Samples {
    samples_inside(profile, skip, None)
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
        let mut part = window.clone();
        part.cut(interval);
        let skip = if number == 0 { skip } else { 0 };
        RunFigures::new(&samples_inside(part, skip, Some(interval)), filter)
    };
    let mut parts: Vec<_> = (0..count).map(figures_of).collect();
    // A server may have been idle for a whole part.
    let has_work = |part: &RunFigures| !part.sections.is_empty() || !part.work.steps.is_empty();
    if parts.iter().any(has_work) {
        parts.retain(has_work);
    }
    parts
}

/// A span that reaches an end of `cut` was trimmed there. It covers time, but its length is no sample.
fn samples_inside(mut profile: Profile, skip: usize, cut: Option<Interval>) -> Samples {
    let work = work_of(&profile, skip);
    drop_presets_idle(&mut profile);
    if let Some(cut) = cut {
        let is_whole = |span: Interval| cut.start < span.start && span.end < cut.end;
        profile.spans.retain(|span| is_whole(span.interval));
    }
    let mut samples = Samples::skipping(skip);
    samples.add_sections(&profile);
    samples.runs[0].work = Some(work);
    samples
}
