//! The frames of a log: the payload's length and CRC-32, both little-endian `u32`, then the
//! payload. The payload is a kind byte and the fields of that [`Frame`] variant in their order.

use super::index::Chapter;
use super::loss::LOSS_COUNTERS;
use super::wire::{Malformed, Reader, push_text, push_varint, push_varints};

pub const FRAME_HEADER_BYTES: usize = 8;
/// No frame is longer, so a longer length means damage.
pub const MAX_FRAME_BYTES: usize = 1 << 20;
/// A longer key or value of a `Metadata` frame is cut.
const MAX_METADATA_BYTES: usize = 16 << 10;

const METADATA: u64 = 1;
const CLOCK: u64 = 2;
const PIECE: u64 = 3;
const LOSSES: u64 = 4;
const END: u64 = 5;
const CARRIED: u64 = 6;
const INDEX: u64 = 7;

#[derive(Clone, Debug, PartialEq)]
pub enum Frame<'a> {
    /// Kind 1 holds keys and values, to the end of the payload.
    Metadata(Vec<(&'a str, &'a str)>),
    /// Kind 2 holds one moment on both clocks. Times between two such moments are interpolated.
    Clock { ticks: u64, unix_ns: u64 },
    /// Kind 3 holds whole records from `offset` of the block numbered `sequence`. Pieces may
    /// overlap.
    Piece {
        sequence: u64,
        offset: u32,
        bytes: &'a [u8],
    },
    /// Kind 4 holds the totals so far, indexed by [`Loss`](super::Loss).
    Losses([u64; LOSS_COUNTERS]),
    /// Kind 5 says that nothing is missing before this point, and nothing follows.
    End,
    /// Kind 6 holds definitions from the earlier parts of a rotated log, for a reader that lacks
    /// those.
    Carried(&'a [u8]),
    /// Kind 7 describes the chapter that ends where this frame begins.
    Index(Box<Chapter>),
}

/// Returns the length of the payload that follows `header`, unless no frame could have it.
pub fn payload_len(header: &[u8; FRAME_HEADER_BYTES]) -> Option<usize> {
    let len = u32::from_le_bytes([header[0], header[1], header[2], header[3]]) as usize;
    (1..=MAX_FRAME_BYTES).contains(&len).then_some(len)
}

impl<'a> Frame<'a> {
    /// Appends the frame's header and payload to `out`.
    pub fn encode(&self, out: &mut Vec<u8>) {
        let start = out.len();
        out.extend_from_slice(&[0; FRAME_HEADER_BYTES]);
        self.encode_payload(out);
        let (header, payload) = out[start..].split_at_mut(FRAME_HEADER_BYTES);
        header[..4].copy_from_slice(&(payload.len() as u32).to_le_bytes());
        header[4..].copy_from_slice(&crc32fast::hash(payload).to_le_bytes());
    }

    fn encode_payload(&self, out: &mut Vec<u8>) {
        match self {
            Self::Metadata(pairs) => {
                push_varint(out, METADATA);
                for (key, value) in pairs {
                    push_text(out, key, MAX_METADATA_BYTES);
                    push_text(out, value, MAX_METADATA_BYTES);
                }
            }
            Self::Clock { ticks, unix_ns } => push_varints(out, &[CLOCK, *ticks, *unix_ns]),
            Self::Piece {
                sequence,
                offset,
                bytes,
            } => {
                push_varints(out, &[PIECE, *sequence, u64::from(*offset)]);
                out.extend_from_slice(bytes);
            }
            Self::Losses(counts) => {
                push_varint(out, LOSSES);
                push_varints(out, counts);
            }
            Self::End => push_varint(out, END),
            Self::Carried(bytes) => {
                push_varint(out, CARRIED);
                out.extend_from_slice(bytes);
            }
            Self::Index(chapter) => {
                push_varint(out, INDEX);
                chapter.encode(out);
            }
        }
    }

    /// Checks the payload against the header's checksum, and decodes it.
    pub fn decode(header: &[u8; FRAME_HEADER_BYTES], payload: &'a [u8]) -> Result<Self, Malformed> {
        if header[4..] != crc32fast::hash(payload).to_le_bytes() {
            return Err(Malformed);
        }
        let mut reader = Reader(payload);
        Ok(match reader.varint()? {
            METADATA => {
                let mut pairs = Vec::new();
                while !reader.0.is_empty() {
                    pairs.push((reader.text()?, reader.text()?));
                }
                Self::Metadata(pairs)
            }
            CLOCK => Self::Clock {
                ticks: reader.varint()?,
                unix_ns: reader.varint()?,
            },
            PIECE => Self::Piece {
                sequence: reader.varint()?,
                offset: reader.u32()?,
                bytes: reader.0,
            },
            LOSSES => {
                let mut counts = [0; LOSS_COUNTERS];
                for count in &mut counts {
                    *count = reader.varint()?;
                }
                Self::Losses(counts)
            }
            END => Self::End,
            CARRIED => Self::Carried(reader.0),
            INDEX => Self::Index(Box::new(Chapter::decode(&mut reader)?)),
            _ => return Err(Malformed),
        })
    }
}
