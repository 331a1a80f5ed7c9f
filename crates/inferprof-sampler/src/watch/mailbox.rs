//! What a stepping thread and the watchdog tell each other.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use inferprof::format::LaneId;
use inferprof_analysis::slow_steps::{Load, LoadFit, Tolerance};
use inferprof_profile::Nanos;
use inferprof_profile::clues::{Seen, Usage};
use rustix::time::{ClockId, clock_gettime};

/// A moment is a reading of the monotonic clock.
pub fn now() -> Duration {
    clock_gettime(ClockId::Monotonic)
        .try_into()
        .unwrap_or_default()
}

pub fn to_nanos(length: Duration) -> Nanos {
    Nanos(length.as_nanos() as i64)
}

pub fn to_duration(length: Nanos) -> Duration {
    Duration::from_nanos(length.0.max(0) as u64)
}

/// Holds a moment, or none, for two threads.
#[derive(Default)]
pub struct SharedMoment(AtomicU64);

impl SharedMoment {
    pub fn get(&self) -> Option<Duration> {
        Some(Duration::from_nanos(self.0.load(Ordering::Relaxed)))
            .filter(|moment| !moment.is_zero())
    }

    pub fn set(&self, moment: Option<Duration>) {
        self.0.store(
            moment.unwrap_or_default().as_nanos() as u64,
            Ordering::Relaxed,
        );
    }
}

pub struct Finished {
    pub lane: LaneId,
    /// This is the phase's position among those of its thread.
    pub phase: usize,
    pub load: Load,
    pub start: Duration,
    pub end: Duration,
    /// This is its end on the recorder's clock.
    pub end_ticks: u64,
    pub usage: Usage,
    pub is_late: bool,
    /// These are the clues that only the stepping thread can ask for.
    pub seen: Vec<Seen>,
}

impl Finished {
    pub fn length(&self) -> Nanos {
        to_nanos(self.end.saturating_sub(self.start))
    }
}

/// Says what the recent steps of a phase lead us to expect.
#[derive(Clone, Copy)]
pub struct Forecast {
    pub fit: LoadFit,
    pub tolerance: Tolerance,
    /// This is the expected time at a load that few recent steps exceed.
    pub at_high_load: Nanos,
}

impl Forecast {
    pub fn expected(&self, load: Load) -> Nanos {
        Nanos(self.fit.at(load) as i64)
    }
}

#[derive(Clone)]
pub struct Phase {
    pub name: String,
    pub forecast: Option<Forecast>,
    pub last_step: usize,
}

#[derive(Default)]
pub struct Letters {
    pub steps: Vec<Finished>,
    /// Each comes with the position of its phase.
    pub forecasts: Vec<(usize, Forecast)>,
}

pub struct Mailbox {
    /// These are the stepping thread's numbers in the kernel and in Python.
    pub kernel_thread: u64,
    #[cfg_attr(
        not(target_os = "linux"),
        expect(dead_code, reason = "only stacks need it")
    )]
    pub python_thread: u64,
    /// After this the current step is late. There is none while the thread is idle.
    pub deadline: SharedMoment,
    /// The stepping thread only ever tries this lock.
    pub letters: Mutex<Letters>,
}
