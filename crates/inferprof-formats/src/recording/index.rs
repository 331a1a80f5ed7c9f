//! Lists the chapters of a log. They come from its index, and what that does not cover is read through.

use inferprof::format::frame::Frame;
use inferprof::format::index::{CHAPTER_BYTES, Chapter, Indexer};
use inferprof::format::record::BlockDecoder;
use inferprof_profile::{Interval, Nanos, Time};
use rustc_hash::FxHashMap;

use super::frames::Part;
use super::log_files::LogFiles;
use super::ticks::{ClockReading, TickConverter};
use crate::Cause;

/// The last entry of an index is looked for this far from the end. It is usually near, but after a kill all the
/// buffers of the process are appended without one.
const SEARCH_BYTES: [u64; 2] = [CHAPTER_BYTES + CHAPTER_BYTES / 8, 16 << 20];

pub struct ListedChapter {
    pub part: usize,
    pub chapter: Chapter,
    /// The blocks that it continues have been read this far at its start.
    pub resumed_blocks: Vec<(u64, BlockDecoder)>,
    /// All its events lie in this time.
    pub time: Option<Interval>,
}

impl ListedChapter {
    pub fn readings(&self) -> impl Iterator<Item = ClockReading> {
        self.chapter
            .readings
            .iter()
            .map(|&(ticks, unix_ns)| ClockReading {
                ticks,
                time: Time(unix_ns as i64),
            })
    }
}

pub fn list_chapters(files: &LogFiles) -> Result<Vec<ListedChapter>, Cause> {
    let mut listed = Vec::<ListedChapter>::new();
    for (index, part) in files.parts.iter().enumerate() {
        let mut open_blocks = Vec::new();
        let mut indexed_until = part.body().start;
        for mut chapter in stored_index(part)?.unwrap_or_default() {
            indexed_until = chapter.bytes.end;
            let at_end = std::mem::take(&mut chapter.open_blocks);
            listed.push(ListedChapter {
                part: index,
                chapter,
                resumed_blocks: std::mem::replace(&mut open_blocks, at_end),
                time: None,
            });
        }
        let last_lane = listed.last().map_or(0, |last| last.chapter.last_lane);
        let scan = Scan {
            part: index,
            indexer: Indexer::new(indexed_until, last_lane),
            blocks: open_blocks.into_iter().collect(),
            resumed_blocks: FxHashMap::default(),
            listed: &mut listed,
        };
        scan.run(part, indexed_until)?;
    }
    add_times(&mut listed);
    Ok(listed)
}

fn add_times(listed: &mut [ListedChapter]) {
    let readings = listed.iter().flat_map(ListedChapter::readings).collect();
    let Some(mut ticks) = TickConverter::new(readings) else {
        return;
    };
    for each in listed {
        let times = each
            .chapter
            .bounds()
            .map(|(tick, offset)| ticks.time(tick) + Nanos(offset));
        each.time = times
            .map(|time| Interval::new(time, time))
            .reduce(Interval::hull);
    }
}

/// Returns None if the part has no index, or if that is damaged anywhere.
fn stored_index(part: &Part) -> Result<Option<Vec<Chapter>>, Cause> {
    let body = part.body();
    let mut last = None;
    for reach in SEARCH_BYTES {
        let start = body.end.saturating_sub(reach).max(body.start);
        last = last_entry_between(part, start, body.end)?;
        if last.is_some() || start == body.start {
            break;
        }
    }
    let mut chapters = Vec::new();
    while let Some(chapter) = last {
        let start = chapter.bytes.start;
        chapters.push(chapter);
        if start == body.start {
            chapters.reverse();
            return Ok(Some(chapters));
        }
        last = last_entry_between(part, start, start + part.frame_length_at(start)?)?;
    }
    Ok(None)
}

/// An entry that does not lie where it says is not believed, since bytes have been lost or added before it.
fn last_entry_between(part: &Part, start: u64, end: u64) -> Result<Option<Chapter>, Cause> {
    let mut last = None;
    part.visit(start..end, |place, frame| {
        if let Frame::Index(chapter) = frame {
            let is_in_place = chapter.bytes.end == place.start && !chapter.bytes.is_empty();
            last = is_in_place.then_some(*chapter);
        }
        Ok(())
    })?;
    Ok(last)
}

/// A scan makes chapters of the frames that no index describes.
struct Scan<'a> {
    part: usize,
    indexer: Indexer,
    blocks: FxHashMap<u64, BlockDecoder>,
    resumed_blocks: FxHashMap<u64, BlockDecoder>,
    listed: &'a mut Vec<ListedChapter>,
}

impl Scan<'_> {
    fn run(mut self, part: &Part, start: u64) -> Result<(), Cause> {
        let end = part.body().end;
        part.visit(start..end, |place, frame| {
            if self.indexer.is_full_at(place.start) && matches!(frame, Frame::Piece { .. }) {
                self.end_chapter(place.start);
            }
            self.add(&frame);
            Ok(())
        })?;
        self.end_chapter(end);
        Ok(())
    }

    fn add(&mut self, frame: &Frame) {
        let indexer = &mut self.indexer;
        match *frame {
            Frame::Piece {
                sequence,
                offset,
                bytes,
            } => {
                let block = self.blocks.entry(sequence).or_default();
                self.resumed_blocks.entry(sequence).or_insert(*block);
                let _ = block.feed(
                    offset as usize,
                    bytes,
                    #[inline(always)]
                    |lane, record| indexer.add(lane, record),
                );
            }
            Frame::Clock { ticks, unix_ns } => indexer.add_reading(ticks, unix_ns),
            Frame::Metadata(_) => indexer.add_definition(),
            _ => {}
        }
    }

    fn end_chapter(&mut self, end: u64) {
        let resumed = self.resumed_blocks.drain();
        self.listed.push(ListedChapter {
            part: self.part,
            chapter: self.indexer.finish(end, Vec::new()),
            resumed_blocks: resumed.filter(|(_, block)| block.consumed() > 0).collect(),
            time: None,
        });
    }
}
