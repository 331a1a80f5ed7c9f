//! What a step is made of, for each phase, and how its time grows with its load.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use borsh::{BorshDeserialize, BorshSerialize};
use inferprof_profile::standard_sections::{IDLE, is_host_work};
use inferprof_profile::{NameId, Nanos, PathId, Profile, SpanTime, StepEnd};
use rustc_hash::FxHashMap;

use super::loops::{MainLoop, MainLoops, Thread, TimedStep, is_presets};
use crate::distribution::Distribution;
use crate::durations::Durations;

/// A program that puts an id into the phase has one for each step. Only the heaviest are reported.
const MOST_PHASES: usize = 16;

/// Says what the load of a phase is measured in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, BorshSerialize, BorshDeserialize)]
pub enum LoadKind {
    Tokens,
    Batch,
}

/// Holds the steps whose load is above half of `most`, and at most that.
#[derive(Clone, Debug)]
pub struct LoadBand {
    pub kind: LoadKind,
    pub most: u64,
    pub time: Distribution,
}

impl LoadBand {
    pub fn least(&self) -> u64 {
        self.most / 2 + 1
    }
}

/// Holds one section's part of the steps.
#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub struct StepPart {
    pub name: String,
    /// This is its self time on the host, in all the steps together.
    pub time: Nanos,
    /// This is the GPU's time between its events, where it has such.
    pub on_gpu: Option<Nanos>,
    pub is_host_work: bool,
}

#[derive(Clone, Debug)]
pub struct PhaseBreakdown {
    /// The ranks of one role are pooled, as are all processes without a role.
    pub role: Option<String>,
    pub phase: String,
    pub time: Distribution,
    /// The largest part comes first.
    pub parts: Vec<StepPart>,
    pub by_load: Vec<LoadBand>,
}

impl PhaseBreakdown {
    /// Returns the time of the steps that no section covers.
    pub fn outside_sections(&self) -> Nanos {
        let covered: Nanos = self.parts.iter().map(|part| part.time).sum();
        (self.time.total - covered).max(Nanos::ZERO)
    }

    pub fn largest_host_part(&self) -> Option<&StepPart> {
        self.parts.iter().find(|part| part.is_host_work)
    }
}

#[derive(Debug, Default, BorshSerialize, BorshDeserialize)]
struct PhaseSamples {
    lengths: Durations,
    by_load: BTreeMap<(LoadKind, u64), Durations>,
    parts: BTreeMap<String, StepPart>,
}

/// This pools the steps of any number of runs, by role and phase.
#[derive(Debug, Default, BorshSerialize, BorshDeserialize)]
pub struct StepSamples(BTreeMap<(Option<String>, String), PhaseSamples>);

/// Holds the sums of one path in the steps of one phase of one loop.
#[derive(Default)]
struct Sums {
    self_time: Nanos,
    on_gpu: Option<Nanos>,
    is_presets: bool,
}

/// Leaves out the first steps of each thread that has more.
#[derive(Default)]
pub struct StepWarmUp {
    skip: usize,
    seen: FxHashMap<Thread, usize>,
    /// These are the steps of the threads that have had no more so far. They count if none follow.
    undecided: BTreeMap<Thread, StepSamples>,
}

impl StepWarmUp {
    pub fn new(skip: usize) -> Self {
        Self {
            skip,
            ..Self::default()
        }
    }

    /// Drops the steps of a loop that are warm-up. It returns false, and drops none, while all of them may be.
    fn leave_out(&mut self, thread: Thread, steps: &mut Vec<TimedStep>) -> bool {
        if self.skip == 0 {
            return true;
        }
        let seen = self.seen.entry(thread).or_default();
        let left = self.skip.saturating_sub(*seen);
        *seen += steps.len();
        if *seen > self.skip {
            steps.drain(..left);
            self.undecided.remove(&thread);
        }
        *seen > self.skip
    }
}

impl StepSamples {
    /// Adds the steps of one run, without the first `skip` of each thread that has more.
    pub fn add(&mut self, profile: &Profile, skip: usize) {
        let mut warm_up = StepWarmUp::new(skip);
        self.add_stretch(profile, &mut warm_up);
        self.end_stretches(warm_up);
    }

    pub(crate) fn add_stretch(&mut self, profile: &Profile, warm_up: &mut StepWarmUp) {
        if profile.step_ends.is_empty() {
            return;
        }
        let mut loops = MainLoops::of(profile);
        let mut undecided = Vec::new();
        for main_loop in &mut loops.all {
            let thread = main_loop.thread(profile);
            undecided.push((!warm_up.leave_out(thread, &mut main_loop.steps)).then_some(thread));
        }
        let sums = sums_by_loop(profile, &loops);
        for ((main_loop, sums), undecided) in loops.all.iter().zip(sums).zip(undecided) {
            match undecided {
                Some(thread) => warm_up
                    .undecided
                    .entry(thread)
                    .or_default()
                    .add_loop(profile, main_loop, sums),
                None => self.add_loop(profile, main_loop, sums),
            }
        }
    }

    pub(crate) fn end_stretches(&mut self, warm_up: StepWarmUp) {
        for samples in warm_up.undecided.into_values() {
            self.append(samples);
        }
    }

    fn add_loop(
        &mut self,
        profile: &Profile,
        main_loop: &MainLoop,
        sums: FxHashMap<(NameId, PathId), Sums>,
    ) {
        let mut by_phase = FxHashMap::<NameId, Vec<&TimedStep>>::default();
        for step in &main_loop.steps {
            by_phase.entry(step.end.phase).or_default().push(step);
        }
        for steps in by_phase.values() {
            self.of(profile, &steps[0].end).add_steps(steps);
        }
        // The program's sections and a preset's cover the same time, so only one kind counts.
        let has_own = sums
            .values()
            .any(|sums| !sums.is_presets && sums.self_time > Nanos::ZERO);
        let has_presets = sums.values().any(|sums| sums.is_presets);
        let counts_presets = has_presets && (main_loop.is_presets || !has_own);
        for ((phase, path), sums) in sums {
            if sums.is_presets == counts_presets && sums.self_time > Nanos::ZERO {
                let samples = self.of(profile, &by_phase[&phase][0].end);
                samples.add_part(profile, path, &sums);
            }
        }
    }

    pub(crate) fn append(&mut self, later: Self) {
        for (key, later) in later.0 {
            let phase = self.0.entry(key).or_default();
            phase.lengths.append(later.lengths);
            for (band, lengths) in later.by_load {
                phase.by_load.entry(band).or_default().append(lengths);
            }
            for part in later.parts.into_values() {
                phase.add_to_part(part);
            }
        }
    }

    pub(crate) fn condense(&mut self) {
        for phase in self.0.values_mut() {
            phase.lengths.condense();
            phase.by_load.values_mut().for_each(Durations::condense);
        }
    }

    fn of(&mut self, profile: &Profile, step: &StepEnd) -> &mut PhaseSamples {
        let role = profile
            .process(profile.lane(step.lane).process)
            .role
            .clone();
        let phase = profile.names[step.phase].to_owned();
        self.0.entry((role, phase)).or_default()
    }

    /// Returns the phases with the most time first.
    pub fn summarise(self) -> Vec<PhaseBreakdown> {
        let phases = self.0.into_iter();
        let phases = phases.filter_map(|((role, phase), samples)| samples.summarise(role, phase));
        let mut phases: Vec<_> = phases.collect();
        phases.sort_by_key(|phase| Reverse(phase.time.total));
        phases.truncate(MOST_PHASES);
        phases
    }
}

fn sums_by_loop(profile: &Profile, loops: &MainLoops) -> Vec<FxHashMap<(NameId, PathId), Sums>> {
    let mut all: Vec<FxHashMap<_, Sums>> = loops.all.iter().map(|_| FxHashMap::default()).collect();
    for (row, span) in profile.spans.iter().enumerate() {
        let Some((main_loop, step)) = loops.step_around(span.lane, span.interval) else {
            continue;
        };
        let step = &loops.all[main_loop].steps[step];
        let length = span.interval.overlap(step.interval).length();
        let sums = all[main_loop]
            .entry((step.end.phase, span.path))
            .or_default();
        sums.self_time += length;
        sums.is_presets = is_presets(profile, &span);
        if let Some(SpanTime::GpuEvent(on_gpu)) = profile.spans.detail(row).map(|more| more.time) {
            *sums.on_gpu.get_or_insert_default() += on_gpu.length();
        }
        let parent = profile.paths.parent(span.path);
        if parent != PathId::ROOT {
            let sums = all[main_loop].entry((step.end.phase, parent)).or_default();
            sums.self_time += Nanos::ZERO - length;
        }
    }
    all
}

impl PhaseSamples {
    fn add_steps(&mut self, steps: &[&TimedStep]) {
        for step in steps {
            let length = step.interval.length();
            // A first step that follows no section has no known start.
            if length == Nanos::ZERO {
                continue;
            }
            self.lengths.push(length);
            let load = match (step.end.tokens, step.end.batch) {
                (Some(tokens), _) => (LoadKind::Tokens, tokens),
                (None, Some(batch)) => (LoadKind::Batch, batch),
                (None, None) => continue,
            };
            let band = (load.0, u64::from(load.1).next_power_of_two());
            self.by_load.entry(band).or_default().push(length);
        }
    }

    /// A preset's section has the same name wherever an engine calls it from.
    fn add_part(&mut self, profile: &Profile, path: PathId, sums: &Sums) {
        let own_name = &profile.names[profile.paths.name(path)];
        let name = match sums.is_presets {
            true if own_name == IDLE => return,
            true => own_name.to_owned(),
            false => profile.paths.text(path, &profile.names),
        };
        self.add_to_part(StepPart {
            name,
            time: sums.self_time,
            on_gpu: sums.on_gpu,
            is_host_work: is_host_work(own_name),
        });
    }

    fn add_to_part(&mut self, more: StepPart) {
        let Some(part) = self.parts.get_mut(&more.name) else {
            self.parts.insert(more.name.clone(), more);
            return;
        };
        part.time += more.time;
        if let Some(on_gpu) = more.on_gpu {
            *part.on_gpu.get_or_insert_default() += on_gpu;
        }
    }

    fn summarise(mut self, role: Option<String>, phase: String) -> Option<PhaseBreakdown> {
        let mut parts: Vec<_> = self.parts.into_values().collect();
        parts.sort_by_key(|part| Reverse(part.time));
        let bands = self
            .by_load
            .into_iter()
            .filter_map(|((kind, most), mut lengths)| {
                let time = lengths.distribution()?;
                Some(LoadBand { kind, most, time })
            });
        Some(PhaseBreakdown {
            role,
            phase,
            time: self.lengths.distribution()?,
            parts,
            by_load: bands.collect(),
        })
    }
}
