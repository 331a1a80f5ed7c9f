//! The processor's counter, and the system's monotonic clock.

/// Linux lists the counter among its clock sources under this name.
#[cfg(target_arch = "x86_64")]
pub const CLOCK_SOURCE: Option<&str> = Some("tsc");
#[cfg(all(target_arch = "aarch64", target_os = "linux"))]
pub const CLOCK_SOURCE: Option<&str> = Some("arch_sys_counter");
#[cfg(not(any(
    target_arch = "x86_64",
    all(target_arch = "aarch64", target_os = "linux")
)))]
pub const CLOCK_SOURCE: Option<&str> = None;

#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub fn cycles() -> u64 {
    // SAFETY: every x86-64 processor has RDTSC, and it touches no memory.
    unsafe { std::arch::x86_64::_rdtsc() }
}

/// The barrier keeps the processor from reading the counter before the instructions that precede it, which could put
/// the end of a section before its start.
#[cfg(all(target_arch = "aarch64", target_os = "linux"))]
#[inline(always)]
pub fn cycles() -> u64 {
    let count: u64;
    // SAFETY: Linux lets every program read this register, and reads it on the program's behalf where the processor's
    // own reading is faulty. No memory is touched.
    unsafe {
        std::arch::asm!("isb", "mrs {}, cntvct_el0", out(reg) count, options(nostack, preserves_flags));
    }
    count
}

#[cfg(not(any(
    target_arch = "x86_64",
    all(target_arch = "aarch64", target_os = "linux")
)))]
pub fn cycles() -> u64 {
    monotonic_ns()
}

#[cfg(not(target_os = "macos"))]
const MONOTONIC: libc::clockid_t = libc::CLOCK_MONOTONIC;
/// There `CLOCK_MONOTONIC` has only whole microseconds.
#[cfg(target_os = "macos")]
const MONOTONIC: libc::clockid_t = libc::CLOCK_UPTIME_RAW;

pub fn monotonic_ns() -> u64 {
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: `time` is valid for the write, and this clock always exists.
    unsafe { libc::clock_gettime(MONOTONIC, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}
