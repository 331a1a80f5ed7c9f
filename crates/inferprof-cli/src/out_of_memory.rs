//! Ends the command with a line of explanation when an allocation fails, where Rust would abort.
//!
//! The readers refuse what they can tell will not fit. This is for an analysis that takes more than they expected.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use crate::exit_code;

const MESSAGE: &[u8] = b"inferprof: error: out of memory; choose a part of a recording with --last, or record a shorter trace\n";

/// The same library is loaded into users' programs, which it must never end.
static IS_COMMAND: AtomicBool = AtomicBool::new(false);

pub fn explain_from_now_on() {
    IS_COMMAND.store(true, Ordering::Relaxed);
}

struct Explaining;

#[global_allocator]
static ALLOCATOR: Explaining = Explaining;

#[inline]
fn checked(memory: *mut u8) -> *mut u8 {
    if memory.is_null() && IS_COMMAND.load(Ordering::Relaxed) {
        let _ = io::stderr().write_all(MESSAGE);
        signal_hook::low_level::exit(exit_code::BAD_INPUT.into());
    }
    memory
}

// SAFETY: each call is passed on unchanged to the system's allocator, and its result is returned.
unsafe impl GlobalAlloc for Explaining {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller keeps the same contract.
        checked(unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller keeps the same contract.
        checked(unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller keeps the same contract.
        checked(unsafe { System.realloc(memory, layout, size) })
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: the caller keeps the same contract.
        unsafe { System.dealloc(memory, layout) }
    }
}
