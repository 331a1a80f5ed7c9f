//! The tables of steps and of requests.

use inferprof_analysis::sections::Distribution;
use inferprof_analysis::serving::{LoadKind, PhaseBreakdown, RequestReport, TimedRequest};
use inferprof_profile::Nanos;

use crate::document::{Document, Table};
use crate::units::{count, counted, length, percent, time};

const PARTS_SHOWN: usize = 8;
const SLOWEST_SHOWN: usize = 5;
const STATISTICS: [&str; 6] = ["Count", "Mean", "P50", "P90", "P99", "Max"];
pub const REQUEST_HEADERS: [&str; 8] = [
    "Request",
    "End to end",
    "Queueing",
    "Prefill",
    "Decode",
    "Behind prefills",
    "Prompt",
    "Output",
];

fn table_of(first: &str, more: &[&str]) -> Table {
    Table::new(&[&[first], &STATISTICS[..], more].concat())
}

fn row(name: String, timed: Distribution) -> Vec<String> {
    let mut cells = vec![name, count(timed.count)];
    cells.extend([timed.mean, timed.p50, timed.p90, timed.p99, timed.max].map(time));
    cells
}

fn title(phase: &PhaseBreakdown) -> String {
    phase_title(&phase.phase, phase.role.as_deref())
}

pub fn phase_title(phase: &str, role: Option<&str>) -> String {
    let name = if phase.is_empty() { "step" } else { phase };
    match role {
        Some(role) => format!("{name} in the {role}"),
        None => name.to_owned(),
    }
}

/// Steps with neither a phase nor a load say no more than the sections do, and get no page.
pub fn steps_page(phases: &[PhaseBreakdown], shows_load: bool) -> Document {
    let mut page = Document::default();
    if phases
        .iter()
        .all(|phase| phase.phase.is_empty() && phase.by_load.is_empty())
    {
        return page;
    }
    page.lines(largest_host_cost(phases));
    page.table("Steps", steps_table(phases));
    if shows_load {
        page.table("Steps by load", load_table(phases));
    }
    page
}

fn largest_host_cost(phases: &[PhaseBreakdown]) -> Option<String> {
    let parts = phases
        .iter()
        .filter_map(|phase| Some((phase, phase.largest_host_part()?)));
    let (phase, part) = parts.max_by_key(|(_, part)| part.time)?;
    Some(format!(
        "The largest host cost of a step is {}: {} of each {} ({}).",
        part.name,
        time(part.time.as_f64() / phase.time.count as f64),
        title(phase),
        percent(part.time.share_of(phase.time.total)),
    ))
}

pub fn steps_table(phases: &[PhaseBreakdown]) -> Table {
    let mut parts = phases.iter().flat_map(|phase| &phase.parts);
    let has_gpu = parts.any(|part| part.on_gpu.is_some());
    let mut table = table_of(
        "Step",
        if has_gpu {
            &["Share", "GPU mean"]
        } else {
            &["Share"]
        },
    );
    for phase in phases {
        table.push(row(title(phase), phase.time));
        let per_step = |total: Nanos| time(total.as_f64() / phase.time.count as f64);
        let mut add_part = |name: &str, total: Nanos, on_gpu: Option<Nanos>| {
            let mut cells = vec![format!("  {name}"), String::new(), per_step(total)];
            cells.resize(1 + STATISTICS.len(), String::new());
            cells.push(percent(total.share_of(phase.time.total)));
            cells.extend(on_gpu.map(per_step));
            table.push(cells);
        };
        let mut rest = phase.outside_sections();
        for (index, part) in phase.parts.iter().enumerate() {
            if index < PARTS_SHOWN {
                add_part(&part.name, part.time, part.on_gpu);
            } else {
                rest += part.time;
            }
        }
        if !phase.parts.is_empty() {
            add_part("(the rest)", rest, None);
        }
    }
    table
}

fn load_table(phases: &[PhaseBreakdown]) -> Table {
    let mut table = table_of("Load", &[]);
    for phase in phases {
        for band in &phase.by_load {
            let amount = match band.least() {
                least if least == band.most => least.to_string(),
                least => format!("{least} to {}", band.most),
            };
            let load = match band.kind {
                LoadKind::Tokens => format!("tokens {amount}"),
                LoadKind::Batch => format!("batch {amount}"),
            };
            table.push(row(format!("{}, {load}", title(phase)), band.time));
        }
    }
    table
}

pub fn requests_page(report: &RequestReport, shows_slowest: bool) -> Document {
    let mut page = Document::default();
    page.heading("Requests");
    page.line(counts(report));
    page.table("", latency_table(report));
    if shows_slowest {
        let slowest = report.slowest.iter().take(SLOWEST_SHOWN);
        page.table(
            "Slowest requests",
            Table::new(&REQUEST_HEADERS).rows(slowest.map(request_row)),
        );
    }
    page
}

pub fn latency_table(report: &RequestReport) -> Table {
    let mut table = table_of("Latency", &[]);
    for (name, timed) in [
        ("time to first token", report.time_to_first_token),
        ("between tokens", report.inter_token),
        ("end to end", report.end_to_end),
        ("  queueing", report.parts.queueing),
        ("  prefill", report.parts.prefill),
        ("  decode", report.parts.decode),
        ("  behind other prefills", report.parts.behind_prefills),
    ] {
        if let Some(timed) = timed {
            table.push(row(name.to_owned(), timed));
        }
    }
    table
}

fn counts(report: &RequestReport) -> String {
    let mut text = format!("{} finished", count(report.finished));
    let unfinished = report.count - report.finished - report.aborted;
    for (amount, what) in [(report.aborted, "aborted"), (unfinished, "unfinished")] {
        if amount > 0 {
            text += &format!(", {} {what}", count(amount));
        }
    }
    if report.preemptions > 0 {
        text += &format!(
            ", {}",
            counted(report.preemptions, "preemption", "preemptions")
        );
    }
    let tokens = [
        report.prompt_tokens,
        report.cached_tokens,
        report.output_tokens,
    ];
    if tokens != [0; 3] {
        let [prompt, cached, output] = tokens.map(|tokens| count(tokens as usize));
        text += &format!("; {prompt} tokens in, {cached} of them cached, and {output} out");
    }
    text + "."
}

pub fn request_row(request: &TimedRequest) -> Vec<String> {
    let mut cells = vec![request.id.clone(), length(request.end_to_end)];
    cells.extend(request.parts.map_or_else(Default::default, |parts| {
        [
            parts.queueing,
            parts.prefill,
            parts.decode,
            parts.behind_prefills,
        ]
        .map(length)
    }));
    for tokens in [request.prompt_tokens, request.output_tokens] {
        cells.push(
            tokens
                .map(|tokens| count(tokens as usize))
                .unwrap_or_default(),
        );
    }
    cells
}
