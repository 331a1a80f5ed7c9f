//! When the events of a recording happened, as far as the indexes of its logs tell.

use std::cmp::Reverse;
use std::path::Path;

use inferprof_profile::{Interval, Nanos};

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
        let mut chapters = self.0.clone();
        chapters.sort_unstable_by_key(|(time, _)| Reverse(time.end));
        let mut total = 0u64;
        let (first_left_out, _) = chapters.into_iter().find(|(_, sections)| {
            total = total.saturating_add(*sections);
            total > most
        })?;
        Some(self.extent().end - first_left_out.end)
    }
}
