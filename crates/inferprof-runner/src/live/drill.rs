//! Times the lines of a running server for a while.

use std::path::PathBuf;
use std::time::Duration;

use inferprof_analysis::lines::LineReport;
use inferprof_analysis::serving::{Focus, host_costs};
use inferprof_profile::{LineTimings, Nanos, ProcessId, Profile, TimedFunction};
use inferprof_query::load::Part;
use inferprof_query::{Selection, lines, load};

use super::order::{Order, Task, successes};
use crate::{Context, Error};

/// The hottest section is chosen from this many of the latest.
const RECENT_SECTIONS: u64 = 1_000_000;

pub struct DrillRequest {
    pub folder: PathBuf,
    /// This names a section, or functions as `--lines` does. Without it, the hottest host section is taken.
    pub target: Option<String>,
    pub length: Duration,
    pub focus: Focus,
}

/// Returns the timings of this drill alone. They stay in the recording, beside those of earlier ones.
pub fn drill(request: &DrillRequest, context: &Context) -> Result<LineReport, Error> {
    let select = || Selection::all_in(&request.folder).select(context);
    let recent = Part {
        most_sections: Some(RECENT_SECTIONS),
        ..Part::default()
    };
    let mut before = load::latest(&select()?, recent, context)?;
    let (task, pids) = choose(request, &mut before, context)?;
    let replies = Order::carry_out(&request.folder, &task, &pids, request.length)?;
    successes(replies, context)?;

    let catalog = select()?;
    let stored = catalog.runs.last().ok_or(inferprof_query::Error::NoRun)?;
    let mut after = load::lines(stored, context)?;
    forget_earlier_timings(&before, &mut after);
    let is_about_target = |problem: &String| {
        request
            .target
            .as_ref()
            .is_some_and(|target| problem.contains(target))
    };
    let problems = &mut after.lines.problems;
    problems.retain(|problem| is_about_target(problem) || !before.lines.problems.contains(problem));
    if after
        .lines
        .functions
        .iter()
        .all(|function| function.total() == Nanos::ZERO)
    {
        let mut problems = after.lines.problems;
        if problems.is_empty() {
            problems.push(
                "the server ran none of that code meanwhile; it needs to be under load".into(),
            );
        }
        return Err(inferprof_query::Error::NoFunctionTimed { problems }.into());
    }
    Ok(lines::report_on(after, &request.focus)?)
}

/// Returns what to ask for, and of which processes.
fn choose(
    request: &DrillRequest,
    profile: &mut Profile,
    context: &Context,
) -> Result<(Task, Vec<i64>), Error> {
    let not_in_run = inferprof_query::Error::NotInRun;
    let is_chosen = request
        .focus
        .chosen_processes(profile)
        .map_err(not_in_run)?;
    request.focus.narrow_sections(profile).map_err(not_in_run)?;
    let name_of = |path| &profile.names[profile.paths.name(path)];
    let target = request.target.as_deref();
    let mut paths = profile.paths.ids();
    let section = match target {
        Some(target) => paths.find(|&path| {
            name_of(path) == target || profile.paths.text(path, &profile.names) == target
        }),
        None => host_costs(profile).first().map(|&(_, path, _)| path),
    };
    let mut is_asked = is_chosen.unwrap_or_else(|| vec![true; profile.processes.len()]);
    let task = match (section.map(name_of), target) {
        (Some(name), _) => {
            is_asked.fill(false);
            for span in profile
                .spans
                .iter()
                .filter(|span| name_of(span.path) == name)
            {
                is_asked[profile.lane(span.lane).process.index()] = true;
            }
            let why = if target.is_none() {
                ", the hottest host section,"
            } else {
                ""
            };
            context.note(format!(
                "timing the lines of {name}{why} for {:?}",
                request.length
            ));
            Task::Drill {
                specs: Vec::new(),
                section: Some(name.to_owned()),
            }
        }
        (None, Some(specs)) => Task::Drill {
            specs: specs
                .split(',')
                .map(|spec| spec.trim().to_owned())
                .collect(),
            section: None,
        },
        (None, None) => {
            let message = "the server has recorded no host section yet; put it under load, or name a function";
            return Err(Error::Usage(message.into()));
        }
    };
    let asked = profile
        .processes
        .iter()
        .zip(is_asked)
        .filter(|(_, is_asked)| *is_asked);
    Ok((task, asked.map(|(process, _)| process.pid).collect()))
}

/// Each drill gives its functions new counters, which follow those that the process had before.
fn forget_earlier_timings(before: &Profile, after: &mut Profile) {
    let pid_of = |profile: &Profile, function: &TimedFunction| {
        function
            .process
            .map(|process: ProcessId| profile.process(process).pid)
    };
    let earlier: Vec<_> = before
        .lines
        .functions
        .iter()
        .map(|function| pid_of(before, function))
        .collect();
    let pids: Vec<_> = after.processes.iter().map(|process| process.pid).collect();
    let only_new = |timings: &LineTimings| {
        let mut earlier = earlier.clone();
        timings.filtered(|function| {
            let pid = function.process.map(|process| pids[process.index()]);
            let position = earlier.iter().position(|&other| other == pid);
            position
                .map(|position| earlier.swap_remove(position))
                .is_none()
        })
    };
    let by_phase = after.lines.by_phase.iter();
    let by_phase = by_phase
        .map(|(phase, timings)| (phase.clone(), only_new(timings)))
        .collect();
    after.lines = LineTimings {
        by_phase,
        ..only_new(&after.lines)
    };
}
