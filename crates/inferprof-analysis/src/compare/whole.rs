//! Judges a run as a whole, which shows what no section does: time between them, more calls, and many small losses.

use inferprof_profile::{Better, Exit, Unit, Warning, WholeTime};

use super::amounts;
use super::comparison::{Comparison, Doubt, Figure, Row, RowKind, STEPS, Status};
use super::equal_load::EqualLoad;
use super::figures::{RunFigures, WALL_TIME};
use super::judge::{Judge, Judgement, Stake};
use super::section_runs::{SectionRuns, Sections, main_section};
use super::sides::Sides;
use super::t_test::{Estimate, Observation, TTest};
use crate::sections::PathFilter;

// These are the names of the rows.
const TOTAL: &str = "(whole run)";
const PACE: &str = "(time for each piece of work)";
pub const OUTSIDE: &str = "(time outside all sections)";
const COMMAND: &str = "(whole command)";
const REQUEST: &str = "(mean time of a request)";
const CPU_TIME: &str = "(processor time)";

/// At most this many figures of the whole can raise an alarm.
pub const FIGURES: usize = 5;

const NANOSECONDS: f64 = 1e9;

pub struct Whole<'a> {
    pub runs: Sides<&'a [&'a RunFigures]>,
    pub sections: &'a Sections<'a>,
    pub judge: &'a Judge,
    pub filter: &'a PathFilter,
}

impl Whole<'_> {
    pub fn add(&self, steps: Option<EqualLoad>, has_equal_work: bool, comparison: &mut Comparison) {
        // With --include, the user has asked about some sections and nothing else.
        let is_asked_for = self.filter.include.is_empty();
        let has_all_sections = is_asked_for && self.filter.exclude.is_empty();
        match steps.as_ref().map(|steps| steps.estimate) {
            Some(Some(estimate)) => {
                let judge = &self.judge.of_main_figure();
                Whole { judge, ..*self }.add_row(STEPS, estimate, Stake::WHOLE, comparison);
            }
            Some(None) if !has_equal_work || !has_all_sections => {
                comparison.doubts.push(Doubt::NoCommonLoad);
            }
            _ => {}
        }
        if has_equal_work && is_asked_for {
            self.add_times(has_all_sections, comparison);
        } else if has_all_sections && steps.is_none() {
            self.add_pace(comparison);
        }
    }

    fn add_times(&self, has_all_sections: bool, comparison: &mut Comparison) {
        let has_time = |run: &&RunFigures| run.work.time.is_some();
        let knows_times = self.runs.map(|side| side.iter().all(has_time));
        if knows_times.baseline != knows_times.new {
            let evidence = "how much time it spent outside its sections".to_owned();
            comparison
                .warnings
                .push(Warning::EvidenceMissing { evidence });
        }
        if has_all_sections {
            self.add_total(knows_times.baseline && knows_times.new, comparison);
            self.add_command(comparison);
        }
        self.add_outside(comparison);
        if !has_all_sections {
            // The time between sections has been judged by itself, and this adds up the sections that are left.
            self.add_total(false, comparison);
        }
        if let Some(estimate) = self.estimate(|run| run.work.request_time) {
            self.add_row(REQUEST, estimate, Stake::ONCE_IT_LOOKS_WORSE, comparison);
        }
    }

    fn add_total(&self, knows_times: bool, comparison: &mut Comparison) {
        let total = |run: &RunFigures| match run.work.time {
            Some(time) if knows_times => Some(time.busy),
            _ => time_in_sections(run),
        };
        // A section that waits for the GPU on one side only makes that side's whole longer too.
        let has_one_clock = !self.sections.values().any(SectionRuns::has_mixed_clocks);
        let Some(estimate) = self.estimate(total).filter(|_| has_one_clock) else {
            return;
        };
        let judgement = self.judge.judge(estimate, Better::Lower);
        let is_added = |row: &Row| row.status == Status::Added;
        let more_work = amounts::growth(self.runs, self.sections, self.judge.threshold);
        let other_cause = match more_work {
            Some(amount) => Some(Doubt::OtherAmount(amount)),
            None if !knows_times && comparison.sections.values().any(is_added) => {
                let change = estimate.change;
                Some(Doubt::NewSections { change })
            }
            None => None,
        };
        match other_cause.filter(|_| judgement.worsening > self.judge.threshold) {
            Some(doubt) => add_doubtful_row(TOTAL, estimate, doubt, comparison),
            None => self.add_row(TOTAL, estimate, Stake::WHOLE, comparison),
        }
    }

    /// A little time between sections may double without harm, so its change is taken as a share of the whole run.
    fn add_outside(&self, comparison: &mut Comparison) {
        let times = |side: &&[&RunFigures]| side.iter().map(|run| run.work.time).collect();
        let Some(times): Option<Sides<Vec<WholeTime>>> = self.runs.try_map(times) else {
            return;
        };
        let mean = |figure: fn(&WholeTime) -> f64| {
            times.map(|side| side.iter().map(figure).collect()).means()
        };
        let inside = mean(|time| time.busy - time.outside).baseline;
        let with_usual_sections = |run: &RunFigures| Some(run.work.time?.outside + inside);
        let Some(mut estimate) = self.estimate(with_usual_sections).filter(|_| inside > 0.0) else {
            return;
        };
        let outside = mean(|time| time.outside);
        (estimate.baseline, estimate.new) = (outside.baseline, outside.new);
        let judgement = self.judge.judge(estimate, Better::Lower);
        let mut row = row_of(estimate, judgement);
        match comparison.whole.get_mut(TOTAL) {
            // What a paced loop gains in its sections it waits outside them, so only a longer run is a loss.
            Some(total) if total.status != Status::Regressed => {
                row.matters = false;
                row.status = row.status.max(Status::Inconclusive);
            }
            Some(total) if row.status == Status::Regressed => {
                total.explained_by = Some(OUTSIDE.to_owned());
            }
            Some(_) => {}
            None => {
                let doubt = self.judge.doubt(OUTSIDE, judgement, Stake::WHOLE);
                comparison.doubts.extend(doubt);
            }
        }
        comparison.whole.insert(OUTSIDE.to_owned(), row);
    }

    /// Adds what the launcher measured, which includes the time before the first section and after the last.
    fn add_command(&self, comparison: &mut Comparison) {
        let seconds = |figure: fn(Exit) -> f64| {
            let exit = |run: &RunFigures| run.run.exit.filter(|exit| !exit.was_stopped);
            self.estimate(|run| Some(figure(exit(run)?) * NANOSECONDS))
        };
        let has_more_work = |doubt: &Doubt| matches!(doubt, Doubt::OtherAmount(_));
        if !comparison.metrics.contains_key(WALL_TIME)
            && !comparison.doubts.iter().any(has_more_work)
            && let Some(estimate) = seconds(|exit| exit.seconds)
        {
            // Runs that were not made in turn differ in their caches, so start-up need not be ruled out.
            self.add_row(COMMAND, estimate, Stake::ONCE_IT_LOOKS_WORSE, comparison);
        }
        if let Some(estimate) = seconds(|exit| exit.cpu_seconds) {
            self.add_processor_time(estimate, comparison);
        }
    }

    /// More processor time is no slowdown by itself. But a busy machine adds far less to it than to the wall time, so
    /// it can confirm a slowdown that the wall time shows and cannot prove.
    fn add_processor_time(&self, estimate: Estimate, comparison: &mut Comparison) {
        let mut row = row_of(estimate, self.judge.judge(estimate, Better::Lower));
        row.matters = false;
        if row.status == Status::Regressed {
            let of_bench = comparison.metrics.get_mut(WALL_TIME);
            let wall = of_bench.or(comparison.whole.get_mut(COMMAND));
            match wall.filter(|wall| wall.worsening > self.judge.threshold) {
                Some(wall) => wall.status = Status::Regressed,
                None => {
                    row.status = Status::Inconclusive;
                    let change = estimate.change;
                    comparison
                        .warnings
                        .push(Warning::MoreProcessorTime { change });
                }
            }
        }
        comparison.whole.insert(CPU_TIME.to_owned(), row);
    }

    /// Sides with different amounts of work are compared by their time for each call of the main section, or each step.
    fn add_pace(&self, comparison: &mut Comparison) {
        let main = main_section(self.sections).map(|(path, _)| path);
        let pace = |run: &RunFigures| {
            let pieces = match main {
                Some(path) => run.sections.get(path).map(|it| it.count as f64),
                None => run.work.amounts.get(&Unit::Steps).copied(),
            };
            Some(run.work.time?.busy / pieces.unwrap_or(1.0))
        };
        let has_pieces = |run: &&RunFigures| run.work.amounts.contains_key(&Unit::Steps);
        let can_count = main.is_some() || self.runs.baseline.iter().any(has_pieces);
        let Some(estimate) = self.estimate(pace).filter(|_| can_count) else {
            return;
        };
        if estimate.change > self.judge.threshold {
            let change = estimate.change;
            add_doubtful_row(PACE, estimate, Doubt::SlowerPace { change }, comparison);
        } else {
            self.add_row(PACE, estimate, Stake::WHOLE, comparison);
        }
    }

    /// Returns the change of a figure that every run has, with a value above zero.
    fn estimate(&self, figure: impl Fn(&RunFigures) -> Option<f64>) -> Option<Estimate> {
        let runs = self.runs.map(|side| side.to_vec());
        let value = |run: &&RunFigures| figure(run).filter(|&value| value > 0.0);
        let test = TTest::of(&runs, self.judge.pairs, |run| {
            value(run).map(Observation::exact)
        });
        Some(test?.estimate(None))
    }

    fn add_row(&self, name: &str, estimate: Estimate, stake: Stake, comparison: &mut Comparison) {
        let judgement = self.judge.judge(estimate, Better::Lower);
        let doubt = self.judge.doubt(name, judgement, stake);
        comparison.doubts.extend(doubt);
        let row = row_of(estimate, judgement);
        comparison.whole.insert(name.to_owned(), row);
    }
}

fn row_of(estimate: Estimate, judgement: Judgement) -> Row {
    let mut row = Row::new(RowKind::Whole, judgement.status, Some(estimate));
    judgement.write_into(&mut row, Figure::Typical);
    row
}

/// Adds a row that is worse, but perhaps for a reason that is no fault.
fn add_doubtful_row(name: &str, estimate: Estimate, doubt: Doubt, comparison: &mut Comparison) {
    let row = Row::new(RowKind::Whole, Status::Inconclusive, Some(estimate));
    comparison.whole.insert(name.to_owned(), row);
    comparison.doubts.push(doubt);
}

/// This stands for the whole of a run whose sections have no start times.
fn time_in_sections(run: &RunFigures) -> Option<f64> {
    let sections = run.sections.values();
    let top_level = sections.filter(|section| section.parent.is_none() && !section.is_idle);
    let total = top_level.map(|section| section.total()).sum();
    (!run.is_summary()).then_some(total)
}
