//! Appending records, on behalf of one thread or of several that take turns under a lock.

use std::sync::Arc;

use super::name::SectionName;
use super::nesting::LaneLabel;
use super::open::Open;
use super::shared::Session;
use crate::format::record::{self, MAX_SPAN_BYTES, MAX_SWITCH_BYTES};
use crate::format::{LaneId, Loss, PathId};
use crate::gpu::GpuState;
use crate::sys::clock::Clock;
use crate::sys::slots::Block;
use crate::sys::threads::thread_id;

/// A stream caches this many paths, so that entering a section needs no lock.
const RECENT_PATHS: usize = 512;

#[derive(Clone, Copy)]
struct RecentPath {
    key: u64,
    parent: PathId,
    path: PathId,
}

pub struct Stream {
    block: Option<Block>,
    /// The block's next record is relative to this lane and to the time in `previous`.
    lane: LaneId,
    previous: u64,
    clock: Clock,
    pub(crate) mirrors_nvtx: bool,
    recent: Box<[RecentPath; RECENT_PATHS]>,
    scratch: Vec<u8>,
    session: Arc<Session>,
}

impl Stream {
    pub fn new(session: Arc<Session>) -> Self {
        let unused = RecentPath {
            key: 0,
            parent: PathId::OVER_CAP,
            path: PathId::OVER_CAP,
        };
        Self {
            block: None,
            lane: LaneId::NONE,
            previous: 0,
            clock: session.clock,
            mirrors_nvtx: session.mirrors_nvtx,
            recent: Box::new([unused; RECENT_PATHS]),
            scratch: Vec::with_capacity(256),
            session,
        }
    }

    pub fn session(&self) -> &Arc<Session> {
        &self.session
    }

    #[inline(always)]
    pub fn now(&self) -> u64 {
        self.clock.now()
    }

    /// Leaves the process without our threads, for a fork. The next record needs a block, which
    /// starts them again.
    pub fn park_threads(&mut self) {
        self.block = None;
        self.session.park_threads();
    }

    /// Gives back the block that is being filled, for a stream that will not be used for a while.
    pub fn return_block(&mut self) {
        self.block = None;
    }

    /// Declares a lane that runs on the calling thread.
    pub fn new_lane(
        &mut self,
        parent: LaneId,
        thread_name: String,
        task_name: String,
    ) -> LaneLabel {
        let id = self.session.nesting().new_lane();
        let label = LaneLabel {
            id,
            parent,
            thread: thread_id(),
            thread_name,
            task_name,
        };
        self.declare_lane(&label);
        label
    }

    /// Declares a lane again: to a later session, or because its parent has changed.
    pub fn declare_lane(&mut self, label: &LaneLabel) {
        let names = [label.thread_name.as_str(), label.task_name.as_str()];
        self.append(label.id, |out| {
            record::push_lane(out, label.id, label.parent, label.thread, names)
        });
    }

    /// Lets sections that were opened in an earlier session of the same nesting end in this one.
    pub fn take_over(&mut self, sections: &mut [Open]) {
        for open in sections {
            self.define_path(open.path);
            // Its events on the GPU were the earlier session's.
            open.gpu = GpuState::NotAsked;
        }
    }

    /// Returns the path of `name` under `parent`, and defines it in the log if it is new.
    #[inline(always)]
    pub fn path(&mut self, parent: PathId, name: &SectionName) -> PathId {
        let index = (name.key ^ u64::from(parent.0)) as usize % RECENT_PATHS;
        let recent = self.recent[index];
        if recent.key == name.key && recent.parent == parent {
            return recent.path;
        }
        self.look_up_path(index, parent, name)
    }

    #[cold]
    fn look_up_path(&mut self, index: usize, parent: PathId, name: &SectionName) -> PathId {
        let path = self.session.nesting().paths().child(parent, name);
        if !self.define_path(path) {
            return PathId::OVER_CAP;
        }
        self.recent[index] = RecentPath {
            key: name.key,
            parent,
            path,
        };
        path
    }

    /// Defines those of `path` and its ancestors that this session has not. Returns false if the
    /// buffers are full.
    fn define_path(&mut self, path: PathId) -> bool {
        if path == PathId::OVER_CAP || !self.session.has_output() || self.session.is_defined(path) {
            return true;
        }
        let mut definitions = Vec::new();
        for (id, node) in self.session.nesting().paths().ancestry(path) {
            if self.session.is_defined(id) {
                break;
            }
            let mut bytes = Vec::new();
            record::push_path(&mut bytes, id, node.parent, &node.name, &node.category);
            definitions.push((id, bytes));
        }
        for (id, bytes) in definitions.into_iter().rev() {
            // With room made first, the definition cannot be lost while spans that use it are kept.
            if self.make_room(self.lane, bytes.len()).is_none() {
                return false;
            }
            self.append(self.lane, |out| out.extend_from_slice(&bytes));
            self.session.set_defined(id);
        }
        true
    }

    /// Records a section that ended at `end`.
    #[inline(always)]
    pub fn finish(&mut self, lane: LaneId, open: Open, end: u64) {
        if !self.finish_quickly(lane, &open, end) {
            self.finish_slowly(lane, open, end);
        }
    }

    /// Records a section that has only its times and fits the current block, and returns whether it was one.
    #[inline(always)]
    pub(super) fn finish_quickly(&mut self, lane: LaneId, open: &Open, end: u64) -> bool {
        if lane == self.lane
            && open.detail.is_none()
            && matches!(open.gpu, GpuState::NotAsked)
            && open.path != PathId::OVER_CAP
            && let Some(block) = &mut self.block
            && let Some(out) = block.spare().first_chunk_mut()
        {
            let len = record::put_span(out, open.path, self.previous, open.start, end);
            block.commit(len);
            self.previous = end;
            return true;
        }
        false
    }

    /// Records a section that has more than its times, is on another lane, or needs a new block.
    #[inline(never)]
    fn finish_slowly(&mut self, lane: LaneId, open: Open, end: u64) {
        if let Some(detail) = &open.detail {
            if let Some(range) = detail.nvtx {
                range.end();
            }
            if detail.discarded {
                return;
            }
        }
        if !self.session.has_output() {
            return;
        }
        if open.path == PathId::OVER_CAP {
            self.session.count_section_without_path();
            return;
        }
        let mut bytes = std::mem::take(&mut self.scratch);
        bytes.clear();
        if let Some(detail) = &open.detail {
            record::push_detail(&mut bytes, detail.suspended_ns, &detail.args);
            if let Some(exception) = &detail.raised {
                record::push_raised(&mut bytes, exception);
            }
        }
        if let GpuState::Done(timing) = open.gpu {
            record::push_timing(&mut bytes, timing);
        }
        // The span is relative to the previous time, which a new block resets.
        if self.make_room(lane, bytes.len() + MAX_SPAN_BYTES).is_some() {
            let mut span = [0; MAX_SPAN_BYTES];
            let len = record::put_span(&mut span, open.path, self.previous, open.start, end);
            bytes.extend_from_slice(&span[..len]);
            self.previous = end;
        }
        self.commit(lane, bytes);
    }

    /// Appends the records that `encode` writes, for which the lane does not matter.
    pub(super) fn append_on_any_lane(&mut self, encode: impl FnOnce(&mut Vec<u8>)) {
        self.append(self.lane, encode);
    }

    /// Appends the records that `encode` writes, or counts their loss if the buffers are full.
    pub(super) fn append(&mut self, lane: LaneId, encode: impl FnOnce(&mut Vec<u8>)) {
        let mut bytes = std::mem::take(&mut self.scratch);
        bytes.clear();
        encode(&mut bytes);
        self.commit(lane, bytes);
    }

    /// Copies whole records into the block, and keeps their vector for the next ones.
    fn commit(&mut self, lane: LaneId, bytes: Vec<u8>) {
        match self.make_room(lane, bytes.len()) {
            Some(block) => {
                block.spare()[..bytes.len()].copy_from_slice(&bytes);
                block.commit(bytes.len());
            }
            None => self.session.count(Loss::BuffersFull),
        }
        self.scratch = bytes;
    }

    /// Returns a block that is on `lane` and has `len` spare bytes. The format's limits keep `len`
    /// below a block.
    fn make_room(&mut self, lane: LaneId, len: usize) -> Option<&mut Block> {
        let switch_len = if lane == self.lane {
            0
        } else {
            MAX_SWITCH_BYTES
        };
        let needed = len + switch_len;
        let is_full = self
            .block
            .as_mut()
            .is_none_or(|block| block.spare().len() < needed);
        if is_full {
            // The block is returned before the next is lent, so that the flush which that may
            // trigger can free it.
            self.block = None;
            self.block = Some(self.session.lend_block()?);
            self.lane = LaneId::NONE;
            self.previous = 0;
        }
        let block = self.block.as_mut()?;
        if lane != self.lane {
            let len = record::put_switch(block.spare().first_chunk_mut()?, lane);
            block.commit(len);
            self.lane = lane;
        }
        Some(block)
    }
}
