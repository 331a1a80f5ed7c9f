//! How a new task learns its parent's path: through a context variable, which asyncio copies into it.
//!
//! Setting one costs more than the rest of a section, so a thread's own lane never does. Tasks that find it
//! unset look at the lane of the thread that runs them.

use std::sync::atomic::{AtomicBool, Ordering};

use inferprof::format::{LaneId, PathId};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::lanes::{Base, Lane, Origin};
use crate::raw::context::BytesVariable;

static ORIGIN: BytesVariable = BytesVariable::new();

/// A value for the variable, worked out under the recorder's borrow and set after it.
pub struct Bequest([u64; 3]);

impl Bequest {
    /// None for a lane that does not use the variable.
    #[inline(always)]
    pub fn of(lane: &Lane, epoch: u64) -> Option<Self> {
        let origin = match (lane.base, lane.stack.innermost_path()) {
            (Base::Root, _) => return None,
            (Base::Thread(_), None) => return Some(Self([0; 3])),
            (Base::Inherited(origin), None) => origin,
            (_, Some(path)) => Origin { lane: lane.stack.lane, path },
        };
        Some(Self([epoch, origin.lane.0, origin.path.0.into()]))
    }

    #[inline(never)]
    pub fn publish(self, py: Python) {
        // Up to Python 3.11, setting a variable can run finalisers, and one that sets it again can crash.
        static PUBLISHING: AtomicBool = AtomicBool::new(false);
        if !PUBLISHING.load(Ordering::Relaxed) {
            PUBLISHING.store(true, Ordering::Relaxed);
            ORIGIN.set(&PyBytes::new(py, self.0.map(u64::to_ne_bytes).as_flattened()));
            PUBLISHING.store(false, Ordering::Relaxed);
        }
    }
}

/// What the current context was left, unless that dates from an earlier recording.
pub fn inherited(py: Python, epoch: u64) -> PyResult<Option<Origin>> {
    Ok(ORIGIN.get(py)?.and_then(|bytes| match bytes.as_bytes().as_chunks().0 {
        &[left_in, lane, path] if u64::from_ne_bytes(left_in) == epoch => Some(Origin {
            lane: LaneId(u64::from_ne_bytes(lane)),
            path: PathId(u64::from_ne_bytes(path) as u32),
        }),
        _ => None,
    }))
}
