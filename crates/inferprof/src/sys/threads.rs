//! The recorder's own threads, which the program should not notice.

use std::io;
use std::mem::MaybeUninit;
use std::path::Path;
use std::sync::mpsc;
use std::time::{Duration, Instant};

/// Starting, flushing or stopping holds up the program for no longer than this, even on a hung file
/// system.
pub const DEADLINE: Duration = Duration::from_secs(3);
/// A fork waits no longer than this for one of our threads to end. After that it goes ahead, with
/// Python's warning.
pub const PARK_DEADLINE: Duration = Duration::from_millis(500);
const EXIT_POLL: Duration = Duration::from_micros(20);

/// Starts a thread that takes none of the program's signals.
pub fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    with_signals_blocked(|| std::thread::Builder::new().name(name.into()).spawn(work))?;
    Ok(())
}

/// Does file work on a thread of ours, where neither a hung file system nor SIGXFSZ can reach the
/// program. Returns None if the work is not done by the [`DEADLINE`].
pub fn within_deadline<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Option<T> {
    let (done, wait) = mpsc::channel();
    spawn("inferprof", move || {
        let _ = done.send(work());
    })
    .ok()?;
    wait.recv_timeout(DEADLINE).ok()
}

/// Waits until the system has forgotten `thread`. It counts a thread for a moment after its last
/// instruction, and even after it can be joined.
pub fn wait_until_gone(thread: u64) {
    let deadline = Instant::now() + PARK_DEADLINE;
    let listed = Path::new("/proc/self/task").join(thread.to_string());
    while listed.exists() && Instant::now() < deadline {
        std::thread::sleep(EXIT_POLL);
    }
}

/// Returns the kernel's number of the calling thread, as Python's `get_native_id` does.
#[cfg(target_os = "linux")]
pub fn thread_id() -> u64 {
    // SAFETY: the call takes no argument and cannot fail.
    unsafe { libc::syscall(libc::SYS_gettid) as u64 }
}

#[cfg(target_os = "macos")]
pub fn thread_id() -> u64 {
    let mut id = 0;
    // SAFETY: the calling thread exists, and the call writes one number.
    unsafe { libc::pthread_threadid_np(libc::pthread_self(), &mut id) };
    id
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
pub fn thread_id() -> u64 {
    library_thread_id()
}

/// Returns the number by which the C library, and Python, know the calling thread.
pub fn library_thread_id() -> u64 {
    // SAFETY: the call takes no argument and cannot fail.
    unsafe { libc::pthread_self() as u64 }
}

/// Runs `spawn` with every signal blocked, which a thread started in it inherits. The program's
/// signals then go to its own threads, as they would without us.
pub fn with_signals_blocked<T>(spawn: impl FnOnce() -> T) -> T {
    let mut all = MaybeUninit::uninit();
    let mut before = MaybeUninit::uninit();
    // SAFETY: `sigfillset` initialises `all`, and `pthread_sigmask` initialises `before`.
    unsafe {
        libc::sigfillset(all.as_mut_ptr());
        libc::pthread_sigmask(libc::SIG_SETMASK, all.as_ptr(), before.as_mut_ptr());
    }
    let result = spawn();
    // SAFETY: `before` was initialised above.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), std::ptr::null_mut()) };
    result
}
