//! Asks of two sides all that a pass needs: the same work, done successfully, and no slower.

use inferprof_profile::Warning;

use super::comparison::{Comparison, Doubt, Figure, Status};
use super::equal_load::EqualLoad;
use super::failures::{self, Finding, Subject};
use super::figures::RunFigures;
use super::judge::{Judge, share_of_errors};
use super::section_runs::{self, Sections};
use super::sides::Sides;
use super::whole::{self, Whole};
use super::{amounts, metrics, section_rows, setting};
use crate::sections::PathFilter;

#[derive(Clone, Copy, Debug)]
pub struct Gate {
    /// A figure may get worse by this share: 0.1 is 10%.
    pub threshold: f64,
    /// Runs that are judged again as more come in have several chances of an error. This look may use this share of the
    /// chance that is allowed.
    pub share_of_errors: f64,
    /// The sides have as many runs, and those with the same number were made one after the other.
    pub is_paired: bool,
    /// The sides are meant to do the same amount of work, as benchmarks are and live servers are not.
    pub expects_equal_work: bool,
}

impl Default for Gate {
    fn default() -> Self {
        Self {
            threshold: 0.1,
            share_of_errors: 1.0,
            is_paired: false,
            expects_equal_work: true,
        }
    }
}

impl Gate {
    /// Returns the gate for the look at so many `pairs` of runs, of the `least` to the `most`.
    pub fn for_pairs(self, pairs: usize, least: usize, most: usize) -> Self {
        Self {
            share_of_errors: share_of_errors(pairs, least, most),
            is_paired: true,
            ..self
        }
    }

    /// Compares the baseline's runs, which come first, with the new ones. Neither side may be empty. `filter` is the
    /// one that chose their sections.
    pub fn compare(&self, runs: [&[RunFigures]; 2], filter: &PathFilter) -> Comparison {
        let all_runs = Sides::from(runs);
        let mut comparison = Comparison::new(self.threshold, all_runs.map(|side| side.len()));
        let successful = all_runs.map(|side| successful(side));
        let runs = successful.map(Vec::as_slice);
        note_failed_baseline(all_runs.baseline, &mut comparison);
        comparison.doubts.extend(setting::doubts(runs));
        comparison.warnings.extend(setting::warnings(runs));

        let judge = self.judge_for(runs);
        let sections = section_runs::by_path(runs, judge.pairs);
        let steps = EqualLoad::of(runs, &judge);
        if steps.as_ref().is_some_and(|steps| !steps.is_load_alike) {
            comparison.warnings.push(Warning::LoadDiffers);
        }
        section_rows::add(&sections, &judge, steps.as_ref(), &mut comparison);
        metrics::add(runs, &judge, &mut comparison);
        if self.expects_equal_work {
            let shortfalls = amounts::shortfalls(runs, &sections, self.threshold);
            let doubts = shortfalls.into_iter().map(Doubt::OtherAmount);
            comparison.doubts.extend(doubts);
        }
        let whole = Whole {
            runs,
            sections: &sections,
            judge: &judge,
            filter,
        };
        whole.add(steps, self.expects_equal_work, &mut comparison);
        self.add_failures(all_runs, &sections, &mut comparison);

        // What rules a pass out is said before what only needs more runs.
        let doubts = &mut comparison.doubts;
        doubts.sort_by_key(|doubt| matches!(doubt, Doubt::Noisy { .. }));
        comparison.conclude();
        comparison
    }

    fn judge_for(&self, runs: Sides<&[&RunFigures]>) -> Judge {
        let figures_of = |run: &RunFigures| {
            let sections = run.sections.values();
            let of_sections: usize = sections.map(|it| 2 + usize::from(it.p99.is_some())).sum();
            of_sections + run.metrics.len() + run.work.metric_means.len()
        };
        let of_parts = runs.new.iter().map(|run| figures_of(run)).max();
        let tests = of_parts.unwrap_or(0) + whole::FIGURES;
        let counts = runs.map(|side| side.len());
        let is_paired = self.is_paired && counts.baseline == counts.new;
        let fewest = counts.baseline.min(counts.new);
        Judge::new(
            self.threshold,
            tests,
            self.share_of_errors,
            fewest,
            is_paired,
        )
    }

    fn add_failures(
        &self,
        runs: Sides<&[RunFigures]>,
        sections: &Sections,
        comparison: &mut Comparison,
    ) {
        let knows_exceptions = |run: &RunFigures| run.work.raised.is_some();
        if runs.any(|side| side.iter().any(knows_exceptions))
            && runs.any(|side| !side.iter().any(knows_exceptions))
            && !sections.is_empty()
        {
            let evidence = "which of its sections raised an exception".to_owned();
            comparison
                .warnings
                .push(Warning::EvidenceMissing { evidence });
        }
        for (finding, failures) in failures::find(runs, sections, self.threshold) {
            let row = match &failures.subject {
                Subject::Section(path) => comparison.sections.get_mut(path),
                Subject::Metric(name) => comparison.metrics.get_mut(name),
                Subject::Runs | Subject::Workers | Subject::Requests => None,
            };
            match (finding, row) {
                (Finding::Broken, Some(row)) => {
                    row.status = Status::Regressed;
                    row.deciding = Figure::Failures;
                    row.explained_by = None;
                }
                (Finding::Doubtful, Some(row)) => row.status = row.status.min(Status::Inconclusive),
                (_, None) => {}
            }
            match finding {
                Finding::Broken => comparison.breakages.push(failures),
                Finding::Doubtful => comparison.doubts.push(Doubt::Failures(failures)),
            }
        }
    }
}

/// Returns the runs whose times count. Those of a run that failed only do if there are no others.
fn successful(side: &[RunFigures]) -> Vec<&RunFigures> {
    let has_failed = |figures: &RunFigures| figures.run.failure().is_some();
    let keeps_all = side.iter().all(has_failed);
    let kept = side.iter().filter(|run| keeps_all || !has_failed(run));
    kept.collect()
}

fn note_failed_baseline(baseline: &[RunFigures], comparison: &mut Comparison) {
    let failures = baseline.iter().filter_map(|figures| figures.run.failure());
    match failures.count() {
        0 => {}
        count if count == baseline.len() => comparison.doubts.push(Doubt::BaselineFailed),
        count => comparison
            .warnings
            .push(Warning::FailedRunsLeftOut { count }),
    }
}
