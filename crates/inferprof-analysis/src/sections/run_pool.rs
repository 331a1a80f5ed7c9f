//! Adds the files of one run to a pool of samples.

use std::collections::{BTreeMap, BTreeSet};

use inferprof_profile::{PathId, Profile, Warning};

use super::gatherer::{FileSamples, Gatherer};
use super::metrics::RunMetrics;
use super::run_summary::{RunSummary, RunTally};
use super::samples::Samples;
use super::section_samples::{RankTotal, SectionSamples};
use crate::durations::MOST_EXACT;
use crate::serving::ServingSteps;

pub struct RunPool<'a> {
    pool: &'a mut Samples,
    metrics: RunMetrics,
    serving_steps: ServingSteps,
    tally: RunTally,
    /// These only count if the run turns out to have several ranks.
    rank_totals: BTreeMap<(PathId, u32), RankTotal>,
    /// The files so far had this many processes.
    processes: usize,
    /// The run's steps have these phases.
    pub phases: BTreeSet<String>,
}

impl<'a> RunPool<'a> {
    pub fn new(pool: &'a mut Samples) -> Self {
        Self {
            pool,
            metrics: RunMetrics::default(),
            serving_steps: ServingSteps::default(),
            tally: RunTally::default(),
            rank_totals: BTreeMap::new(),
            processes: 0,
            phases: BTreeSet::new(),
        }
    }

    /// Adds a file that has this many `processes`.
    pub fn add(&mut self, mut file: FileSamples, processes: usize) {
        let mut pooled_paths = vec![PathId::ROOT];
        for (parent, name) in &file.paths {
            let name = self.pool.names.intern(name);
            pooled_paths.push(self.pool.paths.child(pooled_paths[parent.index()], name));
        }
        let length = self.pool.paths.table_len();
        self.pool
            .sections
            .resize_with(length, SectionSamples::default);
        for (path, section) in pooled_paths.into_iter().zip(file.sections) {
            self.add_section(path, section);
        }
        self.pool.steps.append(file.steps);
        self.metrics.append(file.metrics);
        self.serving_steps
            .append(file.serving_steps, self.processes);
        self.processes += processes;
        self.tally.add(file.tally);
        self.phases.append(&mut file.phases);
    }

    fn add_section(&mut self, path: PathId, mut section: SectionSamples) {
        for (rank, total) in std::mem::take(&mut section.by_rank) {
            self.rank_totals.entry((path, rank)).or_default().add(total);
        }
        let pooled = &mut self.pool.sections[path.index()];
        let warnings = &mut self.pool.warnings;
        if pooled.summary.is_some()
            && section.summary.is_some()
            && !warnings.contains(&Warning::TablesNotPooled)
        {
            warnings.push(Warning::TablesNotPooled);
        }
        self.pool.count += section.durations.len();
        pooled.append(section);
    }

    /// Condenses the whole pool once it has too many samples to keep.
    pub fn keep_small(&mut self) {
        if self.pool.count > MOST_EXACT {
            self.pool
                .sections
                .iter_mut()
                .for_each(SectionSamples::condense);
            self.pool.steps.condense();
        }
    }

    /// `outline` has the run's metadata, processes, requests and warnings.
    pub fn finish(self, outline: &Profile) {
        let pool = self.pool;
        let ranks: BTreeSet<_> = outline
            .processes
            .iter()
            .filter_map(|process| process.rank)
            .collect();
        if ranks.len() > 1 {
            for ((path, rank), total) in self.rank_totals {
                pool.sections[path.index()]
                    .by_rank
                    .entry(rank)
                    .or_default()
                    .add(total);
            }
        }
        pool.requests.add(outline, &self.serving_steps);
        if self.metrics.left_out > 0 {
            let count = self.metrics.left_out;
            pool.warnings.push(Warning::NonFiniteMetrics { count });
        }
        self.metrics.add_to(&mut pool.metrics);
        pool.warnings.extend(outline.warnings.iter().cloned());
        pool.runs.push(RunSummary::new(outline, self.tally));
    }
}

impl Samples {
    /// Adds one run to the pool, with its steps and requests. All its samples are kept.
    pub fn add(&mut self, profile: &Profile) {
        let mut gatherer = Gatherer::skipping(self.skip);
        if !profile.requests.is_empty() {
            gatherer.add_serving_steps(profile);
        }
        gatherer.add_steps(profile);
        self.add_gathered(gatherer, profile);
    }

    /// Does the same without the steps.
    pub fn add_sections(&mut self, profile: &Profile) {
        self.add_gathered(Gatherer::skipping(self.skip), profile);
    }

    fn add_gathered(&mut self, mut gatherer: Gatherer, profile: &Profile) {
        gatherer.add_sections(profile);
        let mut run = RunPool::new(self);
        run.add(gatherer.finish(), profile.processes.len());
        run.finish(profile);
    }
}
