//! Whether this process records, and into which session.
//!
//! Every change takes a new *epoch*. Threads compare the epoch with the one that they know, so the hot path
//! is one load, and whatever they hold of an earlier session (or of the parent of a fork) is never written to.

use std::cell::RefCell;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use crate::session::Session;
use crate::settings::Settings;
use crate::sys::process::{on_exit, on_fork};
use crate::{lock, warn};

pub const OFF: u64 = 0;

/// Not `OFF` at first, so that the first event looks at the environment.
static EPOCH: AtomicU64 = AtomicU64::new(1);
static SWITCH: Mutex<Switch> = Mutex::new(Switch {
    looked_at_environment: false,
    settings: None,
    session: None,
    holders: 0,
    last_epoch: 1,
    failed: false,
    mirrors_nvtx: false,
});

struct Switch {
    looked_at_environment: bool,
    /// With no session yet, the first event starts one: a process that records nothing leaves no file.
    settings: Option<Settings>,
    session: Option<Arc<Session>>,
    /// The recording ends when the last lets go. The environment is a holder that never does.
    holders: usize,
    last_epoch: u64,
    failed: bool,
    /// Sections then matter even with no recording.
    mirrors_nvtx: bool,
}

#[inline(always)]
pub fn epoch() -> u64 {
    EPOCH.load(Ordering::Relaxed)
}

fn switch() -> MutexGuard<'static, Switch> {
    let mut switch = lock(&SWITCH);
    if !std::mem::replace(&mut switch.looked_at_environment, true) {
        on_fork(before_fork, after_fork_in_parent, after_fork_in_child);
        on_exit(at_exit);
        switch.mirrors_nvtx = crate::session::mirrors_nvtx();
        switch.inherit(Settings::from_environment());
    }
    switch
}

impl Switch {
    fn next_epoch(&mut self) {
        self.last_epoch += 1;
        let on = (self.settings.is_some() && !self.failed) || self.mirrors_nvtx;
        EPOCH.store(if on { self.last_epoch } else { OFF }, Ordering::Relaxed);
    }

    fn set(&mut self, settings: Option<Settings>) -> Option<Arc<Session>> {
        (self.settings, self.failed) = (settings, false);
        self.next_epoch();
        self.session.take()
    }

    fn inherit(&mut self, settings: Option<Settings>) -> Option<Arc<Session>> {
        self.holders = settings.is_some().into();
        self.set(settings)
    }

    fn start_session(&mut self) {
        let Some(settings) = self.settings.as_ref().filter(|_| self.session.is_none() && !self.failed) else {
            return;
        };
        match Session::start(settings) {
            Ok(session) => self.session = Some(session),
            Err(error) => {
                let folder = settings.folder.display();
                warn(format_args!("cannot record to {folder}: {error}; the program runs unprofiled"));
                self.failed = true;
                self.next_epoch();
            }
        }
    }
}

/// The session to record into and its epoch, started if this is the first event.
pub fn session() -> Option<(Arc<Session>, u64)> {
    let mut switch = switch();
    switch.start_session();
    if switch.mirrors_nvtx {
        switch.session.get_or_insert_with(Session::without_files);
    }
    Some((switch.session.clone()?, switch.last_epoch))
}

/// What a child process needs in order to join, unless there is nothing that it could join.
pub fn settings() -> Option<Settings> {
    let switch = switch();
    switch.settings.clone().filter(|_| !switch.failed)
}

/// Joins the active recording, or starts the one that `new` describes.
pub fn hold(new: impl FnOnce() -> Settings) -> Settings {
    let mut switch = switch();
    let settings = switch.settings.clone().unwrap_or_else(new);
    let starts_here = switch.settings.is_none();
    if starts_here {
        switch.set(Some(settings.clone()));
    }
    switch.holders += 1;
    switch.start_session();
    if let Some(session) = switch.session.as_ref().filter(|_| starts_here) {
        session.describe(vec![(crate::format::OWNER_KEY, "true".into())]);
    }
    settings
}

/// Undoes one `hold`. All that was recorded so far is in the log afterwards.
pub fn release() {
    let mut switch = switch();
    switch.holders = switch.holders.saturating_sub(1);
    if switch.holders == 0 {
        stop(switch, None);
    } else {
        drop(switch);
        flush();
    }
}

/// Whether the next `release` ends the recording.
pub fn is_last_holder() -> bool {
    switch().holders == 1
}

pub fn flush() {
    let session = switch().session.clone();
    if let Some(session) = session {
        session.flush();
    }
}

/// Takes the parent's word over the environment, which in a fork server's child may be out of date.
pub fn adopt(settings: Option<Settings>) {
    let switch = switch();
    if switch.settings != settings {
        stop(switch, settings);
    }
}

fn stop(mut switch: MutexGuard<Switch>, next: Option<Settings>) {
    let session = switch.inherit(next);
    drop(switch);
    if let Some(session) = session {
        session.stop();
    }
}

pub(crate) extern "C" fn stop_collector() {
    let session = lock(&SWITCH).session.clone();
    if let Some(session) = session {
        session.collector.catch_up(true);
    }
}

extern "C" fn at_exit() {
    let switch = lock(&SWITCH);
    // A parent that only started workers has no writer to clear up after them.
    let idle_in = switch.settings.clone().filter(|_| switch.session.is_none());
    stop(switch, None);
    if let Some(settings) = idle_in {
        crate::session::fold_within_deadline(settings);
    }
}

thread_local! {
    /// Held across a fork, so that the child never inherits the lock from a thread that it does not have.
    static HELD_FOR_FORK: RefCell<Option<MutexGuard<'static, Switch>>> = const { RefCell::new(None) };
}

extern "C" fn before_fork() {
    let _ = HELD_FOR_FORK.try_with(|held| held.replace(Some(lock(&SWITCH))));
}

extern "C" fn after_fork_in_parent() {
    let _ = HELD_FOR_FORK.try_with(RefCell::take);
}

extern "C" fn after_fork_in_child() {
    let held = HELD_FOR_FORK.try_with(RefCell::take).ok().flatten();
    let mut switch = held.unwrap_or_else(|| lock(&SWITCH));
    // The session is the parent's, and its locks may be held by threads that do not exist here.
    std::mem::forget(switch.session.take());
    crate::gpu::driver::after_fork_in_child();
    switch.next_epoch();
}
