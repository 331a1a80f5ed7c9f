//! Reads inferprof's own recordings, whose bytes `inferprof::format` describes.

mod calendar;
mod capped;
mod completion;
mod frames;
mod gpu;
mod identify;
mod index;
mod line_notes;
mod lines;
mod log;
mod log_files;
mod phase_shares;
mod plan;
mod records;
mod requests;
mod run;
mod steps;
mod stored_paths;
mod stretch;
mod survey;
mod targets;
mod ticks;

pub use calendar::Calendar;
pub use capped::{OlderParts, deletion_warning};
pub use identify::{identify, is_named_like_log};
pub use log::{Log, LogSummary};
pub use run::{conclude, read, unless_deleted};
pub use steps::read_usage;
pub use stretch::{Stretch, with_stretches};
pub use targets::Targets;
