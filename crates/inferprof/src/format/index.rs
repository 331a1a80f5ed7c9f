//! The index, by which a reader finds a window of time without reading the rest of a log.
//!
//! A log is a row of *chapters*. Each is followed by an `Index` frame that describes it, and that is also the first
//! frame of the next chapter. So a reader finds the last such frame near the end of the file, and goes back from
//! there. Nothing else depends on the index: a reader can make one by passing a whole log through an [`Indexer`].

use std::collections::BTreeSet;
use std::ops::Range;

use super::ids::LaneId;
use super::record::{BlockDecoder, Record};
use super::wire::{Malformed, Reader, push_varint, push_varints, zigzag};

/// A window costs at most a few chapters more than its own bytes, and each takes about a millisecond to read.
pub const CHAPTER_BYTES: u64 = 256 << 10;

/// It is stored as its fields in their order. A list begins with its length.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Chapter {
    /// These are offsets in the file. The frame that describes the chapter begins at their end.
    pub bytes: Range<u64>,
    /// All its events lie between these ticks. Without events, the earliest is the greater.
    pub earliest: u64,
    pub latest: u64,
    /// Two kinds of time are nanoseconds away from a tick: the arrival of its first request, and the end of its last
    /// work on a GPU.
    pub offset_times: [Option<(u64, i64)>; 2],
    pub sections: u64,
    /// It defines a path, or holds metadata or notes, which a reader of any other chapter may need.
    pub has_definitions: bool,
    /// No lane with a greater id has been declared up to its end.
    pub last_lane: u64,
    /// Its records lie on these lanes, among others, which were declared before it.
    pub borrowed_lanes: Vec<u64>,
    /// These are its first and its last `Clock` frame, as ticks and Unix time.
    pub readings: Vec<(u64, u64)>,
    /// These blocks may go on after it. Each has its sequence number, and how far it has been read.
    pub open_blocks: Vec<(u64, BlockDecoder)>,
}

impl Chapter {
    /// Visits the times that all its events lie between, each as a tick and some nanoseconds from that.
    pub fn bounds(&self) -> impl Iterator<Item = (u64, i64)> {
        let ticks =
            (self.earliest <= self.latest).then_some([(self.earliest, 0), (self.latest, 0)]);
        ticks
            .into_iter()
            .flatten()
            .chain(self.offset_times.into_iter().flatten())
    }

    pub(super) fn encode(&self, out: &mut Vec<u8>) {
        push_varints(
            out,
            &[self.bytes.start, self.bytes.end, self.earliest, self.latest],
        );
        for (ticks, offset) in self.offset_times.map(Option::unwrap_or_default) {
            push_varints(out, &[ticks, zigzag(offset)]);
        }
        push_varints(
            out,
            &[self.sections, self.has_definitions.into(), self.last_lane],
        );
        push_varint(out, self.borrowed_lanes.len() as u64);
        push_varints(out, &self.borrowed_lanes);
        push_varint(out, self.readings.len() as u64);
        for &(ticks, unix_ns) in &self.readings {
            push_varints(out, &[ticks, unix_ns]);
        }
        push_varint(out, self.open_blocks.len() as u64);
        for (sequence, decoder) in &self.open_blocks {
            push_varint(out, *sequence);
            decoder.encode_state(out);
        }
    }

    pub(super) fn decode(reader: &mut Reader) -> Result<Self, Malformed> {
        Ok(Self {
            bytes: reader.varint()?..reader.varint()?,
            earliest: reader.varint()?,
            latest: reader.varint()?,
            offset_times: [offset_time(reader)?, offset_time(reader)?],
            sections: reader.varint()?,
            has_definitions: reader.varint()? != 0,
            last_lane: reader.varint()?,
            borrowed_lanes: list(reader, |reader| reader.varint())?,
            readings: list(reader, |reader| Ok((reader.varint()?, reader.varint()?)))?,
            open_blocks: list(reader, |reader| {
                Ok((reader.varint()?, BlockDecoder::decode_state(reader)?))
            })?,
        })
    }
}

/// A tick of zero stands for none.
fn offset_time(reader: &mut Reader) -> Result<Option<(u64, i64)>, Malformed> {
    let (ticks, offset) = (reader.varint()?, reader.signed()?);
    Ok((ticks > 0).then_some((ticks, offset)))
}

fn list<T>(
    reader: &mut Reader,
    item: impl Fn(&mut Reader) -> Result<T, Malformed>,
) -> Result<Vec<T>, Malformed> {
    let length = reader.varint()?;
    (0..length).map(|_| item(reader)).collect()
}

/// Describes one chapter while its records go by.
pub struct Indexer {
    chapter: Chapter,
    last_earlier_lane: u64,
    /// Most records are on the lane of the one before them.
    current_lane: LaneId,
    borrowed_lanes: BTreeSet<u64>,
}

impl Indexer {
    /// Begins a chapter at the offset `start`, after the lanes up to `last_lane` have been declared.
    pub fn new(start: u64, last_lane: u64) -> Self {
        Self {
            chapter: Chapter {
                bytes: start..start,
                earliest: u64::MAX,
                last_lane,
                ..Chapter::default()
            },
            last_earlier_lane: last_lane,
            current_lane: LaneId::NONE,
            borrowed_lanes: BTreeSet::new(),
        }
    }

    pub fn last_lane(&self) -> u64 {
        self.chapter.last_lane
    }

    /// Says whether the chapter is long enough to end at the offset `end`.
    pub fn is_full_at(&self, end: u64) -> bool {
        end.saturating_sub(self.chapter.bytes.start) >= CHAPTER_BYTES
    }

    #[inline(always)]
    pub fn add(&mut self, lane: LaneId, record: &Record) {
        if lane != self.current_lane {
            self.switch_to(lane);
        }
        if let Record::Span { start, end, .. } = *record {
            self.chapter.sections += 1;
            self.cover(start, end);
        } else {
            self.add_other(record);
        }
    }

    fn switch_to(&mut self, lane: LaneId) {
        self.current_lane = lane;
        if lane != LaneId::NONE && lane.0 <= self.last_earlier_lane {
            self.borrowed_lanes.insert(lane.0);
        }
    }

    fn add_other(&mut self, record: &Record) {
        match *record {
            Record::Step { time, .. } | Record::Mark { time, .. } | Record::Metric { time, .. } => {
                self.cover(time, time);
            }
            Record::Request(ref request) => {
                self.cover(request.time, request.time);
                let offset = -i64::try_from(request.age_ns).unwrap_or(0);
                self.chapter.offset_times[0].get_or_insert((request.time, offset));
            }
            Record::GpuTime(time) if time.anchor_ticks > 0 => {
                let end = time.offset_ns.saturating_add_unsigned(time.duration_ns);
                self.chapter.offset_times[1] = Some((time.anchor_ticks, end));
            }
            Record::Lane { id, .. } => self.chapter.last_lane = self.chapter.last_lane.max(id.0),
            Record::Path { .. } | Record::Metadata { .. } | Record::Note { .. } => {
                self.add_definition();
            }
            _ => {}
        }
    }

    #[inline(always)]
    fn cover(&mut self, start: u64, end: u64) {
        self.chapter.earliest = self.chapter.earliest.min(start);
        self.chapter.latest = self.chapter.latest.max(end);
    }

    pub fn add_definition(&mut self) {
        self.chapter.has_definitions = true;
    }

    pub fn add_reading(&mut self, ticks: u64, unix_ns: u64) {
        self.chapter.readings.truncate(1);
        self.chapter.readings.push((ticks, unix_ns));
    }

    /// Ends the chapter at the offset `end`, and begins the next one there.
    pub fn finish(&mut self, end: u64, open_blocks: Vec<(u64, BlockDecoder)>) -> Chapter {
        let ended = std::mem::replace(self, Self::new(end, self.last_lane()));
        Chapter {
            bytes: ended.chapter.bytes.start..end,
            borrowed_lanes: ended.borrowed_lanes.into_iter().collect(),
            open_blocks,
            ..ended.chapter
        }
    }
}
