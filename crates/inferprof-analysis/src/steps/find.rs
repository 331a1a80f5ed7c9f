//! Takes the steps that were marked or else those that repeat, and places them on the GPU's timeline.

use inferprof_profile::{Interval, Profile, Time};
use regex::Regex;

use super::inferred::{self, Inferred};
use super::marked;
use super::step::{Step, StepSource, Steps};
use super::warm_up::mark_warm_up;
use crate::timeline::Timeline;

/// `pattern` is the user's, for the names of the ranges that are steps.
pub fn find_steps(
    profile: &Profile,
    timeline: Option<&Timeline>,
    pattern: Option<&Regex>,
) -> Option<Steps> {
    let mut steps = match timeline {
        Some(timeline) => on_device(timeline, pattern)?,
        None => marked::find(profile, None, pattern)?,
    };
    mark_each_phase(&mut steps, timeline);
    Some(steps)
}

/// Returns the steps between one thread's calls of `step()`, each given with its phase.
pub fn with_warm_up<'a>(calls: impl Iterator<Item = (Interval, &'a str)>) -> Vec<Step> {
    let all = calls.map(|(interval, phase)| Step::new(interval, phase.to_owned()));
    let mut steps = Steps {
        source: StepSource::StepCalls,
        all: all.collect(),
    };
    mark_each_phase(&mut steps, None);
    steps.all
}

fn mark_each_phase(steps: &mut Steps, timeline: Option<&Timeline>) {
    for phase in steps.phases() {
        let of_phase = steps.all.iter_mut().filter(|step| step.phase == phase);
        mark_warm_up(&mut of_phase.collect::<Vec<_>>(), timeline);
    }
}

fn on_device(timeline: &Timeline, pattern: Option<&Regex>) -> Option<Steps> {
    let follow = |mut steps: Steps| {
        steps.all = follow_onto_device(steps.all, timeline);
        (!steps.all.is_empty()).then_some(steps)
    };
    let unmarked = || match marked::by_optimizer(timeline).and_then(follow) {
        Some(steps) => Some(Inferred {
            steps,
            is_certain: true,
        }),
        None => inferred::find(timeline),
    };
    let Some(marked) = marked::find(timeline.profile, Some(timeline), pattern).and_then(follow)
    else {
        return Some(unmarked()?.steps);
    };
    // A marker without a phase lies wherever the user told the profiler to step, and can hold several iterations.
    let may_hold_several =
        matches!(marked.source, StepSource::Markers(_)) && marked.phases() == [""];
    let inside = may_hold_several.then(unmarked).flatten();
    Some(match inside {
        Some(inside) if holds_several(&marked, &inside) => inside.steps,
        _ => marked,
    })
}

fn holds_several(marked: &Steps, inside: &Inferred) -> bool {
    let scope = marked.steady_scope();
    let is_inside = |step: &&Step| {
        scope
            .length_within(step.window)
            .share_of(step.window.length())
            > 0.5
    };
    let is_believed = inside.is_certain || marked.all.len() == 1;
    is_believed && inside.steps.all.iter().filter(is_inside).count() >= 2 * marked.all.len()
}

/// The GPU runs behind the host, so a step's time on it is that of the work which the step launched.
/// Steps that launched nothing are dropped.
fn follow_onto_device(steps: Vec<Step>, timeline: &Timeline) -> Vec<Step> {
    let launched = launched_work(&steps, timeline);
    let mut followed = Vec::<Step>::new();
    for (mut step, work) in steps.into_iter().zip(launched) {
        let Some(work) = work else { continue };
        let start = match followed.last() {
            Some(previous) => previous.window.end,
            None => start_of_first(&step, work, timeline),
        };
        step.window = Interval::new(start, work.end);
        followed.push(step);
    }
    followed
}

/// Returns, for each step, the time from the first to the last activity that it launched.
fn launched_work(steps: &[Step], timeline: &Timeline) -> Vec<Option<Interval>> {
    let has_launches = timeline.figures.unjoined < timeline.activities.len();
    let mut launched = vec![None::<Interval>; steps.len()];
    for activity in &timeline.activities {
        let submitted = match activity.launch {
            Some(launch) => launch.interval.start,
            None if has_launches => continue,
            None => activity.interval.start,
        };
        let index = steps.partition_point(|step| step.host.end <= submitted);
        if steps
            .get(index)
            .is_some_and(|step| step.host.start <= submitted)
        {
            let work = launched[index].get_or_insert(activity.interval);
            *work = work.hull(activity.interval);
        }
    }
    launched
}

/// The first step gets as much of the gap before its work as the host had spent on it.
fn start_of_first(step: &Step, work: Interval, timeline: &Timeline) -> Time {
    let mut gaps = timeline.gaps.iter();
    match gaps.find(|gap| gap.interval.end == work.start) {
        Some(gap) => step.host.start.clamp(gap.interval.start, work.start),
        None => work.start,
    }
}
