//! Whether this process records, and into which session.
//!
//! Every change takes a new *epoch*. Threads compare the epoch with the one that they know, so the
//! hot path is one load, and whatever they hold of an earlier session (or of the parent of a fork)
//! is never written to. Their open sections stay, if the new session has the same
//! [`Nesting`](super::Nesting).

mod hooks;
mod state;

use std::path::Path;
use std::sync::{Arc, MutexGuard};

pub use state::{OFF, epoch, is_on};
use state::{SWITCH, Switch, end_recording, unlock_and_stop};

use super::shared::{Callbacks, Session, mirrors_nvtx};
use crate::environment::settings::Settings;
use crate::format::buffer_file::{SLOT_BYTES, SLOTS};
use crate::format::{OWNER_KEY, PAUSE_FILE};
use crate::storage::attach_to_log;
use crate::sys::lock::lock;
use crate::sys::threads::spawn;
use crate::writer::{FLUSH_INTERVAL, Sink, sink};

/// A process that joins a run may be one of thousands that each record a few sections and die,
/// leaving their buffer files for another to clear up. So its file starts at 128 KiB.
const FEW_SLOTS: usize = 16;
// A pool maps memory from the end of its file on, so that must be the end of a page. Arm's pages have up to 64 KiB.
const _: () = assert!((FEW_SLOTS * SLOT_BYTES).is_multiple_of(64 << 10));

const CALLBACKS: Callbacks = Callbacks {
    on_pause_file: pause_in_background,
    stop_gpu_timer: hooks::stop_gpu_timer,
};

/// Locks the switch. The first call reads the environment.
fn switch() -> MutexGuard<'static, Switch> {
    let mut switch = lock(&SWITCH);
    if !switch.looked_at_environment {
        switch.looked_at_environment = true;
        hooks::install();
        switch.mirrors_nvtx = mirrors_nvtx();
        switch.inherit(Settings::from_environment());
    }
    switch
}

/// Returns the session to record into and its epoch. The first event starts the session.
pub fn session() -> Option<(Arc<Session>, u64)> {
    let mut switch = switch();
    switch.start_session(FEW_SLOTS, CALLBACKS);
    switch.start_session_without_files(CALLBACKS);
    Some((switch.session.clone()?, switch.last_epoch))
}

/// Returns whether the sections that were open in `session` are open still.
pub fn still_nests(session: &Session) -> bool {
    switch()
        .nesting
        .as_ref()
        .is_some_and(|nesting| Arc::ptr_eq(nesting, session.nesting()))
}

/// Has `file`, which lies beside this process's log, count towards the size cap and be deleted with
/// the log.
pub fn attach_file(file: &Path) {
    let session = switch().session.clone();
    if let Some(log) = session.as_ref().and_then(|session| session.log_path())
        && let Some(settings) = settings()
    {
        // A file that cannot be attached is only kept for too long.
        let _ = attach_to_log(&settings, log, file);
    }
}

/// Has every finished section go to a sink from `make`. This turns the recorder on, with or without
/// files.
pub fn install_sink(make: fn() -> Box<dyn Sink>) {
    if sink::install(make) {
        switch().next_epoch();
    }
}

/// Returns what a child process needs in order to join, unless there is nothing that it could join.
pub fn settings() -> Option<Settings> {
    let switch = switch();
    if switch.failed {
        None
    } else {
        switch.settings.clone()
    }
}

/// Returns whether this process should record, but could not make its files.
pub fn has_failed() -> bool {
    switch().failed
}

/// Joins the active recording, or starts the one that `new` describes.
pub fn hold(new: impl FnOnce() -> Settings) -> Settings {
    let mut switch = switch();
    if let Some(settings) = switch.settings.clone() {
        switch.holders += 1;
        switch.start_session(FEW_SLOTS, CALLBACKS);
        return settings;
    }
    let settings = new();
    let session_without_files = switch.change_to(Some(settings.clone()));
    switch.holders += 1;
    switch.start_session(SLOTS, CALLBACKS);
    if let Some(session) = &switch.session {
        session.describe(vec![(OWNER_KEY, "true".into())]);
    }
    unlock_and_stop(switch, session_without_files);
    settings
}

/// Undoes one `hold`. All that was recorded so far is in the log afterwards.
pub fn release() {
    let mut switch = switch();
    switch.holders = switch.holders.saturating_sub(1);
    if switch.holders == 0 {
        end_recording(switch, None);
    } else {
        drop(switch);
        flush();
    }
}

/// Returns whether the next `release` ends the recording.
pub fn is_last_holder() -> bool {
    switch().holders == 1
}

/// Waits until all that was recorded so far is in the log.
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
        end_recording(switch, settings);
    }
}

/// Ends the log until the pause file is gone. The next event then starts a new one in the same run.
fn pause_in_background() {
    let _ = spawn("inferprof-pause", || {
        let Some(own) = settings() else { return };
        set_paused(&own, true);
        while own.folder.join(PAUSE_FILE).exists() && settings().as_ref() == Some(&own) {
            std::thread::sleep(FLUSH_INTERVAL);
        }
        set_paused(&own, false);
    });
}

/// Pauses or resumes the recording with these settings, unless another has taken its place.
fn set_paused(settings: &Settings, paused: bool) {
    let mut switch = switch();
    if switch.settings.as_ref() != Some(settings) || switch.paused == paused {
        return;
    }
    switch.paused = paused;
    switch.next_epoch();
    let session = switch.session.take();
    unlock_and_stop(switch, session);
}
