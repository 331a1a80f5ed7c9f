//! The recording format, version 3. Version 2 lacks the [index] and the record with tag 17, and
//! version 1 also the records from tag 11 on.
//!
//! A process writes one *log*: [`LOG_MAGIC`], the version as a little-endian `u32`, then
//! checksummed [frames](frame). Most frames carry a piece of a *block*, the buffer that a thread
//! fills with [records](record). While the process lives, its blocks are mapped from a second file
//! beside the log, the [buffer file](buffer_file), so that what was not yet flushed survives a
//! kill.
//!
//! Integers are LEB128 unless said otherwise; text is a byte count and UTF-8. Times are ticks of
//! the recorder's clock, which `Clock` frames tie to Unix time.

pub mod buffer_file;
mod files;
pub mod frame;
pub mod gpu;
mod ids;
pub mod index;
pub mod ledger;
mod limits;
pub mod line_cells;
mod loss;
pub mod record;
pub mod serving;
pub mod usage;
pub(crate) mod value;
mod wire;

pub use files::{
    BUFFER_EXTENSION, CRASH_KEY, DEVICE_NAME_KEY, EXIT_EXTENSION, FIRST_VERSION_WITH_EXCEPTIONS,
    GPU_TRACE_ENDING, LOG_EXTENSION, LOG_HEADER_BYTES, LOG_MAGIC, NEXT_EXTENSION, OLDER_EXTENSION,
    ORDER_FILE, OWNER_KEY, PAUSE_FILE, PRESET_CATEGORY, ROSTER_EXTENSION, VERSION, log_header,
};
pub use ids::{LaneId, PathId};
pub use limits::{
    MAX_ARGS_BYTES, MAX_DEPTH, MAX_NAME_BYTES, MAX_PATHS, MAX_TEXT_BYTES, NOTE_PIECE_BYTES,
    RESERVED_PATHS,
};
pub use loss::{LOSS_COUNTERS, Loss};
pub use wire::Malformed;
