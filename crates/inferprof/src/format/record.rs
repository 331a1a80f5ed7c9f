//! The records inside a block.
//!
//! A record starts with a head. An even head is a finished section whose path is `head / 2`,
//! followed by its end (zigzag, relative to the previous time in the block) and its duration. An
//! odd head is `2 * tag + 1`, followed by the fields of that [`Record`] variant in their order. A
//! block begins with time zero and no lane, so it can be decoded without any other block.

use std::mem::ManuallyDrop;

use super::gpu::{GpuTime, Timing};
use super::ids::{LaneId, PathId};
use super::limits::{MAX_NAME_BYTES, MAX_TEXT_BYTES, NOTE_PIECE_BYTES};
use super::serving::{BatchChange, Load, RequestRecord};
use super::usage::Usage;
use super::value::{Args, Value, decode_args};
use super::wire::{
    MAX_VARINT_BYTES, Malformed, Reader, push_text, push_varint, push_varints, put_varint, zigzag,
};

// These are the heads of the records that are no spans.
const SWITCH_LANE: u64 = 1;
const LANE: u64 = 3;
const PATH: u64 = 5;
const DETAIL: u64 = 7;
const STEP: u64 = 9;
const MARK: u64 = 11;
const METRIC: u64 = 13;
const METADATA: u64 = 15;
const TIMING: u64 = 17;
const GPU_TIME: u64 = 19;
const NOTE: u64 = 21;
const LOAD: u64 = 23;
const BATCH: u64 = 25;
const REQUEST: u64 = 27;
const USAGE: u64 = 29;
const CLUE: u64 = 31;
const SLOW_STEP: u64 = 33;
const RAISED: u64 = 35;

pub const MAX_SPAN_BYTES: usize = 3 * MAX_VARINT_BYTES;
pub const MAX_SWITCH_BYTES: usize = 1 + MAX_VARINT_BYTES;

/// Says which way a metric improves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Better {
    Higher = 1,
    Lower = 2,
}

/// This is a decoded record. Empty text means "none". Times other than a span's are absolute.
#[derive(Clone, Debug, PartialEq)]
pub enum Record<'a> {
    Span {
        path: PathId,
        start: u64,
        end: u64,
    },
    /// Tag 1 declares a lane. `parent` is the lane whose open section this one nests under. (Tag 0
    /// switches lanes.)
    Lane {
        id: LaneId,
        parent: LaneId,
        thread: u64,
        thread_name: &'a str,
        task_name: &'a str,
    },
    /// Tag 2 defines a path.
    Path {
        id: PathId,
        parent: PathId,
        name: &'a str,
        category: &'a str,
    },
    /// Tag 3 adds to the span that follows it.
    Detail {
        suspended_ns: u64,
        args: Vec<(&'a str, Value)>,
    },
    /// Tag 4 ends an iteration of the main loop.
    Step {
        time: u64,
        phase: &'a str,
    },
    /// Tag 5 marks an instant.
    Mark {
        time: u64,
        name: &'a str,
        args: Vec<(&'a str, Value)>,
    },
    /// Tag 6 holds a sample of a metric. `better` is stored as 0, 1 or 2.
    Metric {
        time: u64,
        name: &'a str,
        better: Option<Better>,
        value: f64,
    },
    /// Tag 7 holds a fact about the process that became known after it started.
    Metadata {
        key: &'a str,
        value: &'a str,
    },
    /// Tag 8 says how the span that follows it was timed.
    Timing(Timing),
    /// Tag 9 holds the result of an event pair.
    GpuTime(GpuTime),
    /// Tag 10 holds a piece of a JSON object about line profiling. `offset` is the bytes in the
    /// pieces before it.
    Note {
        offset: u64,
        length: u64,
        piece: &'a str,
    },
    /// Tag 11 adds to the step that follows it.
    Load(Load),
    /// Tag 12 names the requests of the step that follows it.
    Batch(BatchChange),
    /// Tag 13 holds an event of a request.
    Request(RequestRecord<'a>),
    /// Tag 14 adds to the step that follows it.
    Usage(Usage),
    /// Tag 15 holds something that was seen during a slow step of the lane, as the JSON of the profile model's `Seen`.
    Clue {
        time: u64,
        json: &'a str,
    },
    /// Tag 16 gives the cause of a slow step, as its own process judged it at the time. Only exporters use it.
    SlowStep {
        cause: &'a str,
    },
    /// Tag 17 names the type of the exception that ended the span that follows it.
    Raised {
        exception: &'a str,
    },
}

/// Writes a finished section, and returns its length in bytes.
#[inline(always)]
pub fn put_span(
    out: &mut [u8; MAX_SPAN_BYTES],
    path: PathId,
    previous: u64,
    start: u64,
    end: u64,
) -> usize {
    let at = put_varint(out, 0, u64::from(path.0) << 1);
    let at = put_varint(out, at, zigzag(end.wrapping_sub(previous) as i64));
    put_varint(out, at, end.saturating_sub(start))
}

/// Writes a switch to `lane`, and returns its length in bytes.
#[inline]
pub fn put_switch(out: &mut [u8; MAX_SWITCH_BYTES], lane: LaneId) -> usize {
    out[0] = SWITCH_LANE as u8;
    put_varint(out, 1, lane.0)
}

fn push_fields(out: &mut Vec<u8>, numbers: &[u64], names: &[&str]) {
    push_varints(out, numbers);
    for name in names {
        push_text(out, name, MAX_NAME_BYTES);
    }
}

/// Appends a lane's declaration. `names` are those of its thread and of its task.
pub fn push_lane(out: &mut Vec<u8>, id: LaneId, parent: LaneId, thread: u64, names: [&str; 2]) {
    push_fields(out, &[LANE, id.0, parent.0, thread], &names);
}

pub fn push_path(out: &mut Vec<u8>, id: PathId, parent: PathId, name: &str, category: &str) {
    push_fields(
        out,
        &[PATH, id.0.into(), parent.0.into()],
        &[name, category],
    );
}

pub fn push_detail(out: &mut Vec<u8>, suspended_ns: u64, args: &Args) {
    push_varints(out, &[DETAIL, suspended_ns]);
    args.encode(out);
}

pub fn push_timing(out: &mut Vec<u8>, timing: Timing) {
    push_varint(out, TIMING);
    push_varints(out, &timing.fields());
}

pub fn push_gpu_time(out: &mut Vec<u8>, time: GpuTime) {
    let fields = [
        GPU_TIME,
        time.pair,
        time.device.into(),
        time.stream,
        time.anchor_ticks,
        zigzag(time.offset_ns),
        time.duration_ns,
    ];
    push_varints(out, &fields);
}

pub fn push_step(out: &mut Vec<u8>, time: u64, phase: &str) {
    push_fields(out, &[STEP, time], &[phase]);
}

pub fn push_load(out: &mut Vec<u8>, load: Load) {
    push_varint(out, LOAD);
    load.encode(out);
}

pub fn push_batch(out: &mut Vec<u8>, change: &BatchChange) {
    push_varint(out, BATCH);
    change.encode(out);
}

pub fn push_request(out: &mut Vec<u8>, request: &RequestRecord) {
    push_varint(out, REQUEST);
    request.encode(out);
}

pub fn push_usage(out: &mut Vec<u8>, usage: Usage) {
    push_varint(out, USAGE);
    usage.encode(out);
}

pub fn push_clue(out: &mut Vec<u8>, time: u64, json: &str) {
    push_varints(out, &[CLUE, time]);
    push_text(out, json, NOTE_PIECE_BYTES);
}

pub fn push_slow_step(out: &mut Vec<u8>, cause: &str) {
    push_fields(out, &[SLOW_STEP], &[cause]);
}

pub fn push_raised(out: &mut Vec<u8>, exception: &str) {
    push_fields(out, &[RAISED], &[exception]);
}

pub fn push_mark(out: &mut Vec<u8>, time: u64, name: &str, args: &Args) {
    push_fields(out, &[MARK, time], &[name]);
    args.encode(out);
}

pub fn push_metric(out: &mut Vec<u8>, time: u64, name: &str, better: Option<Better>, value: f64) {
    push_fields(out, &[METRIC, time], &[name]);
    out.push(better.map_or(0, |better| better as u8));
    out.extend_from_slice(&value.to_le_bytes());
}

pub fn push_metadata(out: &mut Vec<u8>, key: &str, value: &str) {
    push_fields(out, &[METADATA], &[key]);
    push_text(out, value, MAX_TEXT_BYTES);
}

/// Cuts a note into the pieces that it is stored in, each with its offset.
pub fn note_pieces(note: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut start = 0;
    std::iter::from_fn(move || {
        let end = note.floor_char_boundary(start + NOTE_PIECE_BYTES);
        let offset = std::mem::replace(&mut start, end);
        (offset < end).then(|| (offset, &note[offset..end]))
    })
}

pub fn push_note(out: &mut Vec<u8>, offset: usize, length: usize, piece: &str) {
    push_varints(out, &[NOTE, offset as u64, length as u64]);
    push_text(out, piece, NOTE_PIECE_BYTES);
}

/// Reads one block, which may arrive in several pieces.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BlockDecoder {
    previous: u64,
    lane: u64,
    consumed: usize,
    is_abandoned: bool,
}

impl BlockDecoder {
    /// Returns how many bytes of the block it has read.
    pub fn consumed(&self) -> usize {
        self.consumed
    }

    pub(super) fn encode_state(&self, out: &mut Vec<u8>) {
        push_varints(out, &[self.previous, self.lane, self.consumed as u64]);
    }

    pub(super) fn decode_state(reader: &mut Reader) -> Result<Self, Malformed> {
        Ok(Self {
            previous: reader.varint()?,
            lane: reader.varint()?,
            consumed: reader.u32()? as usize,
            is_abandoned: false,
        })
    }

    /// Calls `visit` with each record of the piece at `offset` that no earlier piece held.
    ///
    /// A record has no length, and each time counts from the one before. So after a record that cannot be read,
    /// the rest of the block is refused, since it would get wrong times and lanes.
    #[inline]
    pub fn feed<'a>(
        &mut self,
        offset: usize,
        piece: &'a [u8],
        visit: impl FnMut(LaneId, &Record<'a>),
    ) -> Result<(), Malformed> {
        if self.is_abandoned {
            return Err(Malformed);
        }
        let seen = self.consumed.checked_sub(offset).ok_or(Malformed)?;
        let unseen = piece.get(seen..).unwrap_or_default();
        self.consumed += unseen.len();
        let result = self.decode(Reader(unseen), visit);
        self.is_abandoned = result.is_err();
        result
    }

    #[inline]
    fn decode<'a>(
        &mut self,
        mut reader: Reader<'a>,
        mut visit: impl FnMut(LaneId, &Record<'a>),
    ) -> Result<(), Malformed> {
        while !reader.0.is_empty() {
            let head = reader.varint()?;
            if head & 1 == 0 {
                let path = PathId((head >> 1).try_into().map_err(|_| Malformed)?);
                let end = self.previous.wrapping_add_signed(reader.signed()?);
                let start = end.checked_sub(reader.varint()?).ok_or(Malformed)?;
                self.previous = end;
                // A span owns nothing, and dropping a record would cost a call.
                visit(
                    LaneId(self.lane),
                    &ManuallyDrop::new(Record::Span { path, start, end }),
                );
            } else if head == SWITCH_LANE {
                self.lane = reader.varint()?;
            } else {
                visit(LaneId(self.lane), &decode_tagged(head, &mut reader)?);
            }
        }
        Ok(())
    }
}

fn decode_better(reader: &mut Reader) -> Result<Option<Better>, Malformed> {
    match reader.varint()? {
        0 => Ok(None),
        1 => Ok(Some(Better::Higher)),
        2 => Ok(Some(Better::Lower)),
        _ => Err(Malformed),
    }
}

fn decode_gpu_time(reader: &mut Reader) -> Result<GpuTime, Malformed> {
    Ok(GpuTime {
        pair: reader.varint()?,
        device: reader.u32()?,
        stream: reader.varint()?,
        anchor_ticks: reader.varint()?,
        offset_ns: reader.signed()?,
        duration_ns: reader.varint()?,
    })
}

fn decode_tagged<'a>(head: u64, reader: &mut Reader<'a>) -> Result<Record<'a>, Malformed> {
    Ok(match head {
        LANE => Record::Lane {
            id: LaneId(reader.varint()?),
            parent: LaneId(reader.varint()?),
            thread: reader.varint()?,
            thread_name: reader.text()?,
            task_name: reader.text()?,
        },
        PATH => Record::Path {
            id: PathId(reader.u32()?),
            parent: PathId(reader.u32()?),
            name: reader.text()?,
            category: reader.text()?,
        },
        DETAIL => Record::Detail {
            suspended_ns: reader.varint()?,
            args: decode_args(reader)?,
        },
        STEP => Record::Step {
            time: reader.varint()?,
            phase: reader.text()?,
        },
        MARK => Record::Mark {
            time: reader.varint()?,
            name: reader.text()?,
            args: decode_args(reader)?,
        },
        METRIC => Record::Metric {
            time: reader.varint()?,
            name: reader.text()?,
            better: decode_better(reader)?,
            value: reader.float()?,
        },
        TIMING => Record::Timing(Timing::decode(reader)?),
        GPU_TIME => Record::GpuTime(decode_gpu_time(reader)?),
        NOTE => Record::Note {
            offset: reader.varint()?,
            length: reader.varint()?,
            piece: reader.text()?,
        },
        METADATA => Record::Metadata {
            key: reader.text()?,
            value: reader.text()?,
        },
        LOAD => Record::Load(Load::decode(reader)?),
        BATCH => Record::Batch(BatchChange::decode(reader)?),
        REQUEST => Record::Request(RequestRecord::decode(reader)?),
        USAGE => Record::Usage(Usage::decode(reader)?),
        CLUE => Record::Clue {
            time: reader.varint()?,
            json: reader.text()?,
        },
        SLOW_STEP => Record::SlowStep {
            cause: reader.text()?,
        },
        RAISED => Record::Raised {
            exception: reader.text()?,
        },
        _ => return Err(Malformed),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const UNKNOWN_HEAD: u8 = 99;

    fn span(previous: u64, end: u64) -> Vec<u8> {
        let mut bytes = [0; MAX_SPAN_BYTES];
        let length = put_span(&mut bytes, PathId(1), previous, end - 1, end);
        bytes[..length].to_vec()
    }

    fn ends(pieces: &[(usize, &[u8])]) -> Vec<u64> {
        let mut decoder = BlockDecoder::default();
        let mut ends = Vec::new();
        for &(offset, piece) in pieces {
            _ = decoder.feed(offset, piece, |_, record| {
                if let Record::Span { end, .. } = *record {
                    ends.push(end);
                }
            });
        }
        ends
    }

    #[test]
    fn nothing_in_a_block_is_believed_after_an_unknown_record() {
        let first = [span(0, 10), vec![UNKNOWN_HEAD], span(10, 50)].concat();
        assert_eq!(ends(&[(0, &first), (first.len(), &span(50, 60))]), [10]);
    }

    #[test]
    fn a_missing_piece_can_still_arrive() {
        let block = [span(0, 10), span(10, 50)].concat();
        let second = span(0, 10).len();
        assert_eq!(ends(&[(second, &block[second..]), (0, &block)]), [10, 50]);
    }
}
