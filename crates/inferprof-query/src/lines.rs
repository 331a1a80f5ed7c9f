//! Which lines take the time?

use std::cmp::Reverse;
use std::collections::BTreeMap;

use inferprof_analysis::lines::LineReport;
use inferprof_analysis::lines::baseline::{FunctionChange, changes};
use inferprof_analysis::serving::Focus;
use inferprof_formats::StoredRun;
use inferprof_profile::{Nanos, Profile, Warning};

use crate::{Error, Observer, Selection, load};

#[derive(Clone, Debug, Default)]
pub struct LinesRequest {
    pub selection: Selection,
    /// These are earlier line timings to compare with.
    pub baseline: Option<Selection>,
    pub focus: Focus,
}

pub struct LinesResult {
    /// Its warnings include those of the baseline.
    pub report: LineReport,
    /// This is how each function has changed, if there is a baseline.
    pub changes: Option<Vec<FunctionChange>>,
}

pub fn answer(request: &LinesRequest, observer: &dyn Observer) -> Result<LinesResult, Error> {
    let mut report = latest_timings(&request.selection, &request.focus, observer)?;
    let Some(baseline) = &request.baseline else {
        return Ok(LinesResult {
            report,
            changes: None,
        });
    };
    let baseline = latest_timings(baseline, &request.focus, observer)?;
    let changes = Some(changes(&baseline, &report));
    for warning in baseline.warnings {
        report.warnings.push(Warning::OfBaseline(Box::new(warning)));
    }
    Ok(LinesResult { report, changes })
}

/// Reads the latest of the selected runs that has line timings.
fn latest_timings(
    selection: &Selection,
    focus: &Focus,
    observer: &dyn Observer,
) -> Result<LineReport, Error> {
    let mut catalog = selection.select(observer)?;
    // If no run has any, the latest one may still say why.
    if catalog.runs.iter().any(StoredRun::has_lines) {
        catalog.runs.retain(StoredRun::has_lines);
    }
    let mut profile = load::lines(catalog.runs.last().ok_or(Error::NoRun)?, observer)?;
    profile.warnings.extend(load::warnings_of_latest(&catalog));
    if !profile.lines.functions.is_empty() {
        return report_on(profile, focus);
    }
    let problems = profile.lines.problems;
    if problems.is_empty() {
        return Err(Error::NoLineTimings);
    }
    Err(Error::NoFunctionTimed { problems })
}

/// Reports on the lines that `focus` asks for. An engine's processes work side by side on different things, so
/// without a choice their times are not added up: the role with the most time is used.
pub fn report_on(mut profile: Profile, focus: &Focus) -> Result<LineReport, Error> {
    let mut focus = focus.clone();
    if focus.process.is_none()
        && let [used, others @ ..] = &timed_roles(&profile)[..]
        && !others.is_empty()
    {
        focus.process = Some(used.clone());
        profile.warnings.push(Warning::UsingOneRole {
            used: used.clone(),
            others: others.to_vec(),
        });
    }
    focus.narrow_lines(&mut profile).map_err(Error::NotInRun)?;
    Ok(LineReport::new(&profile))
}

/// Returns the roles that have line timings, with the most time first. There are none outside an engine.
fn timed_roles(profile: &Profile) -> Vec<String> {
    let processes = &profile.processes;
    if processes.iter().all(|process| process.role.is_none()) {
        return Vec::new();
    }
    let mut times = BTreeMap::<String, Nanos>::new();
    for function in &profile.lines.functions {
        if let Some(process) = function.process.map(|process| profile.process(process)) {
            let role = process.role.clone().unwrap_or(process.pid.to_string());
            let own = function
                .lines
                .iter()
                .map(|line| line.own.unwrap_or(line.time));
            *times.entry(role).or_default() += own.sum();
        }
    }
    times.retain(|_, time| *time > Nanos::ZERO);
    let mut roles: Vec<_> = times.keys().cloned().collect();
    roles.sort_by_key(|role| Reverse(times[role]));
    roles
}
