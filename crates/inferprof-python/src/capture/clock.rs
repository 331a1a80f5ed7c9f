//! The monotonic clock, at the price of the time-stamp counter.
//!
//! A recording stores ticks, and its reader converts them. A capture cannot: one event may be in
//! several captures and be asked for at any moment, and it must have the same time everywhere. So
//! the monotonic clock is read every so often, and times in between are extrapolated from the ticks.

use std::sync::LazyLock;

use inferprof::internal::Clock;
use pyo3::Python;

use crate::raw::gil_cell::GilCell;

/// Times are extrapolated for this many ticks, or about a third of a millisecond. The rate is
/// measured over at least as many, so the error stays near that of one reading.
const EXTRAPOLATED_TICKS: u64 = 1 << 20;
/// A reading that took longer than this was interrupted, and ties the two clocks too loosely.
const MAX_READING_TICKS: u64 = 4000;
/// A counter that seems slower than this has stood still for a while, or is one of the slow ones of some Arm
/// processors. The monotonic clock is then read every time.
const MAX_NS_PER_TICK: f64 = 2.0;
/// The rate is a fixed-point number with this many bits after the point.
const RATE_BITS: u32 = 32;

/// One moment on both clocks.
#[derive(Clone, Copy)]
struct Reading {
    ticks: u64,
    ns: u64,
}

struct Extrapolator {
    counter: Clock,
    reading: Option<Reading>,
    /// This is the nanoseconds per tick between the last two readings.
    rate: Option<u64>,
    last_ns: u64,
}

static CLOCK: LazyLock<GilCell<Extrapolator>> = LazyLock::new(|| {
    GilCell::new(Extrapolator {
        counter: Clock::detect(),
        reading: None,
        rate: None,
        last_ns: 0,
    })
});

/// Returns the monotonic clock's nanoseconds. Each result is above the one before, so the order of
/// times is the order of events.
#[inline(always)]
pub fn now(py: Python) -> u64 {
    let Some(mut clock) = CLOCK.borrow(py) else {
        return Clock::Monotonic.now();
    };
    let ns = match clock.extrapolate() {
        Some(ns) => ns,
        None => clock.read(),
    };
    clock.last_ns = ns.max(clock.last_ns + 1);
    clock.last_ns
}

impl Extrapolator {
    #[inline(always)]
    fn extrapolate(&self) -> Option<u64> {
        let reading = self.reading?;
        let rate = self.rate?;
        let ticks = self.counter.now().wrapping_sub(reading.ticks);
        (ticks < EXTRAPOLATED_TICKS).then(|| reading.ns + ((ticks * rate) >> RATE_BITS))
    }

    /// Reads the monotonic clock itself, and keeps the reading if it is precise.
    #[cold]
    fn read(&mut self) -> u64 {
        let before = self.counter.now();
        let ns = Clock::Monotonic.now();
        let took = self.counter.now().wrapping_sub(before);
        if took <= MAX_READING_TICKS {
            let ticks = before.wrapping_add(took / 2);
            self.keep(Reading { ticks, ns });
        }
        ns
    }

    fn keep(&mut self, reading: Reading) {
        if let Some(earlier) = self.reading {
            let ticks = reading.ticks.wrapping_sub(earlier.ticks);
            if ticks < EXTRAPOLATED_TICKS {
                return;
            }
            let ns_per_tick = reading.ns.saturating_sub(earlier.ns) as f64 / ticks as f64;
            let rate = ns_per_tick * (1u64 << RATE_BITS) as f64;
            self.rate = (ns_per_tick <= MAX_NS_PER_TICK).then_some(rate as u64);
        }
        self.reading = Some(reading);
    }
}
