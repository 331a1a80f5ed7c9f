//! Finds what fails in the new runs. Work that fails is often quick, so it must never pass for a gain.

use std::collections::BTreeSet;

use inferprof_profile::Tally;

use super::figures::RunFigures;
use super::section_runs::Sections;
use super::sides::Sides;
use super::thresholds::{MOST_FAILURES, NOTABLE_RISE_OF_FAILURES};
use super::work::flaw_of_sample;

/// A subject is something that can fail.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    Runs,
    /// A run that has succeeded fails at this if one of its processes crashed.
    Workers,
    Requests,
    /// A call of the section with this path fails by raising.
    Section(String),
    /// A sample of this metric fails by having no usable value.
    Metric(String),
}

/// Each tally pools all the runs of its side.
#[derive(Clone, Debug, PartialEq)]
pub struct Failures {
    pub subject: Subject,
    /// The baseline may be in a form that does not say.
    pub baseline: Option<Tally>,
    pub new: Tally,
}

#[derive(Clone, Copy)]
pub enum Finding {
    Broken,
    Doubtful,
}

pub fn find(
    runs: Sides<&[RunFigures]>,
    sections: &Sections,
    threshold: f64,
) -> Vec<(Finding, Failures)> {
    let mut found = Vec::new();
    for subject in subjects(runs.new) {
        let in_run = |run| subject.tally_in(run);
        let tallies: Sides<Vec<_>> = runs.map(|side| side.iter().filter_map(in_run).collect());
        // A program may use an exception as a signal, in a section that is no part of its work.
        let is_work = match &subject {
            Subject::Section(path) => sections.get(path.as_str()).is_some_and(|it| it.matters()),
            // Some servers lose a worker whenever they shut down.
            Subject::Workers => false,
            _ => true,
        };
        let failures = Failures {
            baseline: (!tallies.baseline.is_empty()).then(|| pool(&tallies.baseline)),
            new: pool(&tallies.new),
            subject,
        };
        let finding = failures.finding(&tallies, is_work, threshold);
        found.extend(finding.map(|finding| (finding, failures)));
    }
    found
}

fn subjects(new: &[RunFigures]) -> BTreeSet<Subject> {
    let mut subjects = BTreeSet::from([Subject::Runs, Subject::Workers, Subject::Requests]);
    for run in new {
        let raised = run.work.raised.iter().flat_map(|raised| raised.keys());
        let chosen = raised.filter(|path| run.sections.contains_key(*path));
        subjects.extend(chosen.cloned().map(Subject::Section));
        subjects.extend(run.work.metrics.keys().cloned().map(Subject::Metric));
    }
    subjects
}

fn pool(tallies: &[Tally]) -> Tally {
    let mut pooled = Tally::default();
    for tally in tallies {
        pooled.add(tally);
    }
    pooled
}

impl Subject {
    /// Returns nothing if the run's files do not say.
    fn tally_in(&self, figures: &RunFigures) -> Option<Tally> {
        let work = &figures.work;
        match self {
            Self::Runs => Some(Tally::of_one(figures.run.failure().as_deref())),
            Self::Workers => {
                let run = &figures.run;
                let crash = run.crash.as_deref().filter(|_| run.failure().is_none());
                work.raised.is_some().then(|| Tally::of_one(crash))
            }
            Self::Requests => work.requests.clone(),
            Self::Section(path) => {
                let calls = figures.sections.get(path).map_or(0, |it| it.count as u64);
                let raised = work.raised.as_ref()?.get(path).cloned();
                Some(raised.unwrap_or(Tally::of_successes(calls)))
            }
            Self::Metric(name) => work.metrics.get(name).cloned().or_else(|| {
                // A baseline of the first format has only the run's value.
                let &(value, better) = figures.metrics.get(name)?;
                Some(Tally::of_one(flaw_of_sample(value, better)))
            }),
        }
    }
}

impl Failures {
    /// `tallies` has those of each run.
    fn finding(
        &self,
        tallies: &Sides<Vec<Tally>>,
        is_work: bool,
        threshold: f64,
    ) -> Option<Finding> {
        if self.new.failed == 0 {
            return None;
        }
        let share = self.new.failed_share();
        let Some(baseline) = &self.baseline else {
            return (share > threshold).then_some(Finding::Doubtful);
        };
        if baseline.failed == 0 {
            let failing_runs = tallies.new.iter().filter(|run| run.failed > 0).count();
            let is_usual = 2 * failing_runs > tallies.new.len();
            return Some(if is_usual {
                Finding::Broken
            } else {
                Finding::Doubtful
            });
        }
        let is_higher = share > baseline.failed_share() * (1.0 + threshold);
        let has_risen =
            is_higher && rise_in_deviations(baseline, &self.new) > NOTABLE_RISE_OF_FAILURES;
        let is_always_higher = is_higher && is_worse_in_every_run(tallies);
        // Failures come in bursts, so only a rise that every run shows is certain.
        if has_risen && is_always_higher {
            return Some(Finding::Broken);
        }
        // A run that failed has no times that count, however many of the baseline's did too.
        let is_too_many = self.subject == Subject::Runs || is_work && share > MOST_FAILURES;
        (has_risen || is_always_higher || is_too_many).then_some(Finding::Doubtful)
    }
}

/// This is the z-test of two proportions.
fn rise_in_deviations(baseline: &Tally, new: &Tally) -> f64 {
    let share = pool(&[baseline.clone(), new.clone()]).failed_share();
    let variance = share * (1.0 - share) * (1.0 / baseline.all as f64 + 1.0 / new.all as f64);
    (new.failed_share() - baseline.failed_share()) / variance.sqrt()
}

fn is_worse_in_every_run(tallies: &Sides<Vec<Tally>>) -> bool {
    let before = tallies.baseline.iter().map(Tally::failed_share);
    let worst_before = before.fold(0.0, f64::max);
    let mut after = tallies.new.iter().map(Tally::failed_share);
    after.all(|share| share > worst_before)
}
