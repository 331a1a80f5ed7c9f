//! The object that `lines --json` prints.

use std::io::{self, Write};

use inferprof_analysis::lines::baseline::FunctionChange;
use inferprof_analysis::lines::{FunctionReport, Hotspot, LineReport, LoopNote};
use inferprof_profile::{Nanos, Run, TimedLine};
use serde::Serialize;

use super::wording::{evidence, note};

#[derive(Serialize)]
pub struct LinesJson<'a> {
    run: &'a Run,
    total_ns: Nanos,
    overhead_share: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    sampler_cpu_ns: Option<Nanos>,
    hotspots: Vec<HotspotJson<'a>>,
    functions: Vec<FunctionJson<'a>>,
    baseline: Option<&'a [FunctionChange]>,
}

#[derive(Serialize)]
struct HotspotJson<'a> {
    #[serde(flatten)]
    hotspot: &'a Hotspot,
    evidence: String,
}

#[derive(Serialize)]
struct FunctionJson<'a> {
    name: &'a str,
    file: &'a str,
    line: u32,
    calls: u64,
    total_ns: Nanos,
    own_ns: Nanos,
    suspended_ns: Nanos,
    followed: bool,
    source: Option<&'a str>,
    lines: Vec<LineJson<'a>>,
    notes: Vec<NoteJson<'a>>,
}

#[derive(Serialize)]
struct LineJson<'a> {
    line: u32,
    hits: u64,
    ns: Nanos,
    own_ns: Option<Nanos>,
    suspended_ns: Nanos,
    calls: Vec<&'a str>,
}

#[derive(Serialize)]
struct NoteJson<'a> {
    #[serde(flatten)]
    note: &'a LoopNote,
    text: String,
}

pub fn write_json(
    report: &LineReport,
    top: usize,
    changes: Option<&[FunctionChange]>,
    out: impl Write,
) -> io::Result<()> {
    crate::json::write(out, &report.warnings, to_json(report, top, changes))
}

/// Returns the report with its `top` hotspots, and with the `changes` since a baseline.
pub fn to_json<'a>(
    report: &'a LineReport,
    top: usize,
    changes: Option<&'a [FunctionChange]>,
) -> LinesJson<'a> {
    LinesJson {
        run: &report.run,
        total_ns: report.total,
        overhead_share: report.overhead_share,
        sampler_cpu_ns: report.sampler_time,
        hotspots: report
            .hotspots
            .iter()
            .take(top)
            .map(HotspotJson::new)
            .collect(),
        functions: report.functions.iter().map(FunctionJson::new).collect(),
        baseline: changes,
    }
}

impl<'a> HotspotJson<'a> {
    fn new(hotspot: &'a Hotspot) -> Self {
        Self {
            hotspot,
            evidence: evidence(hotspot),
        }
    }
}

impl<'a> FunctionJson<'a> {
    fn new(function: &'a FunctionReport) -> Self {
        let timed = &function.timed;
        let lines_that_ran = timed.lines.iter().filter(|line| line.hits > 0);
        let notes = function.notes.iter().map(|found| NoteJson {
            note: found,
            text: note(found),
        });
        Self {
            name: &timed.name,
            file: &timed.file,
            line: timed.line,
            calls: function.calls,
            total_ns: timed.total(),
            own_ns: function.own,
            suspended_ns: function.suspended(),
            followed: timed.followed,
            source: timed.source.as_deref(),
            lines: lines_that_ran
                .map(|line| LineJson::new(function, line))
                .collect(),
            notes: notes.collect(),
        }
    }
}

impl<'a> LineJson<'a> {
    fn new(function: &'a FunctionReport, line: &TimedLine) -> Self {
        let callees = function
            .callees
            .iter()
            .filter(|callee| callee.from_line == line.line);
        Self {
            line: line.line,
            hits: line.hits,
            ns: line.time,
            own_ns: line.own,
            suspended_ns: line.suspended,
            calls: callees.map(|callee| callee.name.as_str()).collect(),
        }
    }
}
