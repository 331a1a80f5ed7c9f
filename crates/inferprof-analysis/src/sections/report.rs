//! The result of `inferprof report`.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use inferprof_profile::standard_sections::IDLE;
use inferprof_profile::{HostOnly, Names, Nanos, PathId, Paths, Warning};

use super::filter::PathFilter;
use super::metrics::MetricStatistics;
use super::run_summary::RunSummary;
use super::samples::Samples;
use super::section_samples::{RankTotal, SectionSamples};
use super::statistics::SectionStatistics;
use super::thresholds::HOTTEST_SECTIONS;
use super::tree::{SectionRow, tree_rows};
use crate::distribution::Distribution;
use crate::serving::{PhaseBreakdown, RequestReport};

#[derive(Debug, Default)]
pub struct SectionReport {
    pub runs: Vec<RunSummary>,
    /// The rows form a tree, depth first, with the largest total first among siblings.
    pub rows: Vec<SectionRow>,
    pub hottest_by_mean: Vec<(PathId, SectionStatistics)>,
    pub hottest_by_p99: Vec<(PathId, SectionStatistics)>,
    pub metrics: Vec<MetricStatistics>,
    /// The phase with the most time comes first.
    pub steps: Vec<PhaseBreakdown>,
    pub requests: Option<RequestReport>,
    /// This counts the spans of each section that asked for GPU time and got only host time, by reason.
    pub host_only: BTreeMap<PathId, BTreeMap<HostOnly, usize>>,
    /// Each rank has the totals of its own sections here. The map is empty unless there are several ranks.
    pub ranks: BTreeMap<u32, BTreeMap<PathId, RankTotal>>,
    /// This many samples were left out as warm-up.
    pub skip: usize,
    pub warnings: Vec<Warning>,
    names: Names,
    paths: Paths,
}

impl SectionReport {
    pub fn new(samples: Samples, filter: &PathFilter) -> Self {
        let metrics = samples.metrics.into_iter();
        let mut report = Self {
            runs: samples.runs,
            metrics: metrics
                .map(|(name, metric)| MetricStatistics::new(name, metric))
                .collect(),
            steps: samples.steps.summarise(),
            requests: samples.requests.summarise(),
            skip: samples.skip,
            warnings: samples.warnings,
            names: samples.names,
            paths: samples.paths,
            ..Self::default()
        };
        let has_samples = |section: &SectionSamples| !section.durations.is_empty();
        let any_recorded = samples.sections.iter().any(has_samples);
        report.add_sections(samples.sections, filter);
        if any_recorded && report.rows.is_empty() {
            report.warnings.push(Warning::AllFilteredOut);
        }
        report.hottest_by_mean = report.hottest_by(|time| time.mean);
        report.hottest_by_p99 = report.hottest_by(|time| time.p99);
        report
    }

    /// Returns the rows that have statistics.
    pub fn sections(&self) -> impl Iterator<Item = (PathId, &SectionStatistics)> + Clone {
        self.rows
            .iter()
            .filter_map(|row| Some((row.path, row.statistics.as_ref()?)))
    }

    /// Returns whether there were so many samples that some percentiles come from a sketch.
    pub fn is_sketched(&self) -> bool {
        let of_sections = self.sections().map(|(_, section)| section.host);
        let of_requests = self
            .requests
            .iter()
            .flat_map(|requests| requests.inter_token);
        let mut all = of_sections
            .chain(self.steps.iter().map(|phase| phase.time))
            .chain(of_requests);
        all.any(|time| time.is_sketched)
    }

    pub fn name(&self, path: PathId) -> &str {
        &self.names[self.paths.name(path)]
    }

    pub fn full_path(&self, path: PathId) -> String {
        self.paths.text(path, &self.names)
    }

    /// Returns the full path as Reactor writes it, where a slash inside a name is not escaped.
    pub fn unescaped_path(&self, path: PathId) -> String {
        let ancestry = self.paths.ancestry(path);
        let mut names: Vec<_> = ancestry.map(|part| self.name(part)).collect();
        names.reverse();
        names.join("/")
    }

    /// Visits all paths, also those that were filtered out, each with its parent.
    pub(crate) fn all_paths(&self) -> impl Iterator<Item = (PathId, PathId)> {
        self.paths.ids().map(|path| (path, self.paths.parent(path)))
    }

    /// Visits the name of a section, and then those of the sections around it.
    pub(crate) fn names_outwards(&self, path: PathId) -> impl Iterator<Item = &str> {
        self.paths.ancestry(path).map(|part| self.name(part))
    }

    /// Returns the sections with what each costs itself, the largest first. Being idle costs nothing.
    pub fn by_own_cost(&self) -> Vec<(PathId, &SectionStatistics, Nanos)> {
        let mut children_ran = vec![Nanos::ZERO; self.paths.table_len()];
        for (path, section) in self.sections() {
            children_ran[self.paths.parent(path).index()] += section.host.total - section.suspended;
        }
        let sections = self.sections().filter(|&(path, _)| self.name(path) != IDLE);
        let mut ranked: Vec<_> = sections
            .map(|(path, section)| (path, section, section.own_cost(children_ran[path.index()])))
            .collect();
        ranked.sort_by_key(|&(.., cost)| Reverse(cost));
        ranked
    }

    /// Returns the rows of the `limit` sections with the most time and of the sections around them, as a tree.
    pub fn heaviest_rows(&self, limit: usize) -> Vec<&SectionRow> {
        let mut ranked: Vec<_> = self.sections().collect();
        ranked.sort_by_key(|(_, section)| Reverse(section.time.total));
        let mut is_kept = vec![false; self.paths.table_len()];
        for (heavy, _) in ranked.into_iter().take(limit) {
            for path in self.paths.ancestry(heavy) {
                is_kept[path.index()] = true;
            }
        }
        let rows = self.rows.iter();
        rows.filter(|row| is_kept[row.path.index()]).collect()
    }

    /// Returns the rank in which a section has the largest mean.
    pub fn slowest_rank(&self, path: PathId) -> Option<u32> {
        self.ranks
            .iter()
            .filter_map(|(&rank, sections)| Some((rank, sections.get(&path)?.mean())))
            .max_by(|(_, a), (_, b)| a.total_cmp(b))
            .map(|(rank, _)| rank)
    }

    /// Returns over how many steps the totals were gathered, if that is known and more than one.
    ///
    /// The calls of `step()` count first. Without any, `found_in_trace` counts, though only for a single run,
    /// since the trace is of one run. Totals that lack their warm-up belong to no known number of steps.
    /// Steps of several phases are too unlike to be counted together.
    pub fn step_count(&self, found_in_trace: Option<usize>) -> Option<usize> {
        let recorded: usize = self.runs.iter().map(|run| run.steps).sum();
        let steps = match recorded {
            0 if self.runs.len() == 1 => found_in_trace?,
            _ => recorded,
        };
        let has_one_phase = self
            .steps
            .windows(2)
            .all(|pair| pair[0].phase == pair[1].phase);
        (steps > 1 && self.skip == 0 && has_one_phase).then_some(steps)
    }

    /// Summarises the `sections` that pass `filter`. They are indexed by path.
    fn add_sections(&mut self, sections: Vec<SectionSamples>, filter: &PathFilter) {
        let is_kept = filter.keeps(&self.paths, &self.names);
        let mut statistics = vec![None; self.paths.table_len()];
        for (index, section) in sections.into_iter().enumerate() {
            if !is_kept[index] {
                continue;
            }
            let path = PathId(index as u32);
            for (&rank, &total) in &section.by_rank {
                self.ranks.entry(rank).or_default().insert(path, total);
            }
            if !section.host_only.is_empty() {
                self.host_only.insert(path, section.host_only.clone());
            }
            statistics[index] = SectionStatistics::of(section, self.name(path));
        }
        self.rows = tree_rows(&self.paths, &statistics);
    }

    fn hottest_by(&self, figure: fn(&Distribution) -> f64) -> Vec<(PathId, SectionStatistics)> {
        let sections = self.sections().filter(|&(path, _)| self.name(path) != IDLE);
        let mut ranked: Vec<_> = sections.map(|(path, section)| (path, *section)).collect();
        ranked.sort_by(|(_, a), (_, b)| figure(&b.time).total_cmp(&figure(&a.time)));
        ranked.truncate(HOTTEST_SECTIONS);
        ranked
    }
}
