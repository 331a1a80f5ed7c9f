//! The kernel's counters of what a thread has used and waited for.

use std::fs::File;
use std::mem::MaybeUninit;
use std::os::unix::fs::FileExt;
use std::time::{Duration, Instant};

use super::descriptors::out_of_the_way;
use crate::format::usage::Usage;

/// A thread that was off its core for less than this has waited for nothing that matters.
const NOTABLE_WAIT_NS: u64 = 200_000;
/// This much of what precedes a lap may count as a part of it.
const NEGLIGIBLE_START: Duration = Duration::from_micros(100);
/// All counters are read at least once in this many laps, so that little of them is left over from earlier laps.
const MOST_LAPS_UNREAD: u32 = 16;

/// Says how a lap compares with what was expected of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pace {
    OnTime,
    Unclear,
    Late,
}

/// Measures the thread that made it, from one lap to the next.
///
/// Each counter costs a system call. So a lap reads only the processor time if it was on time, or if that shows
/// that the thread has not waited.
pub struct Meter {
    /// The second number in this file is the time that the thread has waited for a core.
    statistics: Option<File>,
    lap_began: Instant,
    cpu_ns: u64,
    /// These are the totals when all counters were last read.
    totals: Usage,
    laps_unread: u32,
    /// The thread has lately waited for a core, so even a lap that is on time may have.
    is_contended: bool,
}

impl Meter {
    pub fn start() -> Self {
        let statistics = File::open("/proc/thread-self/schedstat").ok();
        let mut meter = Self {
            statistics: statistics.map(out_of_the_way),
            lap_began: Instant::now(),
            cpu_ns: 0,
            totals: Usage::default(),
            laps_unread: 0,
            is_contended: false,
        };
        meter.lap(Pace::Late);
        meter
    }

    pub fn knows_runnable_time(&self) -> bool {
        self.totals.runnable_ns.is_some()
    }

    /// Begins the lap anew. One that has only just begun is left as it is, which saves a system call.
    pub fn restart(&mut self) {
        if self.lap_began.elapsed() > NEGLIGIBLE_START {
            self.lap(Pace::Unclear);
        }
    }

    /// Returns what the thread has used since the last lap.
    pub fn lap(&mut self, pace: Pace) -> Usage {
        let now = Instant::now();
        let length = now - std::mem::replace(&mut self.lap_began, now);
        let total_ns = read_clock(libc::CLOCK_THREAD_CPUTIME_ID).unwrap_or(0);
        let cpu_ns = total_ns.saturating_sub(std::mem::replace(&mut self.cpu_ns, total_ns));
        let waited_ns = (length.as_nanos() as u64).saturating_sub(cpu_ns);
        self.laps_unread += 1;
        let has_waited = waited_ns >= NOTABLE_WAIT_NS;
        let needs_all = match pace {
            Pace::OnTime => has_waited && self.is_contended,
            Pace::Unclear => has_waited,
            Pace::Late => true,
        };
        if needs_all || self.laps_unread >= MOST_LAPS_UNREAD {
            let usage = self.whole_lap(cpu_ns, waited_ns);
            self.laps_unread = 0;
            self.is_contended = usage.runnable_ns >= Some(NOTABLE_WAIT_NS);
            return usage;
        }
        Usage {
            cpu_ns,
            runnable_ns: (!has_waited).then_some(0),
            ..Usage::default()
        }
    }

    fn whole_lap(&mut self, cpu_ns: u64, waited_ns: u64) -> Usage {
        let now = self.read_all();
        let before = std::mem::replace(&mut self.totals, now);
        let gain = |now: Option<u64>, before: Option<u64>| Some(now?.saturating_sub(before?));
        // Every step has some of the kernel's time and some minor faults, so this lap gets only its share of them.
        let share = cpu_ns as f64 / now.cpu_ns.saturating_sub(before.cpu_ns).max(1) as f64;
        let own_part = |now: u64, before: u64| (now.saturating_sub(before) as f64 * share) as u64;
        Usage {
            cpu_ns,
            system_ns: own_part(now.system_ns, before.system_ns),
            runnable_ns: gain(now.runnable_ns, before.runnable_ns).map(|time| time.min(waited_ns)),
            sleeps: gain(now.sleeps, before.sleeps),
            major_faults: now.major_faults.saturating_sub(before.major_faults),
            minor_faults: own_part(now.minor_faults, before.minor_faults),
            ..Usage::default()
        }
    }

    fn read_all(&self) -> Usage {
        let counters = resource_usage();
        let system = counters.ru_stime;
        // A sandbox that counts no switches would make every sleep look like a stolen core.
        let counts_switches = counters.ru_nvcsw + counters.ru_nivcsw > 0;
        Usage {
            cpu_ns: self.cpu_ns,
            system_ns: system.tv_sec as u64 * 1_000_000_000 + system.tv_usec as u64 * 1000,
            runnable_ns: self.runnable_ns(),
            sleeps: counts_switches.then_some(counters.ru_nvcsw as u64),
            major_faults: counters.ru_majflt as u64,
            minor_faults: counters.ru_minflt as u64,
            ..Usage::default()
        }
    }

    fn runnable_ns(&self) -> Option<u64> {
        let mut bytes = [0; 64];
        let length = self.statistics.as_ref()?.read_at(&mut bytes, 0).ok()?;
        let text = str::from_utf8(&bytes[..length]).ok()?;
        // A kernel that keeps no such statistics gives only zeros.
        (text != "0 0 0\n").then(|| text.split(' ').nth(1)?.parse().ok())?
    }
}

#[cfg(target_os = "linux")]
fn resource_usage() -> libc::rusage {
    let mut counters = MaybeUninit::zeroed();
    // SAFETY: the call writes one `rusage` at most, and zeros are a valid one if it fails.
    unsafe {
        libc::getrusage(libc::RUSAGE_THREAD, counters.as_mut_ptr());
        counters.assume_init()
    }
}

/// Returns zeros. Only Linux counts for each thread, and the process's counts would blame one for the work of others.
#[cfg(not(target_os = "linux"))]
fn resource_usage() -> libc::rusage {
    // SAFETY: zeros are a valid `rusage`.
    unsafe { MaybeUninit::zeroed().assume_init() }
}

fn read_clock(clock: libc::clockid_t) -> Option<u64> {
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: the call writes one `timespec`, and fails for a clock that does not exist.
    let has_failed = unsafe { libc::clock_gettime(clock, &mut time) } != 0;
    (!has_failed).then(|| time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64)
}

/// Returns the processor time of one of this process's threads, unless that has ended.
#[cfg(target_os = "linux")]
pub fn time_of_thread(thread: u64) -> Option<u64> {
    // This is how Linux numbers a thread's clock. `pthread_getcpuclockid` would crash for a thread that has ended.
    read_clock((!(thread as libc::clockid_t) << 3) | 6)
}

#[cfg(not(target_os = "linux"))]
pub fn time_of_thread(_thread: u64) -> Option<u64> {
    None
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::{Meter, Pace};

    #[test]
    fn a_sleep_uses_no_processor_time_and_is_counted() {
        let mut meter = Meter::start();
        std::thread::sleep(Duration::from_millis(1));
        meter.lap(Pace::Unclear);
        std::thread::sleep(Duration::from_millis(50));
        let usage = meter.lap(Pace::Unclear);
        assert!(usage.cpu_ns < 25_000_000, "{usage:?}");
        let counts_sleeps = cfg!(target_os = "linux");
        assert_eq!(usage.sleeps >= Some(1), counts_sleeps, "{usage:?}");
    }
}
