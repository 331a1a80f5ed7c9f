//! One section as the runs of both sides have it.

use std::collections::{BTreeMap, BTreeSet};

use super::figures::{RunFigures, SectionFigures};
use super::sides::Sides;
use super::t_test::TTest;
use super::thresholds::{FEWEST_CALLS_OF_STEADY_WORK, LEAST_SHARE_OF_STEADY_WORK, NOTABLE_SHARE};

/// These are all the sections that any run has, by their full paths.
pub type Sections<'a> = BTreeMap<&'a str, SectionRuns<'a>>;

pub struct SectionRuns<'a> {
    /// A run that lacks the section has no entry, so a side may be empty.
    pub figures: Sides<Vec<&'a SectionFigures>>,
    /// This is the number of calls in every run.
    pub calls: Sides<Vec<f64>>,
    pub median_test: Option<TTest>,
    pub mean_test: Option<TTest>,
    pub p99_test: Option<TTest>,
    /// This is its share of the time, on the side where that is larger. For steady work, start-up does not count.
    pub share: f64,
    /// No section of the steady work lies around it.
    pub is_outermost: bool,
}

pub fn by_path<'a>(runs: Sides<&[&'a RunFigures]>, pairs: Option<usize>) -> Sections<'a> {
    let all_runs = runs.baseline.iter().chain(runs.new);
    let paths: BTreeSet<_> = all_runs.flat_map(|run| run.sections.keys()).collect();
    let mut sections = Sections::new();
    // A path sorts after those around it.
    for path in paths {
        let mut section = SectionRuns::of(path, runs, pairs);
        let parent = section.parent().and_then(|parent| sections.get(parent));
        section.is_outermost = parent.is_none_or(|outer| outer.is_outermost && !outer.is_steady());
        sections.insert(path, section);
    }
    leave_start_up_out_of_shares(&mut sections);
    sections
}

fn leave_start_up_out_of_shares(sections: &mut Sections) {
    let outermost = sections.values().filter(|section| section.is_main_work());
    let steady_share: f64 = outermost.map(|section| section.share).sum();
    if (LEAST_SHARE_OF_STEADY_WORK..1.0).contains(&steady_share) {
        for section in sections.values_mut().filter(|section| section.is_steady()) {
            section.share /= steady_share;
        }
    }
}

/// Returns the outermost section of the steady work that has the most time, among those that both sides have.
pub fn main_section<'a>(sections: &'a Sections) -> Option<(&'a str, &'a SectionRuns<'a>)> {
    let candidates = sections.iter().map(|(path, section)| (*path, section));
    candidates
        .filter(|(_, section)| section.is_main_work() && section.median_test.is_some())
        .max_by(|(_, a), (_, b)| a.share.total_cmp(&b.share))
}

impl<'a> SectionRuns<'a> {
    fn of(path: &str, runs: Sides<&[&'a RunFigures]>, pairs: Option<usize>) -> Self {
        let in_each_run = |side: &&[&'a RunFigures]| -> Vec<_> {
            side.iter().map(|run| run.sections.get(path)).collect()
        };
        let in_each_run = runs.map(in_each_run);
        let figures = in_each_run.map(|side| side.iter().flatten().copied().collect());
        let count = |run: &Option<&SectionFigures>| run.map_or(0.0, |run| run.count as f64);
        let mut section = Self {
            calls: in_each_run.map(|side| side.iter().map(count).collect()),
            median_test: TTest::of(&figures, pairs, |run: &&SectionFigures| Some(run.median)),
            mean_test: TTest::of(&figures, pairs, |run| Some(run.mean)).map(TTest::of_means),
            p99_test: TTest::of(&figures, pairs, |run| run.p99),
            figures,
            share: 0.0,
            is_outermost: true,
        };
        if !section.is_idle() {
            let shares = section.mean(|run| run.share);
            section.share = shares.baseline.max(shares.new).max(0.0);
        }
        section
    }

    pub fn parent(&self) -> Option<&'a str> {
        self.figures.items().find_map(|run| run.parent.as_deref())
    }

    /// Returns the mean of a figure over the runs of each side. A side without runs gives zero.
    pub fn mean(&self, figure: fn(&SectionFigures) -> f64) -> Sides<f64> {
        self.figures.map(|side| {
            let total: f64 = side.iter().map(|run| figure(run)).sum();
            total / side.len().max(1) as f64
        })
    }

    pub fn mean_count(&self) -> Sides<f64> {
        self.mean(|run| run.count as f64)
    }

    pub fn is_idle(&self) -> bool {
        self.figures.items().any(|run| run.is_idle)
    }

    pub fn is_steady(&self) -> bool {
        self.mean_count()
            .any(|&count| count >= FEWEST_CALLS_OF_STEADY_WORK)
    }

    fn is_main_work(&self) -> bool {
        self.is_outermost && self.is_steady() && !self.is_idle()
    }

    pub fn matters(&self) -> bool {
        self.share >= NOTABLE_SHARE
    }

    pub fn has_mixed_clocks(&self) -> bool {
        let mut clocks = self.figures.items().filter_map(|run| run.clock);
        let first = clocks.next();
        clocks.any(|clock| Some(clock) != first)
    }

    /// Returns whether most of the baseline's runs have the section, and most of the new ones lack it.
    pub fn is_mostly_gone(&self) -> bool {
        let was_usual = 2 * self.figures.baseline.len() > self.calls.baseline.len();
        let is_rare = 2 * self.figures.new.len() < self.calls.new.len();
        was_usual && is_rare
    }
}
