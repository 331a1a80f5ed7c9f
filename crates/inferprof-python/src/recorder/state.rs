//! The recorder's state, and what can be done to it without running Python code.

use std::cell::RefMut;
use std::sync::Arc;

use inferprof::format::serving::Load;
use inferprof::format::usage::Usage;
use inferprof::format::{LaneId, PathId};
use inferprof::internal::{Open, SectionName, Session, Stream, switch};
use pyo3::prelude::*;

use super::lanes::turn::{Turn, Workload};
use super::lanes::{Base, Lane, Lanes, NewContext};
use crate::raw::context::{Stamp, ThreadPosition};
use crate::raw::gil_cell::GilCell;

pub struct Recorder {
    pub(super) epoch: u64,
    /// Paths and lanes have kept their ids since this epoch.
    pub(super) first_epoch: u64,
    /// `current` is the caller's lane for as long as the caller's position has this stamp.
    stamp: Stamp,
    pub(super) current: usize,
    pub stream: Stream,
    pub(super) lanes: Lanes,
}

/// This may hold the recorder of a session that has ended or is paused.
pub(super) static RECORDER: GilCell<Option<Recorder>> = GilCell::new(None);

pub type RecorderGuard<'py> = RefMut<'py, Recorder>;

/// Returns the recorder, if it belongs to the active session.
#[inline(always)]
pub fn borrow(py: Python<'_>) -> Option<RecorderGuard<'_>> {
    let is_active = |recorder: &&mut Recorder| recorder.epoch == switch::epoch();
    let slot = RECORDER.borrow(py)?;
    RefMut::filter_map(slot, |slot| slot.as_mut().filter(is_active)).ok()
}

impl Recorder {
    pub(super) fn new(session: Arc<Session>, epoch: u64) -> Self {
        Self {
            epoch,
            first_epoch: epoch,
            stamp: Stamp::NONE,
            current: 0,
            stream: Stream::new(session),
            lanes: Lanes::default(),
        }
    }

    /// Goes on in a later session of the same nesting, with all that is open.
    pub(super) fn move_to(&mut self, session: Arc<Session>, epoch: u64) {
        self.epoch = epoch;
        if !Arc::ptr_eq(self.stream.session(), &session) {
            self.stream = Stream::new(session);
            self.lanes.move_to(&mut self.stream);
        }
    }

    /// Makes the caller's lane the current one. It returns false if the caller has no lane.
    #[inline(always)]
    pub(super) fn select(&mut self, py: Python, here: &ThreadPosition) -> bool {
        self.stamp == here.stamp() || self.select_by_context(py)
    }

    #[inline(never)]
    fn select_by_context(&mut self, py: Python) -> bool {
        // Taking the caller's copy would make the usual path store that in memory.
        let here = ThreadPosition::now(py);
        let Some(index) = self.lanes.find(py, here.context_address()) else {
            return false;
        };
        self.stamp = here.stamp();
        self.current = index;
        true
    }

    /// Gives the caller a lane, and makes that the current one.
    pub(super) fn add_lane(&mut self, py: Python, here: &ThreadPosition, context: NewContext) {
        self.current = self.lanes.add(py, &mut self.stream, context);
        self.stamp = here.stamp();
    }

    #[inline(always)]
    pub(super) fn lane(&self) -> &Lane {
        &self.lanes.all[self.current]
    }

    #[inline(always)]
    pub(super) fn lane_mut(&mut self) -> &mut Lane {
        &mut self.lanes.all[self.current]
    }

    /// Returns the id that the current lane has in the recording.
    pub fn lane_id(&self) -> LaneId {
        self.lane().stack.lane
    }

    /// Returns the sections that are open on the current lane, with the innermost last.
    pub fn open_sections(&mut self) -> &mut Vec<Open> {
        &mut self.lane_mut().stack.open
    }

    /// Returns the current lane's turn, with the stream that it records into.
    pub(super) fn turn(&mut self) -> (&mut Turn, &mut Stream) {
        let lane = &mut self.lanes.all[self.current];
        let id = lane.stack.lane;
        let turn = lane.turn.get_or_insert_with(|| Box::new(Turn::new(id)));
        (turn, &mut self.stream)
    }

    /// Records a step of the current lane. Only a preset knows how many ticks its step took.
    pub(super) fn step(
        &mut self,
        time: u64,
        workload: &Workload,
        preset_ticks: Option<u64>,
        usage: Option<Usage>,
    ) {
        let lane = &mut self.lanes.all[self.current];
        let id = lane.stack.lane;
        if let Some(requests) = &workload.requests {
            self.stream.batch(id, &mut lane.batches, requests);
        }
        let load = Load {
            preset_ticks,
            batch: workload.batch,
            tokens: workload.tokens,
        };
        self.stream.step(id, time, &workload.phase, load, usage);
    }

    /// Sets arguments of the innermost section that is open on the current lane.
    pub fn annotate(&mut self, values: &[(String, inferprof::Value)]) {
        if let Some(open) = self.lanes.all[self.current].stack.open.last_mut() {
            self.stream.annotate(open, values);
        }
    }

    /// Opens a section on the current lane. Its clock starts last of all, after `prepare`.
    #[inline(always)]
    pub(super) fn open(
        &mut self,
        parent: PathId,
        name: &SectionName,
        owner: usize,
        prepare: impl FnOnce(&mut Open),
    ) {
        let lane = &mut self.lanes.all[self.current];
        let nests_on_thread = matches!(lane.base, Base::Root);
        let open = lane
            .stack
            .push(&mut self.stream, parent, name, owner, nests_on_thread);
        prepare(open);
        open.start = self.stream.now();
    }

    /// Records the current lane's innermost section that `matches`, and returns whether one did.
    #[inline(always)]
    pub(super) fn close(&mut self, end: u64, matches: impl Fn(&Open) -> bool) -> bool {
        let stack = &mut self.lanes.all[self.current].stack;
        stack.close(&mut self.stream, end, matches)
    }
}
