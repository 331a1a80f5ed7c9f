//! The timed functions with their source, in the words of `inferprof lines`.

use inferprof_analysis::lines::{FunctionReport, Hotspot, LineReport};
use inferprof_profile::Nanos;
use serde::Serialize;

use crate::lines::{class, evidence, headline, note, option, short_path};
use crate::units::{counted, length, percent};

#[derive(Serialize)]
pub struct Lines<'a> {
    headline: String,
    functions: Vec<Function<'a>>,
    hotspots: Vec<Spot>,
}

#[derive(Serialize)]
struct Function<'a> {
    name: &'a str,
    facts: String,
    line: u32,
    calls: u64,
    total: Nanos,
    own: Nanos,
    source: Vec<&'a str>,
    lines: Vec<Line>,
    notes: Vec<String>,
}

#[derive(Serialize)]
struct Line {
    line: u32,
    hits: u64,
    time: Nanos,
    suspended: Nanos,
    /// These are the indexes of the functions that it calls.
    callees: Vec<usize>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Spot {
    function: usize,
    last_line: u32,
    class: String,
    text: String,
    options: Vec<String>,
}

impl<'a> Lines<'a> {
    pub fn of(report: &'a LineReport) -> Self {
        Self {
            headline: headline(report),
            functions: report.functions.iter().map(Function::of).collect(),
            hotspots: report.hotspots.iter().map(Spot::of).collect(),
        }
    }
}

impl<'a> Function<'a> {
    fn of(function: &'a FunctionReport) -> Self {
        let timed = &function.timed;
        let lines = timed.lines.iter().filter(|line| line.hits > 0).map(|line| {
            let callees = function
                .callees
                .iter()
                .filter(|callee| callee.from_line == line.line);
            Line {
                line: line.line,
                hits: line.hits,
                time: line.time,
                suspended: line.suspended,
                callees: callees.map(|callee| callee.index).collect(),
            }
        });
        Self {
            name: &timed.name,
            facts: format!(
                "{} in {}, {} of its own · {}:{}",
                length(timed.total()),
                counted(function.calls as usize, "call", "calls"),
                length(function.own),
                short_path(&timed.file),
                timed.line
            ),
            line: timed.line,
            calls: function.calls,
            total: timed.total(),
            own: function.own,
            source: timed.source_lines().map(|(_, text)| text).collect(),
            lines: lines.collect(),
            notes: function.notes.iter().map(note).collect(),
        }
    }
}

impl Spot {
    fn of(hotspot: &Hotspot) -> Self {
        let (time, share) = (length(hotspot.ns), percent(hotspot.share));
        Self {
            function: hotspot.function_index,
            last_line: hotspot.end_line,
            class: class(hotspot),
            text: format!("{time} ({share}). {}", evidence(hotspot)),
            options: hotspot.options.iter().map(option).collect(),
        }
    }
}
