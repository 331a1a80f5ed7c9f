//! Pools each section's durations, so that a profile can be dropped before the next is read.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use inferprof_profile::standard_sections::IDLE;
use inferprof_profile::{Names, PathId, Paths, Warning};

use super::filter::PathFilter;
use super::metrics::MetricSamples;
use super::run_summary::RunSummary;
use super::section_samples::SectionSamples;
use super::shapes::Shape;
use super::warm_up::count_warm_up;
use crate::serving::{RequestSamples, StepSamples};

/// This pools the samples of any number of runs, under names and paths of its own.
#[derive(Debug, Default)]
pub struct Samples {
    pub names: Names,
    pub paths: Paths,
    /// The sections are indexed by path.
    pub sections: Vec<SectionSamples>,
    pub metrics: BTreeMap<String, MetricSamples>,
    pub steps: StepSamples,
    pub requests: RequestSamples,
    pub runs: Vec<RunSummary>,
    pub warnings: Vec<Warning>,
    /// This many samples at the start of each section in each process are left out as warm-up.
    pub skip: usize,
    /// All the sections together have this many samples.
    pub(super) count: usize,
}

impl Samples {
    pub fn skipping(skip: usize) -> Self {
        Self {
            skip,
            ..Self::default()
        }
    }

    /// Returns the sections that pass `filter`, parents first.
    pub fn kept(
        &self,
        filter: &PathFilter,
    ) -> impl Iterator<Item = (PathId, &SectionSamples)> + use<'_> {
        let is_kept = filter.keeps(&self.paths, &self.names);
        self.paths
            .ids()
            .filter(move |path| is_kept[path.index()])
            .map(|path| (path, &self.sections[path.index()]))
    }

    /// Returns how many samples are warm-up in the section that has the most.
    pub fn warm_up(&self) -> usize {
        // How long a server is idle depends on its load.
        let paths = self
            .paths
            .ids()
            .filter(|&path| &self.names[self.paths.name(path)] != IDLE);
        let counts = paths.map(|path| count_warm_up(self.sections[path.index()].timed()));
        counts.max().unwrap_or(0)
    }

    /// Returns the shapes of the `limit` sections with the most time, in order of path, and how many sections
    /// there were to choose from.
    pub fn shapes(&self, filter: &PathFilter, limit: usize) -> (Vec<Shape>, usize) {
        let mut sections: Vec<_> = self
            .kept(filter)
            .filter(|(_, section)| !section.timed().is_empty())
            .collect();
        let available = sections.len();
        sections.sort_by_cached_key(|(_, section)| Reverse(section.timed().total()));
        let mut shapes = Vec::new();
        for (path, section) in sections.into_iter().take(limit) {
            let full_path = self.paths.text(path, &self.names);
            shapes.push(Shape::of(full_path, section.timed()));
        }
        shapes.sort_by(|a, b| a.path.cmp(&b.path));
        (shapes, available)
    }
}
