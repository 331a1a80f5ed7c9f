//! One process's part in a recording: what its threads share, and the handle on its writer.

use std::io;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rustc_hash::FxHashMap;

use crate::clock::Clock;
use crate::format::buffer_file::{FIRST_LOSS_WORD, SLOTS};
use crate::format::{LaneId, Loss, PathId};
use crate::gpu::{Collector, Pairs};
use crate::lock;
use crate::metadata::{Facts, describe_process};
use crate::settings::{Settings, flag};
use crate::sys::cells::Cells;
use crate::sys::process::with_signals_blocked;
use crate::sys::slots::{Block, Pool};
use crate::writer::{Destination, Request, Writer};

/// The longest that starting, flushing or stopping holds up the program, even on a hung file system.
const DEADLINE: Duration = Duration::from_secs(3);
/// How long stopping waits for a slow `git status`.
const GIT_DEADLINE: Duration = Duration::from_millis(500);
/// A busy program wakes the writer early, with most of the pool still free.
const BLOCKS_PER_FLUSH: usize = SLOTS / 16;

pub struct Session {
    pub(crate) clock: Clock,
    /// By parent and [`SectionName::key`](crate::internal::SectionName).
    pub(crate) paths: Mutex<FxHashMap<(PathId, u64), PathId>>,
    pub(crate) mirrors_nvtx: bool,
    pub(crate) pairs: Pairs,
    pub(crate) collector: Collector,
    last_lane: AtomicU64,
    /// None when sections are only mirrored.
    output: Option<Output>,
}

struct Output {
    pool: Arc<Pool>,
    writer: Sender<Request>,
    git_done: Mutex<Receiver<()>>,
    /// None when sections go only to a sink.
    log_path: Option<PathBuf>,
}

/// The thread takes none of the program's signals.
pub fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    with_signals_blocked(|| std::thread::Builder::new().name(name.into()).spawn(work)).map(drop)
}

impl Session {
    fn new(clock: Clock, output: Option<Output>) -> Arc<Self> {
        let (mirrors_nvtx, last_lane) = (mirrors_nvtx(), 0.into());
        Arc::new(Self {
            clock,
            paths: Mutex::default(),
            mirrors_nvtx,
            pairs: Pairs::default(),
            collector: Collector::default(),
            last_lane,
            output,
        })
    }

    pub(crate) fn without_files() -> Arc<Self> {
        let for_sink = crate::sink::is_installed().then(|| Self::start(None).ok()).flatten();
        for_sink.unwrap_or_else(|| Self::new(Clock::Monotonic, None))
    }

    pub(crate) fn has_output(&self) -> bool {
        self.output.is_some()
    }

    pub(crate) fn start(settings: Option<&Settings>) -> io::Result<Arc<Self>> {
        let clock = Clock::detect();
        let destination = settings.map(|settings| {
            let mut facts = describe_process(settings);
            facts.push(("clock", clock.name().into()));
            Destination {
                settings: settings.clone(),
                facts,
                rotation: crate::rotation::Rotation::from_environment(),
            }
        });
        let (writer, requests) = mpsc::channel();
        let (report_opened, opened) = mpsc::channel();
        spawn("inferprof", move || match Writer::open(destination, clock) {
            Ok(writer) => {
                let _ = report_opened.send(Ok((writer.pool().clone(), writer.log_path())));
                writer.run(&requests);
            }
            Err(error) => drop(report_opened.send(Err(error))),
        })?;
        let unanswered = |_| io::Error::other("the file system did not answer in time");
        let (pool, log_path) = opened.recv_timeout(DEADLINE).map_err(unanswered)??;
        let asked = settings
            .zip(log_path.clone())
            .map(|(settings, log)| describe_repository(settings.clone(), log, writer.clone()));
        let git_done = Mutex::new(asked.unwrap_or_else(|| mpsc::channel().1));
        Ok(Self::new(clock, Some(Output { pool, writer, git_done, log_path })))
    }

    pub fn clock(&self) -> Clock {
        self.clock
    }

    /// Makes this process's file of line counters. Without a log, the error is `NotConnected`.
    pub fn line_cells(&self) -> io::Result<Cells> {
        let log = self.output.as_ref().and_then(|output| output.log_path.as_ref());
        let log = log.ok_or(io::ErrorKind::NotConnected)?;
        Cells::create(log.with_extension(crate::format::line_cells::EXTENSION))
    }

    pub(crate) fn new_lane(&self) -> LaneId {
        LaneId(self.last_lane.fetch_add(1, Ordering::Relaxed) + 1)
    }

    pub(crate) fn lend_block(&self) -> Option<Block> {
        let Output { pool, writer, .. } = self.output.as_ref()?;
        let (block, waiting) = pool.lend()?;
        if waiting == BLOCKS_PER_FLUSH {
            let _ = writer.send(Request::Flush { _done: None });
        }
        Some(block)
    }

    #[cold]
    pub fn count(&self, loss: Loss) {
        if let Some(output) = &self.output {
            output.pool.header_word(FIRST_LOSS_WORD + loss as usize).fetch_add(1, Ordering::Relaxed);
        }
    }

    pub(crate) fn describe(&self, facts: Facts) {
        let _ = self.output.as_ref().map(|output| output.writer.send(Request::Describe(facts)));
    }

    pub(crate) fn flush(&self) {
        self.collector.catch_up(false);
        self.ask_writer(|done| Request::Flush { _done: Some(done) });
    }

    pub(crate) fn stop(&self) {
        self.collector.catch_up(true);
        let _ = self.output.as_ref().map(|output| lock(&output.git_done).recv_timeout(GIT_DEADLINE));
        self.ask_writer(|_done| Request::Stop { _done });
    }

    fn ask_writer(&self, request: impl FnOnce(Sender<()>) -> Request) {
        let Some(output) = &self.output else { return };
        let (done, wait) = mpsc::channel();
        let _ = output.writer.send(request(done));
        let _ = wait.recv_timeout(DEADLINE);
    }
}

/// Whether NVTX ranges are asked for, and a tool listens to them.
pub(crate) fn mirrors_nvtx() -> bool {
    flag(&["INFERPROF_NVTX"]) && crate::sys::nvtx::connect()
}

pub(crate) fn fold_within_deadline(settings: Settings) {
    let (done, wait) = mpsc::channel::<()>();
    let _ = spawn("inferprof", move || {
        let _done = done;
        crate::files::fold_dead_processes(&settings);
    });
    let _ = wait.recv_timeout(DEADLINE);
}

/// Asks git on a thread of its own. The receiver disconnects when that is over.
fn describe_repository(settings: Settings, log_path: PathBuf, writer: Sender<Request>) -> Receiver<()> {
    let (done, wait) = mpsc::channel();
    #[cfg(target_os = "linux")]
    if let Some(query) = crate::metadata::git::Query::prepare() {
        let _ = spawn("inferprof-git", move || {
            let _done = done;
            // The first file of a run speaks for all, so a pool of workers does not start a crowd of gits.
            let first = settings.files(crate::format::LOG_EXTENSION).all(|other| other >= log_path);
            if first && let Some(facts) = query.ask() {
                let _ = writer.send(Request::Describe(facts));
            }
        });
    }
    wait
}
