//! What happened on the host: sections, ranges, marks, steps and metrics.

use std::borrow::Cow;
use std::io::{self, Write};

use inferprof_profile::{HostRange, Interval, PathId, Profile, RangeClass, RangeId};
use serde_json::json;
use serde_json::value::to_raw_value;

use super::ids::LaunchIds;
use super::output::{Content, Output};
use super::threads::Threads;
use crate::chrome::kineto::MODULE_PREFIX;
use crate::file_ids::Thread;

/// Of two slices with the same interval, a section sorts before a range, and a parent's path before its child's.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Slice {
    Section { path: PathId, row: usize },
    Range { row: usize },
}

/// Writes the sections and the ranges, which share their thread's rows.
pub fn write_slices(
    profile: &Profile,
    mut launch_ids: LaunchIds,
    threads: &mut Threads,
    output: &mut Output<impl Write>,
) -> io::Result<()> {
    for (interval, slice) in slices_in_nesting_order(profile) {
        let lane = match slice {
            Slice::Section { row, .. } => profile.spans.lanes[row],
            Slice::Range { row } => profile.ranges.get(RangeId::new(row)).lane,
        };
        let track_row = threads.place(lane, interval);
        let thread = threads.thread(lane, track_row, output)?;
        match slice {
            Slice::Section { row, .. } => {
                output.slice(thread, interval, section_content(profile, row))?;
            }
            Slice::Range { row } => {
                write_range(
                    profile,
                    &profile.ranges.get(RangeId::new(row)),
                    thread,
                    &mut launch_ids,
                    output,
                )?;
            }
        }
    }
    Ok(())
}

fn slices_in_nesting_order(profile: &Profile) -> Vec<(Interval, Slice)> {
    let mut slices = Vec::with_capacity(profile.spans.len() + profile.ranges.len());
    for (row, span) in profile.spans.iter().enumerate() {
        slices.push((
            span.interval,
            Slice::Section {
                path: span.path,
                row,
            },
        ));
    }
    for (row, range) in profile.ranges.iter().enumerate() {
        slices.push((range.interval, Slice::Range { row }));
    }
    slices.sort_by_key(|&(interval, slice)| (interval.nesting_order(), slice));
    slices
}

fn section_content(profile: &Profile, row: usize) -> Content<'_> {
    let category = match &profile.names[profile.spans.categories[row]] {
        "" => "section",
        category => category,
    };
    let detail = profile.spans.detail(row);
    Content {
        name: &profile.names[profile.span_name(row)],
        category,
        args: detail.and_then(|detail| detail.args.as_deref()),
    }
}

fn write_range(
    profile: &Profile,
    range: &HostRange,
    thread: Thread,
    launch_ids: &mut LaunchIds,
    output: &mut Output<impl Write>,
) -> io::Result<()> {
    let class = range.kind.class();
    let mut name = Cow::from(&profile.names[range.name]);
    if class == RangeClass::Module {
        name = format!("{MODULE_PREFIX}{name}_0").into();
    }
    let mut args = None;
    if class == RangeClass::Call
        && let Some(id) = launch_ids.take_for_call(range)
    {
        args = Some(to_raw_value(&json!({ "correlation": id }))?);
    }
    let category = match class {
        RangeClass::Module | RangeClass::Frame => "python_function",
        RangeClass::Operator => "cpu_op",
        RangeClass::Call => "cuda_runtime",
        RangeClass::Overhead => "overhead",
    };
    let content = Content {
        name: &name,
        category,
        args: args.as_deref(),
    };
    output.slice(thread, range.interval, content)
}

pub fn write_instants(
    profile: &Profile,
    threads: &mut Threads,
    output: &mut Output<impl Write>,
) -> io::Result<()> {
    let names = &profile.names;
    for mark in &profile.marks {
        let thread = threads.thread(mark.lane, 0, output)?;
        let content = Content {
            name: &names[mark.name],
            category: "mark",
            args: mark.args.as_deref(),
        };
        output.instant(thread, mark.time, content)?;
    }
    for step in &profile.step_ends {
        let thread = threads.thread(step.lane, 0, output)?;
        let mut args = json!({ "phase": &names[step.phase] });
        for (key, amount) in [("batch", step.batch), ("tokens", step.tokens)] {
            if let Some(amount) = amount {
                args[key] = amount.into();
            }
        }
        let args = to_raw_value(&args)?;
        let content = Content {
            name: "step",
            category: "step",
            args: Some(&args),
        };
        output.instant(thread, step.time, content)?;
    }
    for sample in profile
        .metrics
        .iter()
        .filter(|sample| sample.value.is_finite())
    {
        let args = to_raw_value(&json!({ "value": sample.value }))?;
        let content = Content {
            name: &names[sample.name],
            category: "metric",
            args: Some(&args),
        };
        output.counter(threads.first_pid(), sample.time, content)?;
    }
    Ok(())
}
