//! Compares steps only with those of the same phase and load, so that another mix of requests is no change.
//!
//! A run's figure is the time of its steps, over the time that the baseline takes for such steps on average.

use std::collections::BTreeMap;

use inferprof_profile::{StepGroup, StepKind};

use super::figures::RunFigures;
use super::judge::Judge;
use super::sides::Sides;
use super::t_test::{Estimate, Observation, TTest};
use super::thresholds::{LEAST_COMMON_LOAD, NOTABLE_SHIFT_OF_LOAD};

pub struct EqualLoad {
    /// There is none if the sides have too few loads in common.
    pub estimate: Option<Estimate>,
    /// The loads are so alike that the sections inside the steps can be compared as they are.
    pub is_load_alike: bool,
}

#[derive(Clone, Copy, Default)]
struct Sum {
    count: f64,
    time: f64,
}

impl Sum {
    fn add(&mut self, count: u64, time: f64) {
        self.count += count as f64;
        self.time += time;
    }

    fn mean(self) -> f64 {
        self.time / self.count
    }
}

impl EqualLoad {
    /// Returns nothing unless both sides have steps that say more than their sections do.
    pub fn of(runs: Sides<&[&RunFigures]>, judge: &Judge) -> Option<Self> {
        let sums = runs.map(|side| by_kind(side));
        let has_load = |kind: &&StepKind| kind.batch.or(kind.tokens).is_some();
        let has_sections = runs.any(|side| side.iter().any(|run| !run.sections.is_empty()));
        let has_loads = sums.baseline.keys().any(has_load) && sums.new.keys().any(has_load);
        if sums.any(BTreeMap::is_empty) || has_sections && !has_loads {
            return None;
        }

        let mut usual = sums.baseline.clone();
        usual.retain(|kind, sum| sums.new.contains_key(kind) && sum.time > 0.0);
        let totals = runs.map(|side| Totals::of(side, &usual));
        if totals.any(|side| side.common.time <= LEAST_COMMON_LOAD * side.all.time) {
            return Some(Self {
                estimate: None,
                is_load_alike: false,
            });
        }
        let usual_step = totals.baseline.common.mean();
        let figure = |run: &&RunFigures| {
            let own = Totals::of(&[run], &usual);
            let time = usual_step * own.common.time / own.expected.time;
            (own.expected.time > 0.0).then_some(time)
        };
        let figures = runs.map(|side| side.iter().filter_map(figure).collect());
        let test = TTest::of(&figures, judge.pairs, |&time| {
            Some(Observation::exact(time))
        });
        // A side's mean step would differ by this much if only its loads did.
        let by_load = totals.map(Totals::mean_at_usual_speed).ratio();
        Some(Self {
            estimate: test.map(|test| test.estimate(None)),
            is_load_alike: (by_load - 1.0).abs() <= NOTABLE_SHIFT_OF_LOAD * judge.threshold,
        })
    }
}

fn groups<'a>(runs: &[&'a RunFigures]) -> impl Iterator<Item = &'a StepGroup> {
    runs.iter().flat_map(|run| &run.work.steps)
}

fn by_kind<'a>(runs: &[&'a RunFigures]) -> BTreeMap<&'a StepKind, Sum> {
    let mut sums = BTreeMap::<_, Sum>::new();
    for group in groups(runs) {
        let sum = sums.entry(&group.kind).or_default();
        sum.add(group.count, group.total_ns);
    }
    sums
}

#[derive(Default)]
struct Totals {
    all: Sum,
    /// These are the steps of the kinds that both sides have.
    common: Sum,
    /// These are the same steps, at the baseline's speed.
    expected: Sum,
}

impl Totals {
    fn of(runs: &[&RunFigures], usual: &BTreeMap<&StepKind, Sum>) -> Self {
        let mut totals = Self::default();
        for group in groups(runs) {
            totals.all.add(group.count, group.total_ns);
            if let Some(usual) = usual.get(&group.kind) {
                totals.common.add(group.count, group.total_ns);
                let expected = usual.mean() * group.count as f64;
                totals.expected.add(group.count, expected);
            }
        }
        totals
    }

    fn mean_at_usual_speed(&self) -> f64 {
        self.all.mean() * self.expected.time / self.common.time
    }
}
