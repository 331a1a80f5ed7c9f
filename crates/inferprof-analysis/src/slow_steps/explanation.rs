//! Explains the slow steps of a run, one of its steps, or one of its requests.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use inferprof_profile::clues::Place;
use inferprof_profile::{Nanos, Process, Profile, Request, Time, Warning};

use super::cause::Cause;
use super::contents::Contents;
use super::creep::{Creep, creeping_sections};
use super::phase::{JudgedStep, Phase};
use super::request::{ExplainedRequest, explain_request};
use super::spells::{SlowSpell, slow_spells};
use super::stragglers::blame_stragglers;
use super::thresholds::FEWEST_WITH_HINDSIGHT;
use crate::serving::loops::MainLoops;

#[derive(Clone, Copy, Default)]
pub struct Question<'a> {
    /// This says for each process whether it is asked about. Without it, all are.
    pub processes: Option<&'a [bool]>,
    pub phase: Option<&'a str>,
    pub step: Option<usize>,
    pub request: Option<&'a Request>,
}

/// Holds the slow steps that have one cause.
#[derive(Clone, Debug)]
pub struct CauseGroup {
    pub cause: Cause,
    pub steps: usize,
    pub excess: Nanos,
    /// This is its share of the excess of all slow steps.
    pub share: f64,
    /// This line has the most of its excess.
    pub place: Option<Place>,
}

#[derive(Clone, Debug, Default)]
pub struct Explanation {
    pub start: Time,
    pub processes: Vec<Process>,
    /// The thread with the most steps has this many.
    pub most_steps: usize,
    /// This many steps were held against their expected time, and they took this long together.
    pub judged: usize,
    pub judged_time: Nanos,
    /// A thread's first step is not judged, nor are those of a phase that has only a few.
    pub unjudged: usize,
    /// This is the length and the number of the longest step in such a phase.
    pub longest_unjudged: Option<(Nanos, usize)>,
    /// They are in the order in which they ended.
    pub slow_steps: Vec<JudgedStep>,
    /// The cause with the most excess comes first.
    pub causes: Vec<CauseGroup>,
    pub creep: Vec<Creep>,
    pub slow_spells: Vec<SlowSpell>,
    /// These are the steps with the number that was asked about, slow or not.
    pub asked_steps: Option<Vec<JudgedStep>>,
    pub request: Option<ExplainedRequest>,
    pub warnings: Vec<Warning>,
}

impl Explanation {
    pub fn new(profile: &Profile, question: Question) -> Self {
        let loops = MainLoops::of(profile);
        let mut result = Self {
            start: profile.extent().start,
            processes: profile.processes.clone(),
            asked_steps: question.step.map(|_| Vec::new()),
            warnings: profile.warnings.clone(),
            ..Self::default()
        };
        for contents in Contents::of_each_loop(profile, &loops) {
            result.add_loop(&contents, question);
        }
        // The processes that were not asked about are still needed to find a straggler.
        result.slow_steps.sort_by_key(|step| step.interval.end);
        blame_stragglers(profile, &mut result.slow_steps);
        result.narrow(question);
        if let Some(request) = question.request {
            result.request = Some(explain_request(
                profile,
                &loops,
                request,
                &mut result.slow_steps,
            ));
        }
        result.causes = group_by_cause(&result.slow_steps);
        result
    }

    pub fn excess(&self) -> Nanos {
        self.causes.iter().map(|group| group.excess).sum()
    }

    fn add_loop(&mut self, contents: &Contents, question: Question) {
        let profile = contents.profile;
        let process = profile.lane(contents.steps[0].end.lane).process;
        self.most_steps = self
            .most_steps
            .max(contents.deleted_steps + contents.steps.len());
        let mut phases = BTreeMap::<_, Vec<usize>>::new();
        for (index, step) in contents.steps.iter().enumerate() {
            phases
                .entry(&profile.names[step.end.phase])
                .or_default()
                .push(index);
        }
        for (name, mut indices) in phases {
            let is_asked = question.is_about(process.index(), name);
            let all = indices.len();
            indices.retain(|&index| index > 0 && contents.idle_time(index) == Nanos::ZERO);
            if indices.len() < FEWEST_WITH_HINDSIGHT {
                let lengths = indices.iter().map(|&index| {
                    (
                        contents.steps[index].interval.length(),
                        index + contents.deleted_steps,
                    )
                });
                self.longest_unjudged = self
                    .longest_unjudged
                    .max(lengths.max().filter(|_| is_asked));
                self.unjudged += if is_asked { all } else { 0 };
                continue;
            }
            let phase = Phase::new(contents, indices);
            self.slow_steps.extend(phase.slow_steps());
            if is_asked {
                self.unjudged += all - phase.indices.len();
                self.add_asked_phase(&phase, question.step);
            }
        }
    }

    fn add_asked_phase(&mut self, phase: &Phase, step: Option<usize>) {
        let steps = phase.contents.steps;
        self.judged += phase.indices.len();
        self.judged_time += phase
            .indices
            .iter()
            .map(|&index| steps[index].interval.length())
            .sum();
        let creep = creeping_sections(phase);
        if creep.is_empty() {
            self.slow_spells.extend(slow_spells(phase));
        }
        self.creep.extend(creep);
        let step = step.and_then(|step| step.checked_sub(phase.contents.deleted_steps));
        if let Some(position) = step.and_then(|step| phase.indices.binary_search(&step).ok()) {
            self.asked_steps
                .get_or_insert_default()
                .push(phase.judge(position));
        }
    }

    fn narrow(&mut self, question: Question) {
        self.slow_steps.retain(|step| {
            question.is_about(step.process.index(), &step.phase)
                && question.step.is_none_or(|index| index == step.index)
        });
        for asked in self.asked_steps.iter_mut().flatten() {
            if let Some(slow) = self.slow_steps.iter().find(|slow| slow.lane == asked.lane) {
                asked.clone_from(slow);
            }
        }
        self.creep.sort_by_key(|creep| creep.early - creep.late);
    }
}

impl Question<'_> {
    pub(super) fn is_about(&self, process: usize, phase: &str) -> bool {
        self.processes.is_none_or(|is_asked| is_asked[process])
            && self
                .phase
                .is_none_or(|asked| asked.eq_ignore_ascii_case(phase))
    }
}

fn group_by_cause(slow: &[JudgedStep]) -> Vec<CauseGroup> {
    let mut by_cause = BTreeMap::<_, Vec<&JudgedStep>>::new();
    for step in slow {
        by_cause
            .entry(step.cause().unwrap_or(Cause::Unknown))
            .or_default()
            .push(step);
    }
    let all: Nanos = slow.iter().map(JudgedStep::excess).sum();
    let group = |(cause, steps): (Cause, Vec<&JudgedStep>)| {
        let excess: Nanos = steps.iter().map(|step| step.excess()).sum();
        CauseGroup {
            cause,
            steps: steps.len(),
            excess,
            share: excess.share_of(all),
            place: heaviest_place(&steps),
        }
    };
    let mut groups: Vec<_> = by_cause.into_iter().map(group).collect();
    groups.sort_by_key(|group| Reverse(group.excess));
    groups
}

fn heaviest_place(steps: &[&JudgedStep]) -> Option<Place> {
    let mut places = BTreeMap::<&Place, Nanos>::new();
    for step in steps {
        if let Some(place) = step
            .diagnosis
            .as_ref()
            .and_then(|diagnosis| diagnosis.place.as_ref())
        {
            *places.entry(place).or_default() += step.excess();
        }
    }
    places
        .into_iter()
        .max_by_key(|&(_, excess)| excess)
        .map(|(place, _)| place.clone())
}
