//! The steps of each thread, from start to end, and the sections that belong to them.

use inferprof_profile::standard_sections::{IDLE, PRESET_CATEGORY};
use inferprof_profile::{Interval, LaneId, PathId, ProcessId, Profile, Span, StepEnd, Time};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy)]
pub struct TimedStep {
    pub interval: Interval,
    pub end: StepEnd,
}

impl TimedStep {
    /// Returns its row with its length, so that it stays the same step without the one before it.
    pub fn standing_alone(&self) -> StepEnd {
        StepEnd {
            length: Some(self.interval.length()),
            has_derived_length: !self.end.is_presets(),
            ..self.end
        }
    }
}

/// Holds the steps of one thread, in order.
#[derive(Default)]
pub struct MainLoop {
    pub steps: Vec<TimedStep>,
    /// A preset found the steps.
    pub is_presets: bool,
}

pub struct MainLoops {
    pub all: Vec<MainLoop>,
    /// This is indexed by lane. The tasks of a thread share its loop.
    loop_of_lane: Vec<Option<usize>>,
}

pub fn is_presets(profile: &Profile, span: &Span) -> bool {
    &profile.names[span.category] == PRESET_CATEGORY
}

/// Returns the number of the first of a thread's steps. It is above zero where a size cap or a window has taken
/// away those before it.
pub fn first_number(steps: &[TimedStep]) -> usize {
    let mut numbered = steps
        .iter()
        .enumerate()
        .filter_map(|(index, step)| Some((index, step.end.usage?.step)));
    numbered
        .next()
        .map_or(0, |(index, number)| (number as usize).saturating_sub(index))
}

pub type Thread = (ProcessId, i64);

pub fn thread_of(profile: &Profile, lane: LaneId) -> Thread {
    (profile.lane(lane).process, profile.lane(lane).thread)
}

impl MainLoop {
    pub fn thread(&self, profile: &Profile) -> Thread {
        thread_of(profile, self.steps[0].end.lane)
    }
}

impl MainLoops {
    pub fn of(profile: &Profile) -> Self {
        let mut all = Vec::<MainLoop>::new();
        let mut by_thread = FxHashMap::default();
        for &end in &profile.step_ends {
            let index = *by_thread
                .entry(thread_of(profile, end.lane))
                .or_insert(all.len());
            all.resize_with(by_thread.len(), MainLoop::default);
            let interval = Interval::new(end.start().unwrap_or(end.time), end.time);
            all[index].steps.push(TimedStep { interval, end });
            all[index].is_presets = end.is_presets();
        }
        let lanes = profile.lanes.iter();
        let loops = lanes.map(|lane| by_thread.get(&(lane.process, lane.thread)).copied());
        let mut loops = Self {
            loop_of_lane: loops.collect(),
            all,
        };
        for main_loop in &mut loops.all {
            main_loop.steps.sort_by_key(|step| step.interval.end);
        }
        if loops.all.iter().any(|main_loop| !main_loop.is_presets) {
            loops.find_starts(profile);
        }
        loops
    }

    pub fn index_of(&self, lane: LaneId) -> Option<usize> {
        *self.loop_of_lane.get(lane.index())?
    }

    /// Returns the indices of the loop and of the step in which most of `interval` lies.
    pub fn step_around(&self, lane: LaneId, interval: Interval) -> Option<(usize, usize)> {
        let main_loop = self.index_of(lane)?;
        let steps = &self.all[main_loop].steps;
        let middle = Time(interval.start.0.midpoint(interval.end.0));
        let index = steps.partition_point(|step| step.interval.end < middle);
        let step = steps.get(index)?.interval;
        let inside = step.overlap(interval).length();
        (step.start <= middle && inside + inside >= interval.length()).then_some((main_loop, index))
    }

    /// The program's own steps begin where the last one ended, or else where the thread was last idle. The first
    /// begins with the thread's first section.
    fn find_starts(&mut self, profile: &Profile) {
        for main_loop in self.all.iter_mut().filter(|found| !found.is_presets) {
            for index in 1..main_loop.steps.len() {
                if main_loop.steps[index].end.length.is_none() {
                    main_loop.steps[index].interval.start = main_loop.steps[index - 1].interval.end;
                }
            }
        }
        let paths = 0..profile.paths.table_len() as u32;
        let name_of = |path| &profile.names[profile.paths.name(PathId(path))];
        let is_idle: Vec<_> = paths.map(|path| name_of(path) == IDLE).collect();
        let mut idle = Vec::new();
        for span in profile.spans.iter() {
            let Some(index) = self.index_of(span.lane) else {
                continue;
            };
            if self.all[index].is_presets {
                continue;
            }
            let first = &mut self.all[index].steps[0];
            if first.end.length.is_none() {
                first.interval.start = first.interval.start.min(span.interval.start);
            }
            if is_idle[span.path.index()] && !is_presets(profile, &span) {
                idle.push((index, span.interval.end));
            }
        }
        for (index, idle_until) in idle {
            let steps = &mut self.all[index].steps;
            let next = steps.partition_point(|step| step.interval.end < idle_until);
            if let Some(step) = steps.get_mut(next) {
                step.interval.start = step.interval.start.max(idle_until);
            }
        }
    }
}
