//! Decides which bytes of a log have to be read, and for what.

use std::ops::Range;

use inferprof::format::record::BlockDecoder;
use inferprof_profile::{Interval, Nanos};

use super::index::{ListedChapter, list_chapters};
use super::log_files::LogFiles;
use super::ticks::ClockReading;
use crate::Cause;

/// The index has fewer readings of the clocks than the log, so its times may be off by a little.
const INDEX_ERROR: Nanos = Nanos(1_000_000);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    Nothing,
    Definitions,
    Events,
}

/// A passage is a row of frames in one part.
pub struct Passage {
    pub part: usize,
    pub bytes: Range<u64>,
    pub need: Need,
    pub resumed_blocks: Vec<(u64, BlockDecoder)>,
    /// These stand in for the passage's own readings of the clocks if nothing of it is needed.
    pub readings: Vec<ClockReading>,
}

pub fn plan(files: &LogFiles, window: Option<Interval>) -> Result<Vec<Passage>, Cause> {
    let Some(window) = window else {
        let whole = files.parts.iter().enumerate().map(|(index, part)| Passage {
            part: index,
            bytes: part.body(),
            need: Need::Events,
            resumed_blocks: Vec::new(),
            readings: Vec::new(),
        });
        return Ok(whole.collect());
    };
    let chapters = list_chapters(files)?;
    let needs = needs(&chapters, window, files.latest);
    let passages = chapters
        .into_iter()
        .zip(needs)
        .map(|(listed, need)| Passage {
            part: listed.part,
            need,
            readings: listed.readings().collect(),
            bytes: listed.chapter.bytes,
            resumed_blocks: listed.resumed_blocks,
        });
    Ok(passages.collect())
}

fn needs(chapters: &[ListedChapter], window: Interval, latest_part: usize) -> Vec<Need> {
    let mut needs = vec![Need::Nothing; chapters.len()];
    let mut raise = |index: usize, need: Need| {
        if let Some(known) = needs.get_mut(index) {
            *known = need.max(*known);
        }
    };
    // The first chapter describes the process, and the last ones say whether the log is complete.
    raise(0, Need::Definitions);
    let last_of_log = chapters
        .iter()
        .rposition(|listed| listed.part == latest_part);
    for index in last_of_log.unwrap_or(0)..chapters.len() {
        raise(index, Need::Definitions);
    }
    let is_near = |time: Interval| {
        time.end + INDEX_ERROR >= window.start && time.start <= window.end + INDEX_ERROR
    };
    for (index, listed) in chapters.iter().enumerate() {
        if listed.chapter.has_definitions {
            raise(index, Need::Definitions);
        }
        if !listed.time.is_some_and(is_near) {
            continue;
        }
        raise(index, Need::Events);
        // A section's time on the GPU is written a little later than the section.
        raise(index + 1, Need::Events);
        for &lane in &listed.chapter.borrowed_lanes {
            let declaring = chapters.partition_point(|earlier| earlier.chapter.last_lane < lane);
            raise(declaring, Need::Definitions);
            // Threads that begin together may be written in another order.
            raise(declaring + 1, Need::Definitions);
        }
    }
    needs
}
