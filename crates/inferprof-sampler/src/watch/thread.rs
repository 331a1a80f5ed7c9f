//! Starts the watchdog's thread, wakes it, and ends it for the length of a fork.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::{self, Thread};
use std::time::Duration;

use inferprof::internal::unseen::with_signals_blocked;
use inferprof::internal::{Session, lock, switch, thread_id, wait_until_gone};

use super::interpreter::Interpreter;
use super::mailbox::{Mailbox, Phase, SharedMoment, now};
use super::watchdog::{LEAST_SLEEP, Watchdog};

const THREAD_NAME: &str = "inferprof-watch";
/// A fork, or the end of a recording, waits at most this long for the watchdog.
const STOP_TIMEOUT: Duration = Duration::from_millis(500);
const STOP_POLL: Duration = Duration::from_micros(50);

#[derive(Default)]
struct Shared {
    new_mailboxes: Mutex<Vec<Arc<Mailbox>>>,
    wakes_at: SharedMoment,
    must_stop: AtomicBool,
    /// This is the kernel's number of the thread from its last act on, and otherwise zero.
    ended_thread: AtomicU64,
    /// The watchdog lies here while it has no thread.
    resting: Mutex<Option<Watchdog>>,
}

/// Watches the steps of one session. In a forked child it may only be dropped.
pub struct Watch {
    pub epoch: u64,
    shared: Arc<Shared>,
    thread: Option<Thread>,
    is_needed: bool,
    /// These are the phases of the thread that last got a forecast.
    pub(super) learnt: Vec<Phase>,
}

impl Watch {
    /// Without an interpreter, no stacks are sampled.
    pub fn new(session: Arc<Session>, epoch: u64, interpreter: Option<Interpreter>) -> Self {
        let resting = Mutex::new(Some(Watchdog::new(session, interpreter)));
        Self {
            epoch,
            shared: Arc::new(Shared {
                resting,
                ..Shared::default()
            }),
            thread: None,
            is_needed: false,
            learnt: Vec::new(),
        }
    }

    pub(super) fn add(&mut self, mailbox: Arc<Mailbox>) {
        lock(&self.shared.new_mailboxes).push(mailbox);
        self.is_needed = true;
        self.attend_now();
    }

    /// Waking a thread is dear, so it is done only if the watchdog would sleep well past the deadline.
    pub(super) fn attend_by(&mut self, deadline: Duration) {
        if self.thread.is_none() || self.shared.wakes_at.get() > Some(deadline + LEAST_SLEEP) {
            self.attend_now();
        }
    }

    pub(super) fn attend_now(&mut self) {
        self.shared.wakes_at.set(None);
        if self.thread.is_some() && self.shared.ended_thread.load(Ordering::Acquire) != 0 {
            self.thread = None;
        }
        match &self.thread {
            Some(thread) => thread.unpark(),
            None if self.is_needed => self.start(),
            None => {}
        }
    }

    fn start(&mut self) {
        self.shared.must_stop.store(false, Ordering::Relaxed);
        self.shared.ended_thread.store(0, Ordering::Relaxed);
        let (shared, epoch) = (self.shared.clone(), self.epoch);
        let builder = thread::Builder::new().name(THREAD_NAME.into());
        let started = with_signals_blocked(|| builder.spawn(move || run(&shared, epoch)));
        // A handle must not outlive a fork, so the thread is detached at once.
        self.thread = started.ok().map(|handle| handle.thread().clone());
        self.is_needed = self.thread.is_some();
    }

    /// Has the watchdog record what it knows, and its thread end. The next step starts it again.
    pub fn stop(&mut self) {
        let Some(thread) = &self.thread else {
            return;
        };
        self.shared.must_stop.store(true, Ordering::Release);
        thread.unpark();
        let give_up_at = now() + STOP_TIMEOUT;
        while now() < give_up_at {
            if let ended @ 1.. = self.shared.ended_thread.load(Ordering::Acquire) {
                wait_until_gone(ended);
                self.thread = None;
                return;
            }
            thread::sleep(STOP_POLL);
        }
    }
}

fn run(shared: &Shared, epoch: u64) {
    silence_panics();
    let Some(mut watchdog) = lock(&shared.resting).take() else {
        return;
    };
    while switch::epoch() == epoch {
        // The last round must see every step that was handed over before the order to stop.
        let is_last_round = shared.must_stop.load(Ordering::Acquire);
        let mailboxes = std::mem::take(&mut *lock(&shared.new_mailboxes));
        watchdog.add(mailboxes);
        watchdog.judge_steps();
        if is_last_round {
            watchdog.let_go();
            *lock(&shared.resting) = Some(watchdog);
            break;
        }
        let next_round = watchdog.sample_late_steps();
        shared.wakes_at.set(Some(next_round));
        thread::park_timeout(next_round.saturating_sub(now()));
    }
    shared.ended_thread.store(thread_id(), Ordering::Release);
}

/// py-spy can panic on a stack that changes as it is read. That costs one sample, and is nothing for the program's
/// standard error. The hook is this library's own, and no other library's panics pass through it.
fn silence_panics() {
    static IS_DONE: AtomicBool = AtomicBool::new(false);
    if !IS_DONE.swap(true, Ordering::Relaxed) {
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            if thread::current().name() != Some(THREAD_NAME) {
                report(panic);
            }
        }));
    }
}
