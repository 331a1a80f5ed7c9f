//! When the events of a recording happened, as far as the indexes of its logs tell.

use std::path::Path;

use inferprof_profile::{Interval, Nanos, Time};

use super::capped::OlderParts;
use super::index::list_chapters;
use super::log_files::LogFiles;
use super::run::unless_deleted;
use crate::ReadError;

/// Holds the time of each chapter, and the number of its sections.
#[derive(Default)]
pub struct Calendar(Vec<(Interval, u64)>);

impl Calendar {
    pub fn of(logs: &[&Path]) -> Result<Self, ReadError> {
        let mut calendar = Self::default();
        let mut older_parts = OlderParts::default();
        for &log in logs {
            let chapters =
                LogFiles::open(log, older_parts.of(log)).and_then(|files| list_chapters(&files));
            for listed in unless_deleted(chapters, log)?.unwrap_or_default() {
                calendar
                    .0
                    .extend(listed.time.map(|time| (time, listed.chapter.sections)));
            }
        }
        Ok(calendar)
    }

    /// Returns the time from the first event to the last.
    pub fn extent(&self) -> Interval {
        let times = self.0.iter().map(|(time, _)| *time);
        times.reduce(Interval::hull).unwrap_or_default()
    }

    /// Returns how long the last part of the run is that has at most `most` sections, unless that is all of it.
    pub fn last_holding(&self, most: u64) -> Option<Nanos> {
        let mut ends = self.ends();
        ends.reverse();
        Some(self.extent().end - first_past(&ends, most)?)
    }

    /// Returns the same for the first part of the run.
    pub fn first_holding(&self, most: u64) -> Option<Nanos> {
        Some(first_past(&self.ends(), most)? - self.extent().start)
    }

    fn ends(&self) -> Vec<(Time, u64)> {
        let mut ends: Vec<_> = self
            .0
            .iter()
            .map(|&(time, sections)| (time.end, sections))
            .collect();
        ends.sort_unstable();
        ends
    }
}

/// Returns the time of the chapter with which the sections come to more than `most`.
fn first_past(chapters: &[(Time, u64)], most: u64) -> Option<Time> {
    let mut total = 0u64;
    let found = chapters.iter().find(|(_, sections)| {
        total = total.saturating_add(*sections);
        total > most
    });
    found.map(|(time, _)| *time)
}
