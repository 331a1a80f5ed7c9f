//! The hotspots and the functions, as text.

use inferprof_analysis::lines::{FunctionReport, Hotspot, LineReport};

use super::listing::listing;
use super::wording::{class, class_and_source, evidence, headline, option, place, short_path};
use crate::document::{Document, Table};
use crate::escape::{shorten, truncate};
use crate::units::{count, length, percent};

const FUNCTIONS_LISTED: usize = 20;
const PLACE_COLUMNS: usize = 44;
const SOURCE_COLUMNS: usize = 95;

/// Returns the summary after a run, which is one table of the `top` hotspots.
pub fn hotspots_page(report: &LineReport, top: usize) -> Document {
    let mut table = Table::new(&["Line", "Time", "Share", "Class"]).ending_in_text();
    for hotspot in report.hotspots.iter().take(top) {
        table.push([
            shorten(&place(hotspot), PLACE_COLUMNS),
            length(hotspot.ns),
            percent(hotspot.share),
            class_and_source(&class(hotspot), &hotspot.source),
        ]);
    }
    let mut page = Document::default();
    page.paragraph(0, headline(report));
    page.table("Hotspots", table);
    page
}

/// Returns the `top` hotspots in detail, with listings of their functions or of `every_function`.
pub fn page(report: &LineReport, top: usize, every_function: bool) -> Document {
    let mut page = Document::default();
    page.paragraph(0, headline(report));
    let hotspots = &report.hotspots[..top.min(report.hotspots.len())];
    for (rank, hotspot) in (1..).zip(hotspots) {
        page.append(hotspot_details(rank, hotspot));
    }
    let mut functions = &report.functions[..];
    if !every_function {
        functions = &functions[..functions.len().min(FUNCTIONS_LISTED)];
    }
    page.table("Functions", function_table(functions));
    for (index, function) in report.called_functions() {
        let has_hotspot = hotspots
            .iter()
            .any(|hotspot| hotspot.function_index == index);
        if every_function || has_hotspot {
            page.append(listing(function, every_function));
        }
    }
    page
}

fn hotspot_details(rank: usize, hotspot: &Hotspot) -> Document {
    let mut page = Document::default();
    page.heading(format!(
        "{rank}. {class}: {time} ({share}) at {place} in {function}",
        class = class(hotspot),
        time = length(hotspot.ns),
        share = percent(hotspot.share),
        place = place(hotspot),
        function = hotspot.function
    ));
    if !hotspot.source.is_empty() {
        page.heading(format!(
            "     {}",
            truncate(&hotspot.source, SOURCE_COLUMNS)
        ));
    }
    let mut text = evidence(hotspot);
    if !hotspot.reached_through.is_empty() {
        text += &format!(" Reached through {}.", hotspot.reached_through.join(" → "));
    }
    page.paragraph(3, text);
    page.lines(
        hotspot
            .options
            .iter()
            .map(|fix| format!("   - {}", option(fix))),
    );
    page
}

fn function_table(functions: &[FunctionReport]) -> Table {
    let mut table = Table::new(&["Function", "Calls", "Total", "Own", "File"]).ending_in_text();
    for function in functions {
        let timed = &function.timed;
        table.push([
            timed.name.clone(),
            count(function.calls as usize),
            length(timed.total()),
            length(function.own),
            format!("{}:{}", short_path(&timed.file), timed.line),
        ]);
    }
    table
}
