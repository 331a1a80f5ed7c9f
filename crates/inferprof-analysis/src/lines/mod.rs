//! Line timings, ranked and classified.
//!
//! `syntax` parses each timed function, and `body` joins its statements with their timings. `spots` groups the
//! statements, `classify` says what kind of cost each group is, and `options` says what can be done about it.

pub mod baseline;
mod body;
mod call_graph;
mod class;
mod classify;
mod hotspot;
mod loop_notes;
mod openers;
mod options;
mod pattern;
mod ranking;
mod report;
mod section_places;
mod spots;
mod syntax;
#[cfg(test)]
mod tests;
mod thresholds;

pub use class::{Class, Severity};
pub use hotspot::Hotspot;
pub use loop_notes::LoopNote;
pub use options::{FixOption, Risk};
pub use report::{Callee, FunctionReport, LineReport};
