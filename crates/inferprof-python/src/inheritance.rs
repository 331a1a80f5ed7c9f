//! How a new task learns its parent's path: through a context variable, which asyncio copies into it.
//!
//! Keeping it current has a cost, so a thread's own lane never does. Tasks that find it
//! unset look at the lane of the thread that runs them.

use inferprof::format::{LaneId, PathId};
use pyo3::prelude::*;

use crate::lanes::{Base, Lane, Origin};
use crate::raw::variable::Variable;

static ORIGIN: Variable = Variable::new();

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
        ORIGIN.set(py, self.0);
    }
}

/// What the current context was left, unless that dates from an earlier recording.
pub fn inherited(py: Python, epoch: u64) -> PyResult<Option<Origin>> {
    let left = ORIGIN.get(py)?.filter(|[left_in, ..]| *left_in == epoch);
    Ok(left.map(|[_, lane, path]| Origin { lane: LaneId(lane), path: PathId(path as u32) }))
}
