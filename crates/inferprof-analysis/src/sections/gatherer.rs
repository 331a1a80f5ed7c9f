//! Reduces one file to its samples. Its events come all at once, or in stretches that share their names and paths.

use std::collections::BTreeSet;
use std::ops::Range;

use borsh::{BorshDeserialize, BorshSerialize};
use inferprof_profile::{APPLIED_SKIP_KEY, Nanos, PathId, Profile};

use super::metrics::RunMetrics;
use super::run_summary::RunTally;
use super::section_samples::SectionSamples;
use super::self_time::{SelfTimes, left_by_children};
use super::warm_up::{WarmUps, after_warm_up};
use crate::durations::MOST_EXACT;
use crate::serving::{Focus, Seam, ServingSteps, StepSamples, StepWarmUp};

/// This is all that a report needs of a file's events.
#[derive(Debug, Default, BorshSerialize, BorshDeserialize)]
pub struct FileSamples {
    /// These are the parent and the name of each path but the root, in the order of their ids.
    pub(super) paths: Vec<(PathId, String)>,
    /// The sections are indexed by path.
    pub(super) sections: Vec<SectionSamples>,
    pub(super) metrics: RunMetrics,
    pub(super) steps: StepSamples,
    pub(super) serving_steps: ServingSteps,
    pub(super) tally: RunTally,
    /// The steps have these phases, whichever was asked for.
    pub(super) phases: BTreeSet<String>,
}

#[derive(Default)]
pub struct Gatherer {
    samples: FileSamples,
    skip: usize,
    spans: usize,
    self_times: SelfTimes,
    warm_ups: WarmUps,
    step_warm_up: StepWarmUp,
    seam: Seam,
}

impl Gatherer {
    /// The first `skip` samples of each section in each process are left out as warm-up.
    pub fn skipping(skip: usize) -> Self {
        Self {
            skip,
            warm_ups: WarmUps::new(skip),
            step_warm_up: StepWarmUp::new(skip),
            ..Self::default()
        }
    }

    /// Adds what `focus` asks for of a stretch, whose events it uses up. Past a limit, durations are condensed.
    pub fn add_stretch(
        &mut self,
        profile: &mut Profile,
        focus: &Focus,
        is_last: bool,
        serves_requests: bool,
    ) {
        self.seam.join(profile, is_last);
        // A request passes through all the phases and processes.
        if serves_requests {
            self.add_serving_steps(profile);
        }
        focus.keep_processes(profile);
        let phases: BTreeSet<_> = profile.step_ends.iter().map(|step| step.phase).collect();
        self.samples.phases.extend(
            phases
                .into_iter()
                .map(|phase| profile.names[phase].to_owned()),
        );
        focus.keep_phase(profile);
        self.add_steps(profile);
        self.add_sections(profile);
        if self.spans > MOST_EXACT {
            self.samples
                .sections
                .iter_mut()
                .for_each(SectionSamples::condense);
            self.samples.steps.condense();
        }
    }

    /// Gathers a profile that is in memory as a whole.
    pub fn of_whole(mut self, profile: &mut Profile, focus: &Focus) -> FileSamples {
        let serves_requests = !profile.requests.is_empty();
        self.add_stretch(profile, focus, true, serves_requests);
        self.finish()
    }

    pub(super) fn add_serving_steps(&mut self, profile: &Profile) {
        self.samples.serving_steps.add(profile);
    }

    pub(super) fn add_steps(&mut self, profile: &Profile) {
        self.samples
            .steps
            .add_stretch(profile, &mut self.step_warm_up);
    }

    pub(super) fn add_sections(&mut self, profile: &Profile) {
        let samples = &mut self.samples;
        for path in profile.paths.ids().skip(samples.paths.len()) {
            let name = profile.names[profile.paths.name(path)].to_owned();
            samples.paths.push((profile.paths.parent(path), name));
        }
        samples
            .sections
            .resize_with(profile.paths.table_len(), SectionSamples::default);
        samples.metrics.add(profile);
        samples.tally.add(RunTally::of(profile));
        self.add_spans(profile);
        if !profile.untimed.is_empty() || !profile.summaries.is_empty() {
            self.add_untimed(profile);
        }
    }

    fn add_spans(&mut self, profile: &Profile) {
        let spans = &profile.spans;
        self.spans += spans.len();
        let self_times = self.self_times.of(profile);
        let rank_of = |row: usize| profile.process(profile.lane(spans.lanes[row]).process).rank;
        let mut next = 0;
        for warm_row in self.warm_ups.find(profile) {
            add_rows(
                profile,
                next..warm_row,
                &self_times,
                &mut self.samples.sections,
            );
            let span = spans.get(warm_row);
            let warm_up = self
                .warm_ups
                .samples(profile.lane(span.lane).process, span.path);
            warm_up.add_span(span.interval.length(), self_times[warm_row]);
            warm_up.add_extras(
                span.interval.length(),
                spans.detail(warm_row),
                rank_of(warm_row),
            );
            next = warm_row + 1;
        }
        add_rows(
            profile,
            next..spans.len(),
            &self_times,
            &mut self.samples.sections,
        );
    }

    /// Adds the sections that have no start times: lists of durations, and summaries.
    fn add_untimed(&mut self, profile: &Profile) {
        let sections = &mut self.samples.sections;
        // A baseline was saved without its warm-up.
        let is_trimmed = profile.run.metadata.contains_key(APPLIED_SKIP_KEY);
        let skip = if is_trimmed { 0 } else { self.skip };

        let mut totals = vec![Nanos::ZERO; sections.len()];
        for untimed in &profile.untimed {
            let counted = after_warm_up(&untimed.durations, skip);
            sections[untimed.path.index()].add_untimed(counted, untimed.time);
            totals[untimed.path.index()] += counted.iter().copied().sum();
        }
        for summary in &profile.summaries {
            let section = &mut sections[summary.path.index()];
            section.summary = Some(*summary);
            totals[summary.path.index()] = section.total();
        }
        let self_times = left_by_children(&profile.paths, &totals);
        for path in profile.paths.ids() {
            sections[path.index()].self_time += self_times[path.index()];
        }
    }

    pub fn finish(mut self) -> FileSamples {
        self.samples.steps.end_stretches(self.step_warm_up);
        for (path, samples) in self.warm_ups.into_one_offs() {
            self.samples.sections[path.index()].append(samples);
        }
        self.samples
    }
}

/// Few runs have details or ranks, so those get a pass of their own and do not slow the first one down.
fn add_rows(
    profile: &Profile,
    rows: Range<usize>,
    self_times: &[Nanos],
    sections: &mut [SectionSamples],
) {
    let spans = &profile.spans;
    let times = spans.intervals[rows.clone()]
        .iter()
        .zip(&self_times[rows.clone()]);
    for (path, (interval, &self_time)) in spans.paths[rows.clone()].iter().zip(times) {
        sections[path.index()].add_span(interval.length(), self_time);
    }
    let mut details = spans.details_from(rows.start).peekable();
    if rows.is_empty()
        || details.peek().is_none()
            && profile
                .processes
                .iter()
                .all(|process| process.rank.is_none())
    {
        return;
    }
    for row in rows {
        let span = spans.get(row);
        let detail = details
            .next_if(|(of_row, _)| *of_row == row)
            .map(|(_, detail)| detail);
        let rank = profile.process(profile.lane(span.lane).process).rank;
        sections[span.path.index()].add_extras(span.interval.length(), detail, rank);
    }
}
