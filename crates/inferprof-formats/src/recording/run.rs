//! Reads the logs of one run together.

use std::collections::BTreeSet;
use std::path::Path;

use inferprof::format::{CRASH_KEY, DEVICE_NAME_KEY, LOSS_COUNTERS, Loss, OWNER_KEY};
use inferprof_profile::{Profile, Time, Warning};

use super::capped::{OlderParts, deletion_warning, deletion_warnings};
use super::log::{Log, LogSummary};
use super::targets::Targets;
use crate::builder::ProfileBuilder;
use crate::{Cause, Progress, ReadError};

/// These keys of a process's metadata say nothing more about the run.
const KEYS_OF_ONE_PROCESS: [&str; 8] = [
    "run",
    "label",
    "pid",
    "role",
    "title",
    CRASH_KEY,
    MISMATCH_KEY,
    OWNER_KEY,
];
/// Under this key a process says, with one on each line, what its preset could not find or read.
const MISMATCH_KEY: &str = "preset_mismatch";

/// Adds all the logs to one profile.
pub fn read(
    logs: &[&Path],
    progress: Progress,
    builder: &mut ProfileBuilder,
) -> Result<(), ReadError> {
    let mut whole = LogSummary::default();
    let mut targets = Targets::default();
    let mut older_parts = OlderParts::default();
    for &path in logs {
        let log = Log {
            path,
            older_parts: older_parts.of(path),
            progress,
        };
        if let Some(summary) = unless_deleted(log.read(builder, &mut targets, None), path)? {
            whole.add(summary);
        }
    }
    let profile = &mut builder.profile;
    profile.lines.problems = targets.problems();
    let starts = profile.spans.intervals.iter().map(|span| span.start);
    let late_sections = starts.filter(|&start| whole.is_late(start)).count();
    conclude(logs, whole, late_sections, profile);
    Ok(())
}

/// The cap of a run that goes on may have deleted a log since the folder was listed.
pub fn unless_deleted<T>(outcome: Result<T, Cause>, log: &Path) -> Result<Option<T>, ReadError> {
    match outcome {
        Ok(value) => Ok(Some(value)),
        Err(_) if !log.exists() && deletion_warning(log).is_some() => Ok(None),
        Err(cause) => Err(cause.at(log)),
    }
}

impl LogSummary {
    pub fn add(&mut self, other: Self) {
        self.run_ended = self.run_ended.max(other.run_ended);
        for (total, lost) in self.losses.iter_mut().zip(other.losses) {
            *total = total.saturating_add(lost);
        }
        self.requests.append(other.requests);
    }

    pub fn is_late(&self, start: Time) -> bool {
        self.run_ended.is_some_and(|end| start > end)
    }
}

/// Adds to the profile what follows from all the logs together.
pub fn conclude(logs: &[&Path], whole: LogSummary, late_sections: usize, profile: &mut Profile) {
    // The ledger is read after the logs, so that it includes what was deleted while they were read.
    warn_of_deletions(logs, profile);
    warn_of_losses(whole.losses, profile);
    if late_sections > 0 {
        let count = late_sections;
        profile.warnings.push(Warning::LateSections { count });
    }
    profile.requests = whole.requests.into_requests();
    warn_of_mismatches(profile);
    gather_metadata(profile);
    let mut processes = profile.processes.iter();
    profile.run.crash = processes.find_map(|process| process.metadata.get(CRASH_KEY).cloned());
}

fn warn_of_deletions(logs: &[&Path], profile: &mut Profile) {
    let deletions = deletion_warnings(logs);
    if !deletions.is_empty() {
        // The ledger says the same, with the amounts.
        profile
            .warnings
            .retain(|warning| *warning != Warning::StartDeleted);
        profile.warnings.extend(deletions);
    }
}

fn warn_of_mismatches(profile: &mut Profile) {
    let processes = profile.processes.iter();
    let texts = processes.filter_map(|process| process.metadata.get(MISMATCH_KEY));
    let distinct: BTreeSet<_> = texts.flat_map(|text| text.lines()).collect();
    for mismatch in distinct {
        let warning = Warning::PresetMismatch(mismatch.to_owned());
        profile.warnings.push(warning);
    }
}

fn warn_of_losses(losses: [u64; LOSS_COUNTERS], profile: &mut Profile) {
    for loss in Loss::ALL {
        let count = losses[loss as usize];
        if count > 0 {
            profile.warnings.push(Warning::Dropped {
                count,
                what: loss.describe(),
            });
        }
    }
}

/// Gives the run, for each key, the value of the earliest process that has one.
fn gather_metadata(profile: &mut Profile) {
    let of_run = &mut profile.run.metadata;
    for process in &profile.processes {
        for (key, value) in &process.metadata {
            if !KEYS_OF_ONE_PROCESS.contains(&key.as_str()) && !key.starts_with(DEVICE_NAME_KEY) {
                of_run.entry(key.clone()).or_insert_with(|| value.clone());
            }
        }
    }
}
