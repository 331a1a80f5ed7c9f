//! The words about hotspots and loops that every kind of output uses.

use std::path::Path;

use inferprof_analysis::lines::{FixOption, Hotspot, LineReport, LoopNote};
use inferprof_profile::Nanos;

use crate::escape::truncate;
use crate::units::{count, counted, length, percent, time};

const SOURCE_COLUMNS: usize = 50;

pub fn headline(report: &LineReport) -> String {
    let total = length(report.total);
    let functions = counted(report.called_functions().count(), "function", "functions");
    let headline = format!("{total} in {functions}, counting no callee twice.");
    let overhead = match report.overhead_share {
        None => return headline,
        Some(..0.001) => "Under 0.1%".to_owned(),
        Some(share) => format!("About {}", percent(share)),
    };
    let mut text = format!("{headline} {overhead} of that is the profiler's own cost.");
    if let Some(used) = report.sampler_time {
        text += &format!(
            " The sampler, in a process of its own, used {} of CPU time.",
            length(used)
        );
    }
    text
}

pub fn option(option: &FixOption) -> String {
    let mut terms = format!("{} risk", option.risk);
    if option.saving_ns > Nanos::ZERO {
        terms = format!("saves about {}, {terms}", length(option.saving_ns));
    }
    format!("{} ({terms})", option.description)
}

pub fn class(hotspot: &Hotspot) -> String {
    let suffix = if hotspot.waiting { " (waiting)" } else { "" };
    format!("{}{suffix}", hotspot.class)
}

pub fn place(hotspot: &Hotspot) -> String {
    let mut place = format!("{}:{}", short_path(&hotspot.file), hotspot.line);
    if hotspot.end_line > hotspot.line {
        place += &format!("-{}", hotspot.end_line);
    }
    place
}

/// Returns why a hotspot has its class, and what else its timings show.
pub fn evidence(hotspot: &Hotspot) -> String {
    let subject = match hotspot.sign_line {
        Some(line) => format!("Line {line}"),
        None => "It".to_owned(),
    };
    let hits = counted(hotspot.hits as usize, "hit", "hits");
    let per_hit = time(hotspot.ns.as_f64() / hotspot.hits.max(1) as f64);
    let mut sentences = vec![format!("{subject} {}: {hits} of {per_hit}.", hotspot.sign)];
    sentences.extend(tensor_cost(hotspot));
    if let Some(longest) = hotspot.outlier_ns {
        sentences.push(format!(
            "One hit took {}, so this is warm-up or a pause such as a garbage collection.",
            length(longest)
        ));
    }
    sentences.extend(hotspot.notes.iter().map(note));
    sentences.join(" ")
}

/// Says whether the time of tensor operations is waiting, starting them, or their work.
fn tensor_cost(hotspot: &Hotspot) -> Option<String> {
    if hotspot.waiting {
        let text = "It is waiting for GPU work that was started earlier, so changing the line saves nothing.";
        return Some(text.into());
    }
    let dispatch = hotspot.dispatch_ns?;
    Some(match hotspot.compute_ns {
        None => "With a GPU this is the cost of starting operations, not of their work.".into(),
        Some(Nanos::ZERO) => {
            "That is the cost of starting tensor operations, not of their work.".into()
        }
        Some(compute) => format!(
            "About {} starts tensor operations, and {} is their work.",
            length(dispatch),
            length(compute)
        ),
    })
}

pub fn note(note: &LoopNote) -> String {
    match *note {
        LoopNote::OnePass { line, entries } => format!(
            "The loop at line {line} made one pass on each of its {} entries.",
            count(entries as usize)
        ),
        LoopNote::Nested {
            line,
            rounds,
            outer_line,
            outer_rounds,
        } => format!(
            "The loop at line {line} is nested: {} rounds within the {} of line {outer_line}.",
            count(rounds as usize),
            count(outer_rounds as usize)
        ),
    }
}

/// Returns one cell with both, padded so that the sources of several rows line up.
pub fn class_and_source(class: &str, source: &str) -> String {
    format!("{class:<13} {}", truncate(source, SOURCE_COLUMNS))
}

/// Returns `file` relative to the folder of installed packages, or else to the working directory.
pub fn short_path(file: &str) -> String {
    if let Some((_, in_package)) = file.rsplit_once("-packages/") {
        return in_package.to_owned();
    }
    let here = std::env::current_dir().unwrap_or_default();
    let relative = Path::new(file).strip_prefix(here).ok();
    relative.and_then(Path::to_str).unwrap_or(file).to_owned()
}
