//! A comparison as text or Markdown.

use inferprof_analysis::compare::{Comparison, Estimate, Figure, OUTSIDE, Row, RowKind};

use super::doubts::reasons;
use super::wording::{summary, value};
use crate::document::{Document, Table};
use crate::units::signed_percent;

const DOUBTS_LISTED: usize = 8;
const FOOTNOTE: &str = "Each end of an interval is a one-sided 95% bound. A status may rest on the mean instead, and \
    on wider bounds that allow for the number of figures and for judging after each run.";
const NOTE_ON_OUTSIDE: &str =
    "The change of the time outside sections is a share of the whole run.";

/// A page `for_file` also gets a title and the warnings, which a terminal has on standard error.
pub fn page(comparison: &Comparison, top_regressions: Option<usize>, for_file: bool) -> Document {
    let mut page = Document::default();
    if for_file {
        page.title("Profiling Comparison Report");
    }
    page.paragraph(0, summary(comparison));
    page.lines(reasons(comparison).into_iter().take(DOUBTS_LISTED));
    if for_file {
        let warnings = comparison.warnings.iter();
        page.lines(warnings.map(|warning| format!("Note: {warning}.")));
    }

    let mut regressions = comparison.regressions();
    let mut heading = "Regressions".to_owned();
    if let Some(shown) = top_regressions.filter(|&shown| shown < regressions.len()) {
        heading = format!("Top {shown} of {} regressions", regressions.len());
        regressions.truncate(shown);
    }
    page.table(&heading, table("Name", regressions));
    let sections = table("Section", &comparison.sections);
    page.table("Sections, by their median in each run", sections);
    page.table("Metrics", table("Metric", &comparison.metrics));
    page.table("The whole", table("Figure", &comparison.whole));
    let mut footnote = FOOTNOTE.to_owned();
    if comparison.whole.contains_key(OUTSIDE) {
        footnote += &format!(" {NOTE_ON_OUTSIDE}");
    }
    page.paragraph(0, footnote);
    page
}

fn table<'a>(first_header: &str, rows: impl IntoIterator<Item = (&'a String, &'a Row)>) -> Table {
    let headers = [
        first_header,
        "Baseline",
        "New",
        "Change",
        "Interval",
        "Mean",
        "P99",
        "Status",
    ];
    let mut table = Table::new(&headers).ending_in_text();
    for (name, row) in rows {
        let typical = row.typical.map(|estimate| figures(estimate, row.kind));
        let change = |estimate: Estimate| signed_percent(estimate.change);
        let mut cells = vec![name.clone()];
        cells.extend(typical.unwrap_or_default());
        cells.extend([row.mean, row.p99].map(|other| other.map(change).unwrap_or_default()));
        cells.push(status(row));
        table.push(cells);
    }
    table
}

fn figures(estimate: Estimate, kind: RowKind) -> [String; 4] {
    let [low, high] = estimate.interval.map(signed_percent);
    [
        value(estimate.baseline, kind),
        value(estimate.new, kind),
        signed_percent(estimate.change),
        format!("{low} to {high}"),
    ]
}

fn status(row: &Row) -> String {
    match &row.explained_by {
        Some(inner) => format!("{}: see {inner}", row.status),
        None if row.deciding == Figure::Failures => format!("{}: it fails", row.status),
        None => row.status.to_string(),
    }
}
