//! The one model in the middle: every reader produces a [`Profile`], and every analysis starts from one.
//!
//! Each table has a file of its own, and any table may be empty. Rows refer to each other by id. The readers have
//! already turned names into kinds and roles, so names are only for display. Nothing here does I/O.

mod activities;
mod appending;
pub mod clues;
mod devices;
mod engine;
mod events;
pub mod file_path;
mod frames;
mod ids;
mod lanes;
mod lines;
mod meanings;
mod names;
mod operands;
mod paths;
mod profile;
mod range_table;
mod ranges;
mod requests;
mod run;
mod span_queries;
mod spans;
pub mod standard_sections;
mod time;
pub mod units;
mod untimed;
mod waits;
mod warning;
mod window;
mod work;

pub use activities::{
    Activity, ActivityClass, ActivityKind, Bytes, Collective, Configuration, CopyDirection,
    KernelClass, Launch, Memory,
};
pub use appending::TableLengths;
pub use devices::{Device, DeviceId, Evidence, Peaks, Stream};
pub use engine::{Engine, Fix};
pub use events::{Better, Mark, MetricSample, StepEnd};
pub use frames::{Frame, FrameId, Location};
pub use lanes::{Lane, LaneId, Process, ProcessId};
pub use lines::{LineCall, LineTimings, TimedFunction, TimedLine};
pub use meanings::{Category, DECODE, Meaning, Meanings, PREFILL, Role, Speculation, StepMarker};
pub use names::{NameId, NameSet, Names};
pub use operands::{Arithmetic, DataType, Operand};
pub use paths::{MOST_DEPTH, PathId, Paths, escape_name};
pub use profile::Profile;
pub use range_table::Ranges;
pub use ranges::{CallKind, HostRange, OverheadKind, RangeClass, RangeId, RangeKind};
pub use requests::{Ending, Request, Stint};
pub use run::{Capabilities, Format, REACTOR_METADATA_NAMES, Run, Source};
pub use spans::{Args, HostOnly, Span, SpanDetail, SpanTime, Spans};
pub use time::{Interval, Nanos, Time};
pub use untimed::{APPLIED_SKIP_KEY, Summary, Untimed};
pub use waits::{Awaited, GpuEvent, GpuEventId, Wait, Waiter};
pub use warning::{BlindSpot, FileFlaw, SizeCapLoss, Warning};
pub use work::{Exit, StepGroup, StepKind, Tally, Unit, WholeTime, Work};

#[cfg(test)]
mod tests {
    use super::{Activity, HostRange, Span};

    /// A trace can have ten million rows, and has to fit into a gibibyte.
    #[test]
    fn the_rows_of_the_large_tables_stay_small() {
        assert_eq!(size_of::<Span>(), 28);
        assert_eq!(size_of::<HostRange>(), 28);
        assert_eq!(size_of::<Activity>(), 72);
    }
}
