//! The answer for a run that has line timings.

use inferprof_analysis::lines::{Hotspot, LineReport};
use inferprof_profile::Nanos;

use super::parts::{Answer, COSTS, Cost, Next};
use crate::escape::truncate;
use crate::lines::{self, place};
use crate::units::{length, percent};

/// Below this share of the run, the largest hotspot is not its largest cost.
const MOST_OF_RUN: f64 = 0.5;
const SOURCE_LETTERS: usize = 90;

/// Returns `None` if there is no hotspot. `run_time` is the length of the whole run.
pub fn of_lines(report: &LineReport, run_time: Nanos) -> Option<Answer> {
    let first = report.hotspots.first()?;
    let listed = || report.hotspots.iter().take(COSTS);
    let mut next: Vec<_> = listed().filter_map(first_option).collect();
    next.push(Next::command(
        "To try changes, and keep those that are proven faster",
        "inferprof optimize --bench CMD --test CMD".into(),
    ));
    let share = report.total.share_of(run_time);
    let mut untimed = String::new();
    if run_time > Nanos::ZERO && share < MOST_OF_RUN {
        untimed = format!(
            " The timed functions are only {} of the run; Sections has the rest.",
            percent(share)
        );
    }
    Some(Answer {
        verdict: format!("{} in {}", percent(first.share), first.function),
        summary: format!(
            "Of {} in the timed functions, {} is at {}. {}{untimed}",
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
