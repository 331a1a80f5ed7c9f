//! The recorder's clock: raw ticks on the hot path, turned into time by whoever reads the log.

use std::time::{SystemTime, UNIX_EPOCH};

use super::counter::{CLOCK_SOURCE, cycles, monotonic_ns};

/// Two clocks are read together this often, since any one try may be interrupted.
const TRIES: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clock {
    TimeStampCounter,
    Monotonic,
}

impl Clock {
    /// Chooses the counter if the kernel lists it, which it does only while it finds the counter
    /// steady and equal on all cores.
    pub fn detect() -> Self {
        let sources = "/sys/devices/system/clocksource/clocksource0/available_clocksource";
        let trusted = std::fs::read_to_string(sources).is_ok_and(|names| {
            names
                .split_whitespace()
                .any(|name| Some(name) == CLOCK_SOURCE)
        });
        if trusted {
            Self::TimeStampCounter
        } else {
            Self::Monotonic
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::TimeStampCounter => CLOCK_SOURCE.unwrap_or("monotonic"),
            Self::Monotonic => "monotonic",
        }
    }

    #[inline(always)]
    pub fn now(self) -> u64 {
        match self {
            Self::TimeStampCounter => cycles(),
            Self::Monotonic => monotonic_ns(),
        }
    }
}

/// Ties ticks to Unix time. It follows the monotonic clock, so setting the date distorts no
/// duration.
pub struct Calendar {
    clock: Clock,
    unix_minus_monotonic: u64,
}

/// Holds one moment on the recorder's clock and in Unix time.
#[derive(Clone, Copy)]
pub struct Moment {
    pub ticks: u64,
    pub unix_ns: u64,
}

impl Moment {
    /// Returns the clock's mean rate since `earlier`.
    pub fn ns_per_tick_since(self, earlier: Self) -> f64 {
        let nanoseconds = self.unix_ns.saturating_sub(earlier.unix_ns);
        let ticks = self.ticks.saturating_sub(earlier.ticks).max(1);
        nanoseconds as f64 / ticks as f64
    }
}

impl Calendar {
    pub fn new(clock: Clock) -> Self {
        let reading = read_together(monotonic_ns, unix_ns);
        Self {
            clock,
            unix_minus_monotonic: reading.inner.wrapping_sub(reading.outer),
        }
    }

    pub fn now(&self) -> Moment {
        let reading = read_together(|| self.clock.now(), monotonic_ns);
        Moment {
            ticks: reading.outer,
            unix_ns: reading.inner.wrapping_add(self.unix_minus_monotonic),
        }
    }
}

fn unix_ns() -> u64 {
    let since_epoch = SystemTime::now().duration_since(UNIX_EPOCH);
    since_epoch.unwrap_or_default().as_nanos() as u64
}

/// Holds a reading of an inner clock that was taken between two readings of an outer one.
#[derive(Default)]
struct JointReading {
    /// This is the middle of the two outer readings.
    outer: u64,
    inner: u64,
    /// This is the distance between the two outer readings.
    spread: u64,
}

/// Reads two clocks at one moment, and returns the tightest of several tries.
fn read_together(outer: impl Fn() -> u64, inner: impl Fn() -> u64) -> JointReading {
    let tries = (0..TRIES).map(|_| {
        let before = outer();
        let middle = inner();
        let spread = outer().wrapping_sub(before);
        JointReading {
            outer: before.wrapping_add(spread / 2),
            inner: middle,
            spread,
        }
    });
    tries
        .min_by_key(|reading| reading.spread)
        .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use std::thread::sleep;
    use std::time::Duration;

    use super::Clock;

    /// The counter is read even where the kernel does not list it, as under an emulator.
    #[test]
    fn each_clock_moves_on_and_never_goes_back() {
        for clock in [Clock::TimeStampCounter, Clock::Monotonic] {
            let readings: Vec<_> = (0..1000).map(|_| clock.now()).collect();
            sleep(Duration::from_millis(1));
            assert!(clock.now() > readings[999], "{clock:?}");
            assert!(
                clock != Clock::detect() || readings.is_sorted(),
                "{clock:?}"
            );
        }
    }
}
