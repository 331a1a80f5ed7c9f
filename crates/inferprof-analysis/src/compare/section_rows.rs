//! Judges each section by its median, its mean and its P99.

use inferprof_profile::{Better, Warning};

use super::blind_spots::blind_spot;
use super::comparison::{Comparison, Doubt, Figure, Row, RowKind, Status};
use super::equal_load::EqualLoad;
use super::explain::explain;
use super::judge::{Judge, Judgement, Stake};
use super::section_runs::{SectionRuns, Sections, main_section};
use super::t_test::{Estimate, TTest};
use super::thresholds::MOST_OF_THE_TIME;

type Test = for<'a> fn(&'a SectionRuns) -> Option<&'a TTest>;

/// Under different loads the rows get their figures and no verdict, since a larger batch is no regression.
pub fn add(
    sections: &Sections,
    judge: &Judge,
    steps: Option<&EqualLoad>,
    comparison: &mut Comparison,
) {
    let is_load_alike = steps.is_none_or(|steps| steps.is_load_alike);
    let main = main_section(sections).filter(|_| steps.is_none());
    let median = estimator(sections, |section| section.median_test.as_ref());
    let mean = estimator(sections, |section| section.mean_test.as_ref());
    let p99 = estimator(sections, |section| section.p99_test.as_ref());
    for (&path, section) in sections {
        let status = Status::of_presence(&section.figures);
        let mut row = Row {
            matters: section.matters(),
            mean: mean(section),
            p99: p99(section),
            ..Row::new(RowKind::Section, status, median(section))
        };
        if section.has_mixed_clocks() {
            comparison.doubts.push(Doubt::Clock(path.to_owned()));
        } else if is_load_alike && !section.is_idle() {
            let is_main = main.is_some_and(|(main, _)| main == path);
            let doubt = judge_times(path, section, judge, is_main, &mut row);
            comparison.doubts.extend(doubt);
        }
        // A cost that a run has once, such as compiling, may well disappear. The work that it is about may not.
        let is_work = section.mean_count().baseline > 1.0 || section.share > MOST_OF_THE_TIME;
        if row.matters && is_work && section.is_mostly_gone() {
            comparison.doubts.push(Doubt::Vanished {
                path: path.to_owned(),
                is_outermost: section.is_outermost,
            });
        }
        if let Some(change) = blind_spot(section, row.status) {
            let path = path.to_owned();
            comparison
                .warnings
                .push(Warning::NotJudged { path, change });
        }
        comparison.sections.insert(path.to_owned(), row);
    }
    explain(&mut comparison.sections, sections);
}

/// Returns a function that estimates one figure of a section, with the variance that is typical of all sections.
fn estimator(sections: &Sections, test: Test) -> impl Fn(&SectionRuns) -> Option<Estimate> + use<> {
    let typical_variance = TTest::typical_variance(sections.values().filter_map(test));
    move |section| Some(test(section)?.estimate(typical_variance))
}

fn judge_times(
    path: &str,
    section: &SectionRuns,
    judge: &Judge,
    is_main: bool,
    row: &mut Row,
) -> Option<Doubt> {
    let judged = |figure, estimate| (figure, judge.judge(estimate, Better::Lower));
    let median = judged(Figure::Typical, row.typical?);
    let of_mean = if is_main {
        judge.of_main_figure()
    } else {
        *judge
    };
    let mut mean = (Figure::Mean, of_mean.judge(row.mean?, Better::Lower));
    // A table of statistics does not say how far its mean may be off, and no number of new runs would tell.
    let has_summary = section.figures.items().any(|run| run.is_summary);
    if has_summary && mean.1.worsening <= judge.threshold {
        mean = median;
    }
    let p99 = row.p99.map(|estimate| judged(Figure::P99, estimate));
    let (figure, judgement) = deciding(median, mean, p99, judge.threshold);
    judgement.write_into(row, figure);

    // One run cannot show the spread of a few calls, and a stored baseline gets no more runs. The whole includes them.
    let is_start_up = !section.is_steady() && section.share <= MOST_OF_THE_TIME;
    let is_unknowable = is_start_up && section.figures.any(|side| side.len() == 1);
    let stake = Stake {
        share: if is_unknowable { 0.0 } else { section.share },
        counts_by_itself: section.is_steady(),
    };
    let doubts = [(figure, judgement), median, mean].into_iter();
    let mut doubts = doubts.filter_map(|(_, judgement)| judge.doubt(path, judgement, stake));
    let is_open = row.matters && row.status == Status::Inconclusive;
    doubts.next().filter(|_| is_open)
}

type Judged = (Figure, Judgement);

/// Returns the figure that gives the status. A P99 is too noisy to rule anything out, so it can only show a regression.
fn deciding(median: Judged, mean: Judged, p99: Option<Judged>, threshold: f64) -> Judged {
    let regressed = [median, mean].into_iter().chain(p99);
    let regressed = regressed.filter(|(_, judgement)| judgement.status == Status::Regressed);
    // The median speaks for all three unless another is clearly worse.
    let worse = |a: Judged, b: Judged| {
        if b.1.worsening > a.1.worsening + threshold {
            b
        } else {
            a
        }
    };
    if let Some(worst) = regressed.reduce(worse) {
        worst
    } else if mean.1.status == Status::Inconclusive && mean.1.could_be_worse_than(&median.1) {
        mean
    } else {
        median
    }
}
