//! The guard that times a section.

use std::marker::PhantomData;
use std::num::NonZeroUsize;

use crate::format::PathId;
use crate::stack::SectionName;
use crate::thread::with_recorder;

/// An open section, which ends when this is dropped. It stays on its thread, so it cannot be held across an
/// `await` in a task that moves between threads.
#[must_use = "the section ends at once unless the guard is bound: `let _guard = …`"]
#[derive(Debug)]
pub struct Section {
    ticket: Option<NonZeroUsize>,
    stays_on_thread: PhantomData<*const ()>,
}

impl Section {
    #[doc(hidden)]
    pub const IDLE: Self = Self { ticket: None, stays_on_thread: PhantomData };

    #[doc(hidden)]
    #[inline(always)]
    pub fn open(name: &SectionName) -> Self {
        Self { ticket: open(name), stays_on_thread: PhantomData }
    }
}

impl Drop for Section {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(ticket) = self.ticket {
            close(ticket);
        }
    }
}

#[inline(never)]
fn open(name: &SectionName) -> Option<NonZeroUsize> {
    with_recorder(|recorder| {
        recorder.last_ticket = recorder.last_ticket.wrapping_add(1);
        let parent = recorder.stack.innermost_path().unwrap_or(PathId::ROOT);
        let open = recorder.stack.push(&mut recorder.stream, parent, name, recorder.last_ticket);
        open.start = recorder.stream.now();
        NonZeroUsize::new(recorder.last_ticket)
    })?
}

#[inline(never)]
fn close(ticket: NonZeroUsize) {
    with_recorder(|recorder| {
        let end = recorder.stream.now();
        if let Some(open) = recorder.stack.take(|open| open.owner == ticket.get()) {
            recorder.stream.finish(recorder.stack.lane, open, end);
        }
    });
}
