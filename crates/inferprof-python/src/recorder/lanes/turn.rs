//! One turn of an engine's main loop, as a preset sees it.
//!
//! A turn that has a load is a step. One in which only polling sections ran is idle: its sections are dropped, and
//! it is merged with the idle turns around it. A preset's sections have a stack of their own, so they never enter
//! the path of one of the program's.

use inferprof::format::serving::RequestKey;
use inferprof::format::{LaneId, PRESET_CATEGORY, PathId};
use inferprof::internal::{GpuState, Open, SectionName, Stack, Stream};
use inferprof_profile::standard_sections::IDLE;

pub const IDLE_SECTION: SectionName = SectionName::new(IDLE, PRESET_CATEGORY);

/// This is stored as an open section's owner.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Call,
    /// The function also runs when there is no work.
    Poll,
    /// The section began as a function returned, and lasts until something else begins or ends.
    Stretch,
}

#[derive(Default)]
pub struct Workload {
    pub phase: String,
    pub batch: Option<u32>,
    pub tokens: Option<u32>,
    pub requests: Option<Vec<RequestKey>>,
}

pub struct Turn {
    stack: Stack,
    /// This polling section ended at this time, and waits to learn whether the turn is idle.
    held: Option<(Open, u64)>,
    start: Option<u64>,
    /// This idle time is not recorded yet.
    idle: Option<(u64, u64)>,
    has_worked: bool,
    pub load: Option<Workload>,
}

impl Turn {
    pub fn new(lane: LaneId) -> Self {
        Self {
            stack: Stack::new(lane),
            held: None,
            start: None,
            idle: None,
            has_worked: false,
            load: None,
        }
    }

    pub fn depth(&self) -> usize {
        self.stack.open.len()
    }

    /// Returns the depth without a stretch, which any new section ends.
    pub fn depth_of_calls(&self) -> usize {
        let innermost = self.stack.open.last();
        self.depth()
            - usize::from(innermost.is_some_and(|open| open.owner == Kind::Stretch as usize))
    }

    pub fn innermost(&mut self) -> Option<&mut Open> {
        self.stack.open.last_mut()
    }

    pub fn at_depth(&mut self, depth: usize) -> Option<&mut Open> {
        self.stack.open.get_mut(depth)
    }

    /// Opens a section, and returns it for the caller to add to.
    pub fn open(&mut self, stream: &mut Stream, name: &SectionName, kind: Kind) -> &mut Open {
        let parent = self.stack.innermost_path().unwrap_or(PathId::ROOT);
        let mut earlier_start = None;
        if kind == Kind::Poll {
            // Two polling calls of one name in a row are one section.
            if let Some((held, end)) = self.held.take() {
                if held.key == name.key {
                    earlier_start = Some(held.start);
                    discard(stream, self.stack.lane, held);
                } else if self.has_worked {
                    stream.finish(self.stack.lane, held, end);
                } else {
                    discard(stream, self.stack.lane, held);
                }
            }
        } else if name.key != IDLE_SECTION.key {
            self.note_work(stream);
        }
        let open = self.stack.push(stream, parent, name, kind as usize, false);
        open.start = earlier_start.unwrap_or_else(|| stream.now());
        self.start.get_or_insert(open.start);
        open
    }

    pub fn close_innermost(&mut self, stream: &mut Stream, end: u64) {
        let Some(open) = self.stack.open.pop() else {
            return;
        };
        if open.key == IDLE_SECTION.key {
            let start = open.start;
            discard(stream, self.stack.lane, open);
            self.note_idle(stream, start, end);
        } else if open.owner == Kind::Poll as usize {
            if let Some((earlier, its_end)) = self.held.replace((open, end)) {
                stream.finish(self.stack.lane, earlier, its_end);
            }
        } else {
            stream.finish(self.stack.lane, open, end);
        }
    }

    /// Records what was held back, now that the turn is known not to be idle.
    pub fn note_work(&mut self, stream: &mut Stream) {
        self.has_worked = true;
        if let Some((start, end)) = self.idle.take() {
            let idle = Open {
                key: IDLE_SECTION.key,
                owner: Kind::Call as usize,
                path: stream.path(PathId::ROOT, &IDLE_SECTION),
                start,
                gpu: GpuState::NotAsked,
                detail: None,
            };
            stream.finish(self.stack.lane, idle, end);
        }
        if let Some((open, end)) = self.held.take() {
            stream.finish(self.stack.lane, open, end);
        }
    }

    fn note_idle(&mut self, stream: &mut Stream, start: u64, end: u64) {
        if self.has_worked {
            self.note_work(stream);
        } else if let Some((open, _)) = self.held.take() {
            discard(stream, self.stack.lane, open);
        }
        let start = match (self.idle, self.start) {
            (Some((earlier, _)), _) => earlier,
            (None, Some(of_turn)) if !self.has_worked => of_turn,
            (None, _) => start,
        };
        self.idle = Some((start, end));
        self.start = Some(end);
        self.has_worked = false;
        for open in &mut self.stack.open {
            open.start = end;
        }
    }

    /// Ends the turn, and begins the next.
    pub fn end(&mut self, stream: &mut Stream, now: u64) -> Outcome {
        let outcome = match (self.load.take(), self.start) {
            (Some(load), start) => {
                self.note_work(stream);
                Outcome::Step(load, start.unwrap_or(now))
            }
            (None, Some(start)) if !self.has_worked => {
                if self.held.is_some() || self.idle.is_some() {
                    self.note_idle(stream, start, now);
                    Outcome::Idle
                } else {
                    Outcome::Neither
                }
            }
            (None, _) => {
                self.note_work(stream);
                Outcome::Neither
            }
        };
        self.start = Some(now);
        self.has_worked = false;
        outcome
    }
}

pub enum Outcome {
    /// The step began at this tick.
    Step(Workload, u64),
    Idle,
    Neither,
}

/// Drops a section, and still ends the NVTX range that it may have.
fn discard(stream: &mut Stream, lane: LaneId, mut open: Open) {
    if let Some(detail) = &mut open.detail {
        detail.discarded = true;
        stream.finish(lane, open, 0);
    }
}
