//! The sections that are open on one lane.

use super::name::SectionName;
use super::open::{Detail, Open};
use super::stream::Stream;
use crate::format::{LaneId, Loss, MAX_PATHS, PathId};
use crate::gpu::GpuState;
use crate::sys::nvtx;

#[derive(Debug)]
pub struct Stack {
    pub lane: LaneId,
    /// The innermost section comes last. Sections may close in any order.
    pub open: Vec<Open>,
}

impl Stack {
    pub fn new(lane: LaneId) -> Self {
        Self {
            lane,
            open: Vec::new(),
        }
    }

    #[inline(always)]
    pub fn innermost_path(&self) -> Option<PathId> {
        self.open.last().map(|open| open.path)
    }

    /// Opens a section without starting its clock, which the caller does last of all.
    #[inline(always)]
    pub fn push(
        &mut self,
        stream: &mut Stream,
        parent: PathId,
        name: &SectionName,
        owner: usize,
        nests_on_thread: bool,
    ) -> &mut Open {
        if self.open.len() == self.open.capacity() {
            self.grow(stream);
        }
        let path = stream.path(parent, name);
        let index = self.open.len();
        let detail = stream.mirrors_nvtx.then(|| mirrored(name, nests_on_thread));
        self.open.push(Open {
            key: name.key,
            owner,
            path,
            start: 0,
            gpu: GpuState::NotAsked,
            detail,
        });
        &mut self.open[index]
    }

    /// Makes room for one more section. Only sections that are never left reach the limit, and the
    /// newer half of those is dropped, since it has no path to be recorded under.
    #[cold]
    fn grow(&mut self, stream: &Stream) {
        if self.open.len() >= 2 * MAX_PATHS {
            for _ in self.open.drain(MAX_PATHS..) {
                stream.session().count(Loss::NeverClosed);
            }
        }
        self.open.reserve(1);
    }

    /// Records the innermost open section that `matches`, and returns whether one did.
    ///
    /// The usual section is written from where it lies, since copying what was just stored stalls the processor.
    #[inline(always)]
    pub fn close(
        &mut self,
        stream: &mut Stream,
        end: u64,
        matches: impl Fn(&Open) -> bool,
    ) -> bool {
        if let Some(open) = self.open.last()
            && matches(open)
            && stream.finish_quickly(self.lane, open, end)
        {
            // Such a section owns nothing.
            std::mem::forget(self.open.pop());
            return true;
        }
        self.close_any(stream, end, matches)
    }

    #[inline(never)]
    fn close_any(
        &mut self,
        stream: &mut Stream,
        end: u64,
        matches: impl Fn(&Open) -> bool,
    ) -> bool {
        let taken = self.take(matches);
        taken
            .map(|open| stream.finish(self.lane, open, end))
            .is_some()
    }

    /// Takes out the innermost open section that `matches`.
    #[inline(always)]
    pub fn take(&mut self, matches: impl Fn(&Open) -> bool) -> Option<Open> {
        match self.open.pop_if(|open| matches(open)) {
            Some(open) => Some(open),
            None => self
                .open
                .iter()
                .rposition(matches)
                .map(|index| self.open.remove(index)),
        }
    }
}

/// Begins the NVTX range of a section, and returns the detail that holds it.
#[cold]
fn mirrored(name: &SectionName, nests_on_thread: bool) -> Box<Detail> {
    Box::new(Detail {
        nvtx: nvtx::Range::begin(name.name, nests_on_thread),
        ..Detail::default()
    })
}
