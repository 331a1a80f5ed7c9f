//! The unread part of a file, as text. Another thread inflates what comes next meanwhile.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

use super::scout::{Findings, Item};

const CHUNK_BYTES: u64 = 128 << 10;
const CHUNKS_AHEAD: usize = 8;
/// With this many chunks waiting for the parser, the other thread has time to scout the next.
const CHUNKS_AHEAD_TO_SCOUT: usize = 2;

/// What the reading thread met.
#[derive(Default)]
pub struct Reading {
    /// Byte sequences that were not UTF-8, each replaced with U+FFFD.
    pub invalid: usize,
    pub error: Option<io::Error>,
}

pub struct Window<'a> {
    chunks: Receiver<(String, Findings)>,
    waiting_chunks: &'a AtomicUsize,
    text: String,
    position: usize,
    /// This many bytes came before `text`.
    dropped: u64,
    findings: VecDeque<Findings>,
}

pub fn with_window<T>(
    source: impl Read + Send,
    work: impl FnOnce(&mut Window) -> T,
) -> (T, Reading) {
    let (sender, chunks) = sync_channel(CHUNKS_AHEAD);
    let waiting_chunks = &AtomicUsize::new(0);
    std::thread::scope(|scope| {
        let reader = scope.spawn(move || send_chunks(source, &sender, waiting_chunks));
        let result = work(&mut Window {
            chunks,
            text: String::new(),
            position: 0,
            waiting_chunks,
            dropped: 0,
            findings: VecDeque::new(),
        });
        (result, reader.join().unwrap_or_default())
    })
}

fn send_chunks(
    mut source: impl Read,
    sender: &SyncSender<(String, Findings)>,
    waiting_chunks: &AtomicUsize,
) -> Reading {
    let mut reading = Reading::default();
    let mut carried = Vec::new();
    let mut position = 0;
    loop {
        let mut bytes = Vec::with_capacity(carried.len() + CHUNK_BYTES as usize);
        bytes.append(&mut carried);
        let read = source.by_ref().take(CHUNK_BYTES).read_to_end(&mut bytes);
        let is_last = !matches!(read, Ok(count) if count as u64 == CHUNK_BYTES);
        reading.error = read.err();
        if !is_last {
            carried = split_off_last_character(&mut bytes);
        }
        let text = decode(bytes, &mut reading.invalid);
        let has_time = waiting_chunks.load(Ordering::Relaxed) >= CHUNKS_AHEAD_TO_SCOUT;
        let findings = if has_time {
            Findings::of(&text, position)
        } else {
            Findings::default()
        };
        position += text.len() as u64;
        waiting_chunks.fetch_add(1, Ordering::Relaxed);
        if sender.send((text, findings)).is_err() || is_last {
            return reading;
        }
    }
}

/// Takes a character of several bytes off the end of a chunk, since it may go on in the next.
fn split_off_last_character(bytes: &mut Vec<u8>) -> Vec<u8> {
    let starts_character = |&index: &usize| bytes[index] >= 0xc0;
    let last_three = bytes.len().saturating_sub(3)..bytes.len();
    let start = last_three.rev().find(starts_character);
    bytes.split_off(start.unwrap_or(bytes.len()))
}

fn decode(bytes: Vec<u8>, invalid_sequences: &mut usize) -> String {
    String::from_utf8(bytes).unwrap_or_else(|error| {
        let chunks = error.as_bytes().utf8_chunks();
        *invalid_sequences += chunks.filter(|chunk| !chunk.invalid().is_empty()).count();
        String::from_utf8_lossy(error.as_bytes()).into_owned()
    })
}

impl Window<'_> {
    /// Returns `rest` as an item, with what the scout has found of it.
    #[inline]
    pub fn item(&mut self) -> Item<'_> {
        let position = self.dropped + self.position as u64;
        while self
            .findings
            .front_mut()
            .is_some_and(|findings| !findings.advance_to(position))
        {
            self.findings.pop_front();
        }
        match self.findings.front() {
            Some(findings) => findings.item(self.rest(), position),
            None => Item::new(self.rest()),
        }
    }

    /// Returns all that has been read in and not consumed.
    #[inline]
    pub fn rest(&self) -> &str {
        &self.text[self.position..]
    }

    /// `bytes` must end at a character's boundary.
    #[inline]
    pub fn consume(&mut self, bytes: usize) {
        self.position += bytes;
    }

    /// Reads on until `rest` has `bytes`. Returns false if the file ends first.
    pub fn ensure(&mut self, bytes: usize) -> bool {
        if self.rest().len() < bytes {
            self.dropped += self.position as u64;
            self.findings
                .retain_mut(|findings| findings.advance_to(self.dropped));
            self.text.drain(..std::mem::take(&mut self.position));
        }
        while self.rest().len() < bytes {
            let Ok((chunk, findings)) = self.chunks.recv() else {
                return false;
            };
            self.waiting_chunks.fetch_sub(1, Ordering::Relaxed);
            self.text.push_str(&chunk);
            self.findings.push_back(findings);
        }
        true
    }

    /// Doubles `rest`, so that parsing it again and again takes linear time. Returns false if nothing
    /// was left.
    pub fn grow(&mut self) -> bool {
        let before = self.rest().len();
        self.ensure(2 * before + 1);
        self.rest().len() > before
    }

    /// Skips white space and any of `also`, and returns the next byte without consuming it.
    #[inline]
    pub fn peek_past(&mut self, also: &[u8]) -> Option<u8> {
        loop {
            let rest = self.rest().as_bytes();
            match rest
                .iter()
                .position(|byte| !byte.is_ascii_whitespace() && !also.contains(byte))
            {
                Some(skipped) => {
                    let next = rest[skipped];
                    self.consume(skipped);
                    return Some(next);
                }
                None => self.consume(rest.len()),
            }
            if !self.grow() {
                return None;
            }
        }
    }
}
