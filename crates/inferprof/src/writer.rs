//! The background thread that owns the files. It needs no lock that the program could hold for long.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use crate::clock::{Calendar, Clock};
use crate::files::{Files, fold_dead_processes};
use crate::format::buffer_file::{FIRST_LOSS_WORD, LOG_LENGTH_WORD};
use crate::format::frame::Frame;
use crate::format::{LOSS_COUNTERS, Loss, log_header};
use crate::log_file::LogFile;
use crate::metadata::Facts;
use crate::settings::Settings;
use crate::sys::slots::{Drain, Pool};
use crate::warn;

pub const FLUSH_INTERVAL: Duration = Duration::from_millis(100);
/// Two readings this far apart give the tick rate to about 0.02%, which has to do until the first flush.
const FIRST_CALIBRATION: Duration = Duration::from_micros(200);
/// Bounds the copy that a flush holds in memory.
const WRITE_BYTES: usize = 256 << 10;

/// `_done` is dropped when the work is done, which wakes whoever waits for that.
pub enum Request {
    Flush { _done: Option<Sender<()>> },
    Describe(Facts),
    Stop { _done: Sender<()> },
}

pub struct Writer {
    settings: Settings,
    files: Files,
    pool: Arc<Pool>,
    drain: Drain,
    calendar: Calendar,
    pending: Vec<u8>,
    log_length: u64,
    losses: [u64; LOSS_COUNTERS],
    next_clock_frame: Instant,
}

impl Writer {
    /// Makes the files and writes all that a reader needs to make sense of the blocks.
    pub fn open(settings: Settings, clock: Clock, facts: &Facts) -> io::Result<Self> {
        let calendar = Calendar::new(clock);
        let (began, (ticks, unix_ns)) = (Instant::now(), calendar.now());
        let (files, pool, drain) = Files::create(&settings)?;
        let mut writer = Self {
            settings,
            files,
            pool,
            drain,
            calendar,
            pending: log_header(),
            log_length: 0,
            losses: [0; LOSS_COUNTERS],
            next_clock_frame: began,
        };
        writer.describe(facts);
        Frame::Clock { ticks, unix_ns }.encode(&mut writer.pending);
        std::thread::sleep(FIRST_CALIBRATION.saturating_sub(began.elapsed()));
        writer.read_clock();
        match writer.flush() {
            Ok(()) => Ok(writer),
            Err(error) => {
                writer.files.close();
                Err(error)
            }
        }
    }

    pub fn pool(&self) -> &Arc<Pool> {
        &self.pool
    }

    pub fn log_path(&self) -> &std::path::Path {
        &self.files.log.path
    }

    pub fn run(mut self, requests: &Receiver<Request>) {
        // Workers that replace each other would otherwise pile up buffer files until the run ends.
        fold_dead_processes(&self.settings);
        let mut failed = false;
        loop {
            let request = requests.recv_timeout(FLUSH_INTERVAL);
            let stopping = matches!(request, Ok(Request::Stop { .. }) | Err(RecvTimeoutError::Disconnected));
            if failed {
                // Nothing more can be written, but the program's threads still need free blocks.
                self.drain.collect(|_, _, _| {});
                self.drain.free_finished();
            } else {
                if let Ok(Request::Describe(facts)) = &request {
                    self.describe(facts);
                }
                if let Err(error) = if stopping { self.finish() } else { self.flush() } {
                    let path = self.files.log.path.display();
                    warn(format_args!(
                        "cannot write {path}: {error}; the rest of this process is not recorded"
                    ));
                    failed = true;
                }
            }
            if stopping {
                self.files.close();
                return fold_dead_processes(&self.settings);
            }
        }
    }

    fn describe(&mut self, facts: &Facts) {
        Frame::Metadata(facts.iter().map(|(key, value)| (*key, value.as_str())).collect())
            .encode(&mut self.pending);
    }

    fn read_clock(&mut self) {
        let (ticks, unix_ns) = self.calendar.now();
        Frame::Clock { ticks, unix_ns }.encode(&mut self.pending);
        self.next_clock_frame = Instant::now() + FLUSH_INTERVAL;
    }

    fn flush(&mut self) -> io::Result<()> {
        let mut written = Ok(());
        let (mut any, pending, log, length) =
            (false, &mut self.pending, &mut self.files.log, &mut self.log_length);
        self.drain.collect(|sequence, offset, bytes| {
            any = true;
            Frame::Piece { sequence, offset: offset as u32, bytes }.encode(pending);
            if pending.len() >= WRITE_BYTES && written.is_ok() {
                written = write_out(log, pending, length);
            }
        });
        written?;
        // An idle process writes nothing.
        if any && Instant::now() >= self.next_clock_frame {
            self.read_clock();
        }
        self.note_losses();
        if !self.pending.is_empty() {
            write_out(&mut self.files.log, &mut self.pending, &mut self.log_length)?;
            self.pool.header_word(LOG_LENGTH_WORD).store(self.log_length, Ordering::Release);
        }
        self.drain.free_finished();
        Ok(())
    }

    fn note_losses(&mut self) {
        let now = std::array::from_fn(|i| self.pool.header_word(FIRST_LOSS_WORD + i).load(Ordering::Relaxed));
        if now != self.losses {
            for loss in Loss::ALL {
                if self.losses[loss as usize] == 0 && now[loss as usize] > 0 {
                    warn(format_args!("dropping {}", loss.describe()));
                }
            }
            self.losses = now;
            Frame::Losses(now).encode(&mut self.pending);
        }
    }

    fn finish(&mut self) -> io::Result<()> {
        self.flush()?;
        self.read_clock();
        Frame::End.encode(&mut self.pending);
        write_out(&mut self.files.log, &mut self.pending, &mut self.log_length)
    }
}

fn write_out(log: &mut LogFile, pending: &mut Vec<u8>, log_length: &mut u64) -> io::Result<()> {
    log.append(pending)?;
    *log_length += pending.len() as u64;
    pending.clear();
    Ok(())
}
