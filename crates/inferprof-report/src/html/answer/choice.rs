//! Picks the result that leads the page.

use inferprof_analysis::lines::LineReport;

use super::comparison::lead_with_comparison;
use super::gpu::of_gpu;
use super::lines::of_lines;
use super::parts::{Answer, COSTS, Next, Tone};
use super::remarks::remarks;
use super::sections::of_sections;
use super::workflow::of_workflow;
use crate::html::Page;
use crate::html::links::Linker;
use crate::optimize;

pub fn answer(linker: &Linker) -> Answer {
    let page = linker.page;
    let mut answer = of_run(linker);
    answer.remarks = remarks(linker);
    if let Some(view) = &page.optimization {
        lead_with_optimization(&mut answer, view);
    }
    if let Some(comparison) = page.comparison {
        let own_heading = answer.costs_heading;
        lead_with_comparison(&mut answer, comparison, page);
        if answer.costs_heading != own_heading {
            answer.costs_scope.clear();
        }
    }
    answer.costs.truncate(COSTS);
    answer
}

/// The most specific result that the run has comes first.
fn of_run(linker: &Linker) -> Answer {
    let page = linker.page;
    if let Some(headline) = &page.outcome.analysis.headline {
        of_gpu(linker, headline)
    } else if let Some(workflow) = &page.outcome.workflow {
        of_workflow(workflow, linker)
    } else {
        let of_lines =
            lines_of_run(page).and_then(|lines| of_lines(lines, page.served.extent.length()));
        of_lines.unwrap_or_else(|| of_sections(page))
    }
}

/// A file of line_profiler's beside a recording is not the run in the title.
fn lines_of_run<'a>(page: &'a Page) -> Option<&'a LineReport> {
    let lines = page.lines.as_ref()?;
    (lines.run.id == page.served.run || page.sections.rows.is_empty()).then_some(lines)
}

fn lead_with_optimization(answer: &mut Answer, view: &optimize::View) {
    if let Some(gain) = &view.journal.cumulative {
        answer.verdict = format!("{:.2}× faster", gain.speedup);
        answer.tone = Tone::Good;
    } else {
        answer.verdict = "No proven gain".into();
        answer.tone = Tone::Plain;
    }
    answer.summary = optimize::summary(view);
    let recommendations = optimize::recommendations(view);
    answer.next = recommendations.into_iter().map(Next::advice).collect();
}
