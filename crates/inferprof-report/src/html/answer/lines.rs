//! The answer for a run that has line timings.

use inferprof_analysis::lines::{Hotspot, LineReport};

use super::parts::{Answer, COSTS, Cost, Next};
use crate::escape::truncate;
use crate::lines::{self, place};
use crate::units::{length, percent};

const SOURCE_LETTERS: usize = 90;

/// Returns `None` if there is no hotspot.
pub fn of_lines(report: &LineReport) -> Option<Answer> {
    let first = report.hotspots.first()?;
    let listed = || report.hotspots.iter().take(COSTS);
    let mut next: Vec<_> = listed().filter_map(first_option).collect();
    next.push(Next::command(
        "To try changes, and keep those that are proven faster",
        "inferprof optimize --bench CMD --test CMD".into(),
    ));
    Some(Answer {
        verdict: format!("{} in {}", percent(first.share), first.function),
        summary: format!(
            "Of {} in the timed functions, {} is at {}. {}",
            length(report.total),
            length(first.ns),
            place(first),
            lines::evidence(first)
        ),
        costs_heading: "The largest hotspots",
        costs: listed().map(cost).collect(),
        next,
        ..Answer::default()
    })
}

fn cost(hotspot: &Hotspot) -> Cost {
    let name = match hotspot.source.as_str() {
        "" => &hotspot.function,
        source => source,
    };
    Cost {
        name: truncate(name, SOURCE_LETTERS),
        figure: percent(hotspot.share),
        detail: format!(
            "{}, {} at {}",
            lines::class(hotspot),
            length(hotspot.ns),
            place(hotspot)
        ),
        section: None,
        link: None,
        line: Some((hotspot.function_index, hotspot.line)),
    }
}

fn first_option(hotspot: &Hotspot) -> Option<Next> {
    let description = &hotspot.options.first()?.description;
    Some(Next::advice(format!("{}: {description}.", place(hotspot))))
}
