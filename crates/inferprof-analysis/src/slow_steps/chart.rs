//! Chooses the steps for a chart of step time against load.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use inferprof_profile::{Interval, LaneId, Nanos, Profile};

use super::explanation::{Explanation, Question};
use crate::serving::LoadKind;
use crate::serving::loops::{MainLoops, TimedStep, first_number};

/// With more charts or points than these, the page would be slow to open and no clearer.
const MOST_CHARTS: usize = 6;
const MOST_ORDINARY: usize = 1500;
const MOST_SLOW: usize = 200;

pub struct ChartedStep {
    pub number: usize,
    pub lane: LaneId,
    pub interval: Interval,
    pub load: Option<u32>,
    /// A slow step has this index in [`Explanation::slow_steps`].
    pub slow: Option<usize>,
}

/// A chart has the steps of one phase, in the processes of one role.
pub struct StepChart {
    pub role: Option<String>,
    pub phase: String,
    /// There is none unless every step states its load.
    pub load: Option<LoadKind>,
    /// The phase has this many steps, of which the chart may have only a part.
    pub count: usize,
    pub steps: Vec<ChartedStep>,
}

/// A step with its number.
type Numbered<'a> = (usize, &'a TimedStep);

impl StepChart {
    /// The phase with the most time comes first.
    pub fn all(profile: &Profile, question: Question, explanation: &Explanation) -> Vec<Self> {
        let loops = MainLoops::of(profile);
        let mut phases = BTreeMap::<_, Vec<Numbered>>::new();
        for main_loop in &loops.all {
            let (process, _) = main_loop.thread(profile);
            let role = profile.process(process).role.as_deref();
            for (number, step) in (first_number(&main_loop.steps)..).zip(&main_loop.steps) {
                let phase = &profile.names[step.end.phase];
                if step.interval.length() > Nanos::ZERO && question.is_about(process.index(), phase)
                {
                    phases
                        .entry((role, phase))
                        .or_default()
                        .push((number, step));
                }
            }
        }
        let mut phases = Vec::from_iter(phases);
        phases.retain(|(_, steps)| steps.len() > 1);
        phases.sort_by_cached_key(|(_, steps)| {
            Reverse(
                steps
                    .iter()
                    .map(|(_, step)| step.interval.length())
                    .sum::<Nanos>(),
            )
        });
        let charts = phases
            .into_iter()
            .take(MOST_CHARTS)
            .map(|((role, phase), steps)| {
                let load = load_kind(&steps);
                Self {
                    role: role.map(str::to_owned),
                    phase: phase.to_owned(),
                    load,
                    count: steps.len(),
                    steps: choose(&steps, load, explanation),
                }
            });
        charts.collect()
    }
}

fn load_kind(steps: &[Numbered]) -> Option<LoadKind> {
    let is_stated = |&kind: &LoadKind| steps.iter().all(|(_, step)| load(step, kind).is_some());
    [LoadKind::Tokens, LoadKind::Batch]
        .into_iter()
        .find(is_stated)
}

fn load(step: &TimedStep, kind: LoadKind) -> Option<u32> {
    match kind {
        LoadKind::Tokens => step.end.tokens,
        LoadKind::Batch => step.end.batch,
    }
}

/// Takes ordinary steps at even distances with the longest of them, and the slow ones with the most excess.
fn choose(
    steps: &[Numbered],
    kind: Option<LoadKind>,
    explanation: &Explanation,
) -> Vec<ChartedStep> {
    let judged = explanation.slow_steps.iter().enumerate();
    let slow_ones: BTreeMap<_, _> = judged
        .map(|(index, step)| ((step.lane, step.index), index))
        .collect();
    let charted = steps.iter().map(|&(number, step)| ChartedStep {
        number,
        lane: step.end.lane,
        interval: step.interval,
        load: kind.and_then(|kind| load(step, kind)),
        slow: slow_ones.get(&(step.end.lane, number)).copied(),
    });
    let ordinary = charted.clone().filter(|step| step.slow.is_none());
    let stride = steps.len().div_ceil(MOST_ORDINARY);
    let mut chosen: Vec<_> = ordinary.clone().step_by(stride).collect();
    chosen.extend(ordinary.max_by_key(|step| step.interval.length()));

    let mut slow: Vec<_> = charted.filter(|step| step.slow.is_some()).collect();
    slow.sort_by_key(|step| {
        Reverse(
            step.slow
                .map(|index| explanation.slow_steps[index].excess()),
        )
    });
    slow.truncate(MOST_SLOW);
    chosen.append(&mut slow);
    chosen.sort_by_key(|step| (step.interval.end, step.lane));
    chosen.dedup_by_key(|step| (step.lane, step.number));
    chosen
}
