//! The answer for a run that has only sections, or nothing.

use inferprof_analysis::sections::SectionStatistics;
use inferprof_profile::{Nanos, PathId};

use super::parts::{Answer, COSTS, Cost, Next};
use crate::escape::truncate;
use crate::gpu;
use crate::html::Page;
use crate::units::{counted, length, percent, time};

const NAME_LETTERS: usize = 60;
const NOTHING_TIMED: &str =
    "Nothing here was timed. Put `with inferprof.section(name):` around the parts that matter.";
const MAY_AWAIT: &str = "It runs in a task: if it is a `with` block around an await, its time includes that \
    wait, which @inferprof.profile on the coroutine tells apart.";

pub fn of_sections(page: &Page) -> Answer {
    let report = &page.sections;
    let next = vec![
        Next::command("To see which lines are to blame", page.lines_command()),
        Next::advice(gpu::answer(&page.outcome.analysis)),
    ];
    let ranked = report.by_own_cost();
    let Some(&(first_path, first, first_cost)) = ranked.first() else {
        return Answer {
            verdict: "No sections".into(),
            summary: NOTHING_TIMED.into(),
            next,
            ..Answer::default()
        };
    };
    let all: Nanos = ranked.iter().map(|&(.., cost)| cost).sum();
    let costs = ranked.iter().take(COSTS).map(|&(path, section, cost)| {
        let calls = counted(section.time.count, "call", "calls");
        let mut detail = format!("{} of its own in {calls}", length(cost));
        if section.suspended > Nanos::ZERO {
            detail += &format!(", not counting {} suspended", length(section.suspended));
        }
        Cost::of_section(&report.full_path(path), percent(cost.share_of(all)), detail)
    });
    let mut sentences = vec![format!(
        "Of {} of work in all sections, {} is in {} itself.",
        length(all),
        length(first_cost),
        report.full_path(first_path)
    )];
    sentences.extend(about_largest(page, first_path, first));
    let name = truncate(report.name(first_path), NAME_LETTERS);
    Answer {
        verdict: format!("{} in {name}", percent(first_cost.share_of(all))),
        summary: sentences.join(" "),
        costs_heading: "The largest costs",
        costs: costs.collect(),
        next,
        ..Answer::default()
    }
}

fn about_largest(page: &Page, path: PathId, section: &SectionStatistics) -> Vec<String> {
    let mut sentences = vec![match section.time.count {
        1 => "It ran once.".into(),
        _ => format!(
            "A call usually takes {}, and one in a hundred over {}.",
            time(section.time.p50),
            time(section.time.p99)
        ),
    }];
    if let Some(rank) = page.sections.slowest_rank(path) {
        sentences.push(format!("It is slowest on rank {rank}."));
    }
    let longest = page.section_links.longest_calls.get(&path);
    if section.suspended == Nanos::ZERO && longest.is_some_and(|call| call.is_in_task) {
        sentences.push(MAY_AWAIT.into());
    }
    sentences
}
