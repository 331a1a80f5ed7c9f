//! The guard that times a section.

use std::marker::PhantomData;
use std::num::NonZeroUsize;

use super::thread::with_recorder;
use crate::format::PathId;
use crate::gpu::{Gpu, GpuState};
use crate::session::SectionName;

/// This guards an open section, which ends when this is dropped. It stays on its thread, so it
/// cannot be held across an `await` in a task that moves between threads.
#[must_use = "the section ends at once unless the guard is bound: `let _guard = …`"]
#[derive(Debug)]
pub struct Section {
    /// It is None if the recorder was off when the section began.
    ticket: Option<NonZeroUsize>,
    stays_on_thread: PhantomData<*const ()>,
}

impl Section {
    #[doc(hidden)]
    pub const IDLE: Self = Self {
        ticket: None,
        stays_on_thread: PhantomData,
    };

    #[doc(hidden)]
    #[inline(always)]
    pub fn open(name: &SectionName, gpu: Option<Gpu>) -> Self {
        Self {
            ticket: open(name, gpu),
            stays_on_thread: PhantomData,
        }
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
fn open(name: &SectionName, gpu: Option<Gpu>) -> Option<NonZeroUsize> {
    with_recorder(|recorder| {
        recorder.last_ticket = recorder.last_ticket.wrapping_add(1);
        let parent = recorder.stack.innermost_path().unwrap_or(PathId::ROOT);
        let open = recorder.stack.push(
            &mut recorder.stream,
            parent,
            name,
            recorder.last_ticket,
            true,
        );
        if let Some(gpu) = gpu {
            open.gpu = recorder.stream.session().begin_on_gpu(gpu, 0);
        }
        open.start = recorder.stream.now();
        NonZeroUsize::new(recorder.last_ticket)
    })?
}

#[inline(never)]
fn close(ticket: NonZeroUsize) {
    with_recorder(|recorder| {
        if let Some(mut open) = recorder.stack.take(|open| open.owner == ticket.get()) {
            if !matches!(open.gpu, GpuState::NotAsked) {
                open.gpu = recorder.stream.session().end_on_gpu(open.gpu);
            }
            if std::thread::panicking() {
                open.detail.get_or_insert_default().raised = Some("panic".into());
            }
            let end = recorder.stream.now();
            recorder.stream.finish(recorder.stack.lane, open, end);
        }
    });
}
