//! The work of the writer thread. It needs no lock that the program could hold for long.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;

use super::losses::Losses;
use super::orders::OrderWatch;
use super::request::{Destination, Request};
use super::sink::Feeder;
use crate::format::buffer_file::LOG_LENGTH_WORD;
use crate::format::frame::Frame;
use crate::format::record::BlockDecoder;
use crate::storage::{Files, Log};
use crate::sys::clock::{Calendar, Clock, Moment};
use crate::sys::slots::{Drain, Pool};
use crate::sys::warning::warn;

pub const FLUSH_INTERVAL: Duration = Duration::from_millis(100);
/// Two readings this far apart give the tick rate to about 0.02%, which has to do until the first
/// flush.
const FIRST_CALIBRATION: Duration = Duration::from_micros(200);
/// This bounds the copy that a flush holds in memory.
const WRITE_BYTES: usize = 64 << 10;

/// Says why the writer's loop has ended.
#[derive(PartialEq)]
pub enum Ending {
    Parked,
    Stopped,
}

pub struct Flusher {
    /// It is None when sections go only to a sink, and after a failure.
    log: Option<Log>,
    feeder: Option<Feeder>,
    /// There is one decoder for each block that is being filled, by its sequence number.
    decoders: FxHashMap<u64, BlockDecoder>,
    drain: Drain,
    calendar: Calendar,
    first_reading: Moment,
    losses: Losses,
    next_clock_frame: Instant,
    /// It is None once it has been called.
    on_pause_file: Option<fn()>,
    orders: OrderWatch,
}

impl Flusher {
    /// Makes the files and writes all that a reader needs to make sense of the blocks. With no
    /// destination, sections go only to the sink.
    pub fn open(destination: Option<Destination>, clock: Clock) -> io::Result<Self> {
        let calendar = Calendar::new(clock);
        let began = Instant::now();
        let first_reading = calendar.now();
        let on_pause_file = destination.as_ref().map(|found| found.on_pause_file);
        let mut log = None;
        let drain = match destination {
            Some(destination) => {
                let files = Files::create(&destination.settings)?;
                let drain = files.create_buffers(destination.first_slots)?;
                let log = log.insert(Log::new(destination.settings, files, destination.cap));
                log.describe(&destination.facts);
                log.add_to_every_part(&clock_frame(first_reading));
                drain
            }
            None => Drain::in_memory()?,
        };
        let mut flusher = Self {
            log,
            feeder: Feeder::new(),
            decoders: FxHashMap::default(),
            drain,
            calendar,
            first_reading,
            losses: Losses::default(),
            next_clock_frame: began,
            on_pause_file,
            orders: OrderWatch::default(),
        };
        std::thread::sleep(FIRST_CALIBRATION.saturating_sub(began.elapsed()));
        flusher.read_clock();
        if let Err(error) = flusher.flush() {
            flusher.close_log();
            return Err(error);
        }
        Ok(flusher)
    }

    pub fn pool(&self) -> &Arc<Pool> {
        self.drain.pool()
    }

    pub fn log_path(&self) -> Option<PathBuf> {
        self.log.as_ref().map(|log| log.path().to_owned())
    }

    pub fn is_on_network(&self) -> bool {
        self.log.as_ref().is_some_and(Log::is_on_network)
    }

    /// Flushes at every interval and for every request, until it is asked to park or to stop.
    pub fn run(&mut self, requests: &Receiver<Request>) -> Ending {
        loop {
            self.look_for_pause_file();
            if let Some(log) = &self.log {
                self.orders.look_beside(log.path());
            }
            // The request lives to the end of the round, because dropping it wakes whoever waits.
            let request = requests.recv_timeout(FLUSH_INTERVAL);
            let is_stopping = matches!(
                request,
                Ok(Request::Stop { .. }) | Err(RecvTimeoutError::Disconnected)
            );
            if let Some(log) = &mut self.log {
                match &request {
                    Ok(Request::Describe(facts)) => log.describe(facts),
                    Ok(Request::KeepLineCounters(counters)) => {
                        log.keep_line_counters(counters.clone())
                    }
                    _ => {}
                }
            }
            let written = if is_stopping {
                self.finish()
            } else {
                self.flush()
            };
            if let Err(error) = written {
                self.give_up_log(&error);
            }
            if let Some(feeder) = &mut self.feeder {
                feeder.sink.publish();
            }
            if is_stopping {
                self.close_log();
                return Ending::Stopped;
            }
            if matches!(request, Ok(Request::Park)) {
                return Ending::Parked;
            }
        }
    }

    fn look_for_pause_file(&mut self) {
        if let Some(on_pause_file) = self.on_pause_file
            && self.log.as_ref().is_some_and(Log::is_told_to_pause)
        {
            self.on_pause_file = None;
            on_pause_file();
        }
    }

    /// Ends the log after a failed write. The loop goes on, since the program's threads still need
    /// free blocks, and a sink its sections.
    fn give_up_log(&mut self, error: &io::Error) {
        let path = self.log_path().unwrap_or_default();
        warn(format_args!(
            "cannot write {}: {error}; the rest of this process is not recorded",
            path.display()
        ));
        // The buffer file goes now, or a later kill would have it folded in and the gap passed
        // over.
        self.close_log();
    }

    fn close_log(&mut self) {
        if let Some(log) = self.log.take() {
            log.close();
        }
    }

    fn read_clock(&mut self) {
        if let Some(log) = &mut self.log {
            log.add(&clock_frame(self.calendar.now()));
        }
        self.next_clock_frame = Instant::now() + FLUSH_INTERVAL;
    }

    fn flush(&mut self) -> io::Result<()> {
        if let Some(feeder) = &mut self.feeder {
            feeder.ns_per_tick = self.calendar.now().ns_per_tick_since(self.first_reading);
        }
        let mut has_news = self.collect()?;
        while self.log.as_ref().is_some_and(Log::is_full) {
            self.rotate()?;
            has_news |= self.collect()?;
        }
        // An idle process writes nothing.
        if has_news && Instant::now() >= self.next_clock_frame {
            self.read_clock();
        }
        let has_new_losses = self.losses.update(self.drain.pool());
        if let Some(log) = &mut self.log {
            if has_new_losses {
                log.add(&self.losses.frame());
            }
            log.save_line_counters();
        }
        self.commit()
    }

    /// Passes on what is new in the blocks, and returns whether there was anything. It stops early
    /// if the log is full.
    fn collect(&mut self) -> io::Result<bool> {
        let mut has_news = false;
        let mut written = Ok(());
        self.drain.collect(|sequence, offset, bytes| {
            has_news = true;
            let decoder = self.decoders.entry(sequence).or_default();
            let _ = decoder.feed(
                offset,
                bytes,
                #[inline(always)]
                |lane, record| {
                    if let Some(feeder) = &mut self.feeder {
                        feeder.add(lane, record);
                    }
                    if let Some(log) = &mut self.log {
                        log.note(lane, record);
                    }
                },
            );
            let Some(log) = self.log.as_mut().filter(|_| written.is_ok()) else {
                return true;
            };
            log.add(&Frame::Piece {
                sequence,
                offset: offset as u32,
                bytes,
            });
            log.end_full_chapter(
                self.decoders
                    .iter()
                    .map(|(&sequence, &state)| (sequence, state)),
            );
            if log.pending_bytes() >= WRITE_BYTES {
                written = log.write_out();
            }
            !log.is_full()
        });
        written?;
        Ok(has_news)
    }

    /// Writes what is pending, and only then frees the blocks that it came from.
    fn commit(&mut self) -> io::Result<()> {
        if let Some(log) = &mut self.log
            && log.pending_bytes() > 0
        {
            log.write_out()?;
            store_log_length(self.drain.pool(), log.written_bytes());
        }
        self.drain.free_finished(|sequence| {
            self.decoders.remove(&sequence);
        });
        Ok(())
    }

    fn rotate(&mut self) -> io::Result<()> {
        self.commit()?;
        let Some(log) = &mut self.log else {
            return Ok(());
        };
        // Until the new log is whole, nobody may cut it to the old one's length.
        store_log_length(self.drain.pool(), 0);
        log.rotate()?;
        // A block is decoded from its start, so the blocks that are still being filled begin again.
        self.drain
            .revisit(|sequence, bytes| log.repeat_block(sequence, bytes));
        log.add(&self.losses.frame());
        log.keep_room_after_opening();
        self.read_clock();
        self.commit()
    }

    fn finish(&mut self) -> io::Result<()> {
        self.flush()?;
        self.read_clock();
        let Some(log) = &mut self.log else {
            return Ok(());
        };
        log.add(&Frame::End);
        log.write_out()
    }
}

fn clock_frame(moment: Moment) -> Frame<'static> {
    Frame::Clock {
        ticks: moment.ticks,
        unix_ns: moment.unix_ns,
    }
}

/// Tells whoever folds the buffer file after a kill where the last complete flush ended.
fn store_log_length(pool: &Pool, length: u64) {
    pool.header_word(LOG_LENGTH_WORD)
        .store(length, Ordering::Release);
}
