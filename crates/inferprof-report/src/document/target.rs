//! What a row of a table is about. On the HTML page, the row leads to that place in the timeline.

use inferprof_analysis::gpu::Level;
use inferprof_analysis::tracks::Purpose;
use inferprof_profile::{Interval, LaneId, Nanos};

/// Gaps and kernels are those of the device that decides the verdict.
#[derive(Clone, Debug)]
pub enum Target {
    /// This counts from the start of the trace.
    Gap {
        at: Nanos,
        length: Nanos,
    },
    /// These are the gaps that are blamed on a range.
    Blamed {
        name: String,
        level: Option<Level>,
    },
    /// These are the host's ranges of one name. Without a level, they may be of any.
    Ranges {
        name: String,
        level: Option<Level>,
    },
    /// These are the kernels with this full name.
    Kernels(String),
    Class(String),
    Purpose(Purpose),
    /// This is the device with this id.
    Device(String),
    Step {
        lane: LaneId,
        interval: Interval,
    },
    Stretch(Interval),
}
