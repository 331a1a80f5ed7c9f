//! Runs a program without the host process noticing.
//!
//! An ordinary child sends SIGCHLD when it ends and can be reaped by the host's own `wait()`, which would
//! change what that program does. A task cloned with no exit signal does neither, but `exec` would undo
//! that. So such a task stands in between, as the parent of the real child.

use std::ffi::{CString, c_char, c_int, c_void};
use std::fs::File;
use std::io::{Read, Seek};
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, FromRawFd};
use std::ptr::{null, null_mut};

const STACK_BYTES: usize = 256 << 10;

struct Launch {
    argv: Vec<*mut c_char>,
    envp: Vec<*mut c_char>,
    actions: MaybeUninit<libc::posix_spawn_file_actions_t>,
    attributes: MaybeUninit<libc::posix_spawnattr_t>,
}

/// Takes no lock and allocates nothing, since it shares memory with a process that may be killed meanwhile.
extern "C" fn spawn_and_wait(launch: *mut c_void) -> c_int {
    // SAFETY: `output` passes an initialised `Launch`, and its thread sleeps until this task ends.
    unsafe {
        let Launch { argv, envp, actions, attributes } = &*launch.cast::<Launch>();
        // This task shares the host's descriptors, and must not keep its pipes open after it.
        libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
        let mut child = 0;
        let (actions, attributes) = (actions.as_ptr(), attributes.as_ptr());
        if libc::posix_spawn(&mut child, argv[0], actions, attributes, argv.as_ptr(), envp.as_ptr()) == 0 {
            libc::waitpid(child, null_mut(), 0);
        }
    }
    0
}

/// The first `limit` bytes of the standard output of `argv`, whose first item is a path. The calling thread
/// must have all signals blocked, or the host's handlers could run in the task in between.
pub fn output(argv: &[CString], environment: &[CString], limit: u64) -> Option<Vec<u8>> {
    // SAFETY: the name is terminated, and the new descriptor is ours alone.
    let mut captured = unsafe {
        let descriptor = libc::memfd_create(c"inferprof".as_ptr(), libc::MFD_CLOEXEC);
        super::process::out_of_the_way((descriptor >= 0).then(|| File::from_raw_fd(descriptor))?)
    };
    let pointers = |strings: &[CString]| {
        strings.iter().map(|string| string.as_ptr()).chain([null()]).map(<*const _>::cast_mut).collect()
    };
    let mut launch = Launch {
        argv: pointers(argv),
        envp: pointers(environment),
        actions: MaybeUninit::uninit(),
        attributes: MaybeUninit::zeroed(),
    };
    let mut stack = Vec::<u128>::with_capacity(STACK_BYTES / 16);
    // SAFETY: each structure is initialised before use and destroyed after it. CLONE_VFORK suspends this
    // thread until the task ends, so `launch`, `stack` and this thread's locals are the task's alone.
    unsafe {
        let (actions, attributes) = (launch.actions.as_mut_ptr(), launch.attributes.as_mut_ptr());
        libc::posix_spawn_file_actions_init(actions);
        libc::posix_spawn_file_actions_adddup2(actions, captured.as_raw_fd(), 1);
        for unused in [0, 2] {
            libc::posix_spawn_file_actions_addopen(actions, unused, c"/dev/null".as_ptr(), libc::O_RDWR, 0);
        }
        // The child gets the empty signal mask of fresh attributes, so Ctrl-C ends it.
        libc::posix_spawnattr_init(attributes);
        libc::posix_spawnattr_setflags(attributes, libc::POSIX_SPAWN_SETSIGMASK as _);

        let top = stack.as_mut_ptr().add(STACK_BYTES / 16).cast();
        let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::CLONE_FILES;
        let task = libc::clone(spawn_and_wait, top, flags, (&raw mut launch).cast());
        if task > 0 {
            libc::waitpid(task, null_mut(), libc::__WCLONE);
        }
        libc::posix_spawn_file_actions_destroy(actions);
        libc::posix_spawnattr_destroy(attributes);
    }
    let mut bytes = Vec::new();
    captured.rewind().ok()?;
    captured.take(limit).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}
