//! Exports to other tools' formats.

pub mod chrome;
pub mod line_profiler;
mod tracks;
