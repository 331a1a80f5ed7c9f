//! The page of `inferprof report`.

use inferprof_analysis::sections::{
    Clock, SKETCH_ERROR, SectionReport, SectionRow, SectionStatistics,
};
use inferprof_profile::{Nanos, PathId};

use super::extras::extras_page;
use super::facts::facts;
use crate::document::{Document, Table};
use crate::serving::{requests_page, steps_page};
use crate::units::{count, counted, length, time};

/// A deeper row gives its depth as a number, since more indent would leave no room for its name.
const DEEPEST_INDENT: usize = 16;
const BRIEF_ROWS: usize = 40;

#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    /// The page has only the top of the tree, and no lists of the hottest sections.
    Brief,
    Tree,
    /// Each row has its full path, which suits a file that gets searched and quoted.
    FullPaths,
}

pub fn page(report: &SectionReport, layout: Layout) -> Document {
    let mut page = introduction(report);
    page.append(steps_page(&report.steps, layout != Layout::Brief));
    if let Some(requests) = &report.requests {
        page.append(requests_page(requests, layout != Layout::Brief));
    }
    let mut rows = &report.rows[..];
    if layout == Layout::Brief {
        rows = &rows[..rows.len().min(BRIEF_ROWS)];
    }
    page.table("Sections", tree(report, rows, layout));
    let hidden = report.rows.len() - rows.len();
    if hidden > 0 {
        page.line(format!("… and {} more rows.", count(hidden)));
    }
    page.append(extras_page(report));
    if layout != Layout::Brief {
        page.table("Hottest by mean", hottest(report, &report.hottest_by_mean));
        page.table("Hottest by P99", hottest(report, &report.hottest_by_p99));
    }
    page
}

fn introduction(report: &SectionReport) -> Document {
    let mut page = Document::default();
    match &report.runs[..] {
        [only] => {
            page.title(format!("Run {}", only.run));
            page.lines(facts(report));
        }
        runs => {
            page.title(format!("{} runs, pooled", runs.len()));
            page.lines(runs.iter().map(|summary| summary.run.to_string()));
        }
    }
    for caveat in caveats(report) {
        page.line(caveat);
    }
    if report.rows.is_empty() {
        page.line("No sections.");
    }
    page
}

/// Returns the sentences that say what the figures leave out, and how exact they are.
pub fn caveats(report: &SectionReport) -> Vec<String> {
    let mut sentences = Vec::new();
    if report.skip > 0 {
        let samples = counted(report.skip, "sample", "samples");
        sentences.push(format!(
            "Left out as warm-up: the first {samples} of each section that has more, in each process."
        ));
    }
    if report.is_sketched() {
        sentences.push(format!(
            "With this many samples, percentiles are within {:.1}%. Counts, totals and maxima are exact.",
            SKETCH_ERROR * 100.0
        ));
    }
    sentences
}

fn tree(report: &SectionReport, rows: &[SectionRow], layout: Layout) -> Table {
    let shows_clocks = report
        .sections()
        .any(|(_, section)| section.clock != Clock::Host);
    let mut headers = vec![
        "Section", "Count", "Total", "Self", "Mean", "P50", "P90", "P99", "Max",
    ];
    if shows_clocks {
        headers.extend(["Clock", "Host mean"]);
    }
    if report
        .sections()
        .any(|(_, section)| section.suspended > Nanos::ZERO)
    {
        headers.push("Suspended");
    }

    let mut table = Table::new(&headers);
    for row in rows {
        let name = match layout {
            // With full paths, no row is needed only to hold others.
            Layout::FullPaths if row.statistics.is_none() => continue,
            Layout::FullPaths => report.full_path(row.path),
            Layout::Brief | Layout::Tree => indented(report.name(row.path), row.depth),
        };
        let mut cells = vec![name];
        if let Some(section) = &row.statistics {
            cells.extend(figures(section, shows_clocks));
        }
        table.push(cells);
    }
    table
}

fn indented(name: &str, depth: usize) -> String {
    let indent = "  ".repeat(depth.min(DEEPEST_INDENT));
    if depth > DEEPEST_INDENT {
        format!("{indent}[{depth}] {name}")
    } else {
        indent + name
    }
}

fn figures(section: &SectionStatistics, shows_clocks: bool) -> Vec<String> {
    let timed = section.time;
    let mut cells = vec![
        count(timed.count),
        length(timed.total),
        length(section.self_time),
    ];
    cells.extend([timed.mean, timed.p50, timed.p90, timed.p99, timed.max].map(time));
    if shows_clocks {
        cells.extend([section.clock.to_string(), time(section.host.mean)]);
    }
    if section.suspended > Nanos::ZERO {
        cells.push(length(section.suspended));
    }
    cells
}

fn hottest(report: &SectionReport, ranked: &[(PathId, SectionStatistics)]) -> Table {
    let mut table = Table::new(&["Section", "Mean", "P99", "Count"]);
    for (path, section) in ranked {
        table.push([
            report.full_path(*path),
            time(section.time.mean),
            time(section.time.p99),
            count(section.time.count),
        ]);
    }
    table
}
