//! The buffer file: a process's blocks, as its threads see them in memory.
//!
//! It is a row of slots of [`SLOT_BYTES`], read as little-endian 64-bit words. Slot 0 holds
//! [`BUFFER_MAGIC`], the length of the log after the last complete flush, and the loss counters.
//! Every other slot holds a block: its sequence number (0 when free), how many bytes are committed,
//! then those bytes. The file may begin with fewer than [`SLOTS`], and grow.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::atomic::{Ordering, fence};

use super::frame::Frame;
use super::loss::LOSS_COUNTERS;

pub const BUFFER_MAGIC: &[u8; 8] = b"\x89INFBUF1";
pub const SLOT_BYTES: usize = 8 << 10;
pub const SLOTS: usize = 1024;

pub const MAGIC_WORD: usize = 0;
pub const LOG_LENGTH_WORD: usize = 1;
pub const FIRST_LOSS_WORD: usize = 2;

pub const SEQUENCE_WORD: usize = 0;
pub const COMMITTED_WORD: usize = 1;
pub const BLOCK_HEADER_BYTES: usize = 16;
pub const BLOCK_BYTES: usize = SLOT_BYTES - BLOCK_HEADER_BYTES;

fn check_magic(file: &File) -> io::Result<()> {
    let mut magic = [0; 8];
    file.read_exact_at(&mut magic, 0)?;
    if magic != *BUFFER_MAGIC {
        return Err(io::Error::new(
            io::ErrorKind::InvalidData,
            "not a buffer file",
        ));
    }
    Ok(())
}

/// A snapshot is what a buffer file held at one moment.
pub struct Snapshot {
    pub log_length: u64,
    losses: [u64; LOSS_COUNTERS],
    blocks: Vec<SavedBlock>,
}

impl Snapshot {
    /// Reads a buffer file. That is safe while the owner still runs, provided that the log is read
    /// afterwards: a block is reused only once it is in the log.
    pub fn read(file: &File) -> io::Result<Self> {
        check_magic(file)?;
        let mut losses = [0; LOSS_COUNTERS];
        for (index, count) in losses.iter_mut().enumerate() {
            *count = read_word(file, 0, FIRST_LOSS_WORD + index)?;
        }
        let mut blocks = Vec::new();
        let slots_in_file = file.metadata()?.len() as usize / SLOT_BYTES;
        for slot in 1..slots_in_file.min(SLOTS) {
            if let Some(block) = read_block(file, slot)? {
                blocks.push(block);
            }
        }
        blocks.sort_unstable_by_key(|block| block.sequence);
        Ok(Self {
            log_length: read_word(file, 0, LOG_LENGTH_WORD)?,
            losses,
            blocks,
        })
    }

    /// Returns the frames that complete the log.
    pub fn frames(&self) -> impl Iterator<Item = Frame<'_>> {
        let pieces = self.blocks.iter().map(|block| Frame::Piece {
            sequence: block.sequence,
            offset: 0,
            bytes: &block.bytes,
        });
        pieces.chain([Frame::Losses(self.losses), Frame::End])
    }
}

struct SavedBlock {
    sequence: u64,
    bytes: Vec<u8>,
}

/// Returns None if the slot is free, or if its owner freed it while it was being read.
fn read_block(file: &File, slot: usize) -> io::Result<Option<SavedBlock>> {
    let sequence = read_word(file, slot, SEQUENCE_WORD)?;
    if sequence == 0 {
        return Ok(None);
    }
    let committed = read_word(file, slot, COMMITTED_WORD)?.min(BLOCK_BYTES as u64);
    let mut bytes = vec![0; committed as usize];
    read_in_order(file, &mut bytes, slot * SLOT_BYTES + BLOCK_HEADER_BYTES)?;
    let is_same_block = read_word(file, slot, SEQUENCE_WORD)? == sequence;
    Ok(is_same_block.then_some(SavedBlock { sequence, bytes }))
}

fn read_word(file: &File, slot: usize, index: usize) -> io::Result<u64> {
    let mut bytes = [0; 8];
    read_in_order(file, &mut bytes, slot * SLOT_BYTES + index * 8)?;
    Ok(u64::from_le_bytes(bytes))
}

/// The kernel copies from the very memory that the owner writes to. A system call is no barrier, so without the fence
/// an Arm processor could read a block's bytes before the word that says how many there are.
fn read_in_order(file: &File, bytes: &mut [u8], offset: usize) -> io::Result<()> {
    file.read_exact_at(bytes, offset as u64)?;
    fence(Ordering::Acquire);
    Ok(())
}
