//! Narrows a run to one phase or to some of its processes, and finds where its host time goes.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use borsh::{BorshDeserialize, BorshSerialize};
use inferprof_profile::standard_sections::{IDLE, PRESET_CATEGORY, is_host_work};
use inferprof_profile::{LaneId, Nanos, PathId, Process, ProcessId, Profile, StepEnd};

use super::loops::{MainLoops, TimedStep};

#[derive(Clone, Debug, Default, BorshSerialize, BorshDeserialize)]
pub struct Focus {
    pub phase: Option<String>,
    /// This is a role, a rank, a role with a rank, or a process id.
    pub process: Option<String>,
}

/// Says that a run has no such phase or process, and which it has.
#[derive(Debug)]
pub struct NoMatch {
    pub what: &'static str,
    pub wanted: String,
    pub known: Vec<String>,
}

impl NoMatch {
    pub fn new(what: &'static str, wanted: &str, known: impl Iterator<Item = String>) -> Self {
        let known: BTreeSet<_> = known.filter(|name| !name.is_empty()).collect();
        Self {
            what,
            wanted: wanted.to_owned(),
            known: known.into_iter().collect(),
        }
    }
}

impl Focus {
    /// Keeps the sections and steps that are asked for.
    pub fn narrow_sections(&self, profile: &mut Profile) -> Result<(), NoMatch> {
        self.chosen_processes(profile)?;
        self.keep_processes(profile);
        self.check_phase(profile)?;
        self.keep_phase(profile);
        Ok(())
    }

    /// This and the next do not check that the profile has what is asked for, since it may be only a part of its run.
    pub(crate) fn keep_processes(&self, profile: &mut Profile) {
        let Some(wanted) = &self.process else {
            return;
        };
        let is_kept: Vec<_> = profile
            .processes
            .iter()
            .map(|process| is_called(process, wanted))
            .collect();
        let keeps = |lane: LaneId| is_kept[profile.lanes[lane].process.index()];
        profile.spans.retain(|span| keeps(span.lane));
        profile.step_ends.retain(|step| keeps(step.lane));
    }

    pub(crate) fn keep_phase(&self, profile: &mut Profile) {
        let Some(phase) = &self.phase else {
            return;
        };
        let names = &profile.names;
        let has_phase = |step: &StepEnd| names[step.phase].eq_ignore_ascii_case(phase);
        let loops = MainLoops::of(profile);
        profile.spans.retain(|span| {
            let step = loops.step_around(span.lane, span.interval);
            step.is_some_and(|(main_loop, step)| has_phase(&loops.all[main_loop].steps[step].end))
        });
        let steps = loops.all.iter().flat_map(|main_loop| &main_loop.steps);
        let kept = steps
            .filter(|step| has_phase(&step.end))
            .map(TimedStep::standing_alone);
        profile.step_ends = kept.collect();
    }

    pub fn check_phase(&self, profile: &Profile) -> Result<(), NoMatch> {
        self.check_phase_among(
            profile
                .step_ends
                .iter()
                .map(|step| &profile.names[step.phase]),
        )
    }

    pub fn check_phase_among<'a>(
        &self,
        phases: impl Iterator<Item = &'a str> + Clone,
    ) -> Result<(), NoMatch> {
        match &self.phase {
            Some(wanted)
                if !phases
                    .clone()
                    .any(|phase| phase.eq_ignore_ascii_case(wanted)) =>
            {
                Err(NoMatch::new("phase", wanted, phases.map(str::to_owned)))
            }
            _ => Ok(()),
        }
    }

    /// Keeps the line timings that are asked for, and their steps.
    pub fn narrow_lines(&self, profile: &mut Profile) -> Result<(), NoMatch> {
        if let Some(phase) = &self.phase {
            let by_phase = std::mem::take(&mut profile.lines.by_phase);
            let mut phases = by_phase.iter();
            let Some((_, timings)) = phases.find(|(name, _)| name.eq_ignore_ascii_case(phase))
            else {
                return Err(NoMatch::new("phase", phase, by_phase.into_keys()));
            };
            profile.lines = timings.clone();
            let names = &profile.names;
            let steps = &mut profile.step_ends;
            steps.retain(|step| names[step.phase].eq_ignore_ascii_case(phase));
        }
        if let Some(is_kept) = self.chosen_processes(profile)? {
            let keeps = |process: ProcessId| is_kept[process.index()];
            let lines = &profile.lines;
            profile.lines = lines.filtered(|function| function.process.is_some_and(keeps));
            let lanes = &profile.lanes;
            let steps = &mut profile.step_ends;
            steps.retain(|step| keeps(lanes[step.lane.index()].process));
        }
        Ok(())
    }

    /// Says for each process whether it is asked for, or returns None if all are.
    pub fn chosen_processes(&self, profile: &Profile) -> Result<Option<Vec<bool>>, NoMatch> {
        let Some(wanted) = &self.process else {
            return Ok(None);
        };
        let processes = profile.processes.iter();
        let is_chosen: Vec<_> = processes
            .map(|process| is_called(process, wanted))
            .collect();
        if is_chosen.contains(&true) {
            return Ok(Some(is_chosen));
        }
        let known = profile.processes.iter().map(Process::label);
        Err(NoMatch::new("process", wanted, known))
    }
}

fn is_called(process: &Process, wanted: &str) -> bool {
    let plain = |name: &str| name.to_lowercase().replace([' ', '_', '-'], "");
    let mut names = vec![process.label(), process.pid.to_string()];
    names.extend(process.role.clone());
    if let Some(rank) = process.rank {
        names.extend([rank.to_string(), format!("rank {rank}")]);
    }
    names.iter().any(|name| plain(name) == plain(wanted))
}

/// An engine's idle time depends on its load and not on its code, so no comparison should judge it.
pub fn drop_presets_idle(profile: &mut Profile) {
    let (Some(category), Some(idle)) = (
        profile.names.find(PRESET_CATEGORY),
        profile.names.find(IDLE),
    ) else {
        return;
    };
    let paths = &profile.paths;
    profile
        .spans
        .retain(|span| span.category != category || paths.name(span.path) != idle);
}

/// Returns the host's self time in each section of each process, with the largest first. In a process with steps,
/// only the steps count, since what precedes them is start-up.
pub fn host_costs(profile: &Profile) -> Vec<(ProcessId, PathId, Nanos)> {
    let loops = MainLoops::of(profile);
    let mut self_times = BTreeMap::<_, Nanos>::new();
    for span in profile.spans.iter() {
        let has_steps = loops.index_of(span.lane).is_some();
        if has_steps && loops.step_around(span.lane, span.interval).is_none() {
            continue;
        }
        let process = profile.lane(span.lane).process;
        let length = span.interval.length();
        *self_times.entry((process, span.path)).or_default() += length;
        let parent = profile.paths.parent(span.path);
        *self_times.entry((process, parent)).or_default() += Nanos::ZERO - length;
    }
    let mut costs = Vec::new();
    for ((process, path), time) in self_times {
        if time > Nanos::ZERO && is_host_work(&profile.names[profile.paths.name(path)]) {
            costs.push((process, path, time));
        }
    }
    costs.sort_by_key(|&(_, _, time)| Reverse(time));
    costs
}
