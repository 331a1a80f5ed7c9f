//! Waiting for a command, which gets each signal exactly once.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use inferprof_profile::Exit;
use libc::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, c_int};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithOrigin;

use super::sys;

const FORWARDED: [c_int; 6] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2];
const REQUESTS_TO_STOP: [c_int; 4] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM];
/// A service manager signals its processes one after another, so the sentinel's signal may come this much later.
const SENTINEL_GRACE: Duration = Duration::from_millis(50);
/// A shell adds this to the number of the signal that ended a command.
const SIGNAL_EXIT_BASE: i32 = 128;

static WAS_SIGNALLED: AtomicBool = AtomicBool::new(false);

/// Returns whether the user has asked a command to stop. One that then exits with 0 must still not be started again.
pub fn was_signalled() -> bool {
    WAS_SIGNALLED.load(Ordering::Relaxed)
}

/// Waits for `command`, but never for its descendants. A signal that was sent to us alone goes on to it.
pub fn run(command: &mut Command) -> io::Result<Exit> {
    let (started, cpu_seconds_before) = (Instant::now(), sys::cpu_seconds_of_children());
    let code = exit_code(wait_for(command)?);
    let ended_by = |signal: &c_int| i32::from(code) == SIGNAL_EXIT_BASE + signal;
    Ok(Exit {
        code,
        was_stopped: was_signalled() || REQUESTS_TO_STOP.iter().any(ended_by),
        seconds: started.elapsed().as_secs_f64(),
        cpu_seconds: sys::cpu_seconds_of_children() - cpu_seconds_before,
    })
}

fn wait_for(command: &mut Command) -> io::Result<ExitStatus> {
    // The child inherits an ignored signal, as under `nohup`, only if we leave it alone.
    let mut forwarded = FORWARDED.to_vec();
    forwarded.retain(|&signal| !sys::is_ignored(signal));
    let mut signals = SignalsInfo::<WithOrigin>::new(forwarded.iter().chain(&[SIGCHLD]))?;
    let mut sentinel = Sentinel::post();
    let mut child = command.spawn()?;
    let status = loop {
        if let Some(status) = child.try_wait()? {
            break status;
        }
        for origin in signals.wait() {
            let signal = origin.signal;
            if REQUESTS_TO_STOP.contains(&signal) {
                WAS_SIGNALLED.store(true, Ordering::Relaxed);
            }
            let is_from_third_process = origin
                .process
                .is_some_and(|sender| sender.pid as u32 != child.id());
            if signal != SIGCHLD && !sentinel.also_got(signal) && is_from_third_process {
                sys::send(&child, signal);
            }
        }
    };
    // Ctrl-C must be able to end what we do next.
    for signal in forwarded {
        sys::restore_default_action(signal);
    }
    Ok(status)
}

/// Returns the exit code that a shell would report.
fn exit_code(status: ExitStatus) -> u8 {
    let of_signal = status.signal().map(|signal| SIGNAL_EXIT_BASE + signal);
    status.code().or(of_signal).unwrap_or(1) as u8
}

/// An idle process in our group. A signal that ends it went to the whole group or service, and so reached the
/// command without our help; many servers take a second one as an order to quit at once.
struct Sentinel(Option<Child>);

impl Sentinel {
    fn post() -> Self {
        let process = Command::new("cat")
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn();
        Self(process.ok())
    }

    /// Returns whether `signal` has ended the sentinel. One that has ended is replaced.
    fn also_got(&mut self, signal: c_int) -> bool {
        std::thread::sleep(SENTINEL_GRACE);
        let Some(Ok(Some(status))) = self.0.as_mut().map(Child::try_wait) else {
            return false;
        };
        *self = Self::post();
        status.signal() == Some(signal)
    }
}

impl Drop for Sentinel {
    fn drop(&mut self) {
        if let Some(process) = &mut self.0 {
            // Waiting closes its input, which ends it.
            let _ = process.wait();
        }
    }
}
