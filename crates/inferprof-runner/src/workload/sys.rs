//! The system calls that the standard library lacks.
#![allow(unsafe_code)]

use std::process::Child;

use libc::{STDIN_FILENO, c_int};

/// The state of standard input. It changes when a command reads from a file or a pipe there, which a second launch
/// would find used up.
#[derive(PartialEq, Eq)]
pub struct InputState {
    position: i64,
    waiting_bytes: c_int,
    has_hung_up: bool,
}

impl InputState {
    pub fn now() -> Self {
        let mut waiting_bytes: c_int = 0;
        let mut polled = libc::pollfd {
            fd: STDIN_FILENO,
            events: 0,
            revents: 0,
        };
        // SAFETY: the calls only ask about the descriptor, and write to the two variables.
        let position = unsafe {
            libc::ioctl(STDIN_FILENO, libc::FIONREAD, &mut waiting_bytes);
            libc::poll(&mut polled, 1, 0);
            libc::lseek(STDIN_FILENO, 0, libc::SEEK_CUR)
        };
        Self {
            position,
            waiting_bytes,
            has_hung_up: polled.revents & libc::POLLHUP != 0,
        }
    }
}

/// Returns the processor time of all the descendants that have ended and were waited for.
pub fn cpu_seconds_of_children() -> f64 {
    // SAFETY: all zeroes are a valid `rusage`, and the call only writes to it.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        usage
    };
    let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
    seconds(usage.ru_utime) + seconds(usage.ru_stime)
}

pub fn is_ignored(signal: c_int) -> bool {
    // SAFETY: all zeroes are a valid `sigaction`, and with no new action the call only reads the current one.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut current) == 0
            && current.sa_sigaction == libc::SIG_IGN
    }
}

/// Sends `signal` to a child that has not been reaped, so that its id is still its own.
pub fn send(child: &Child, signal: c_int) {
    // SAFETY: the call takes two numbers, and touches none of our memory.
    unsafe { libc::kill(child.id() as libc::pid_t, signal) };
}

pub fn restore_default_action(signal: c_int) {
    // SAFETY: the default action runs none of our code.
    unsafe { libc::signal(signal, libc::SIG_DFL) };
}
