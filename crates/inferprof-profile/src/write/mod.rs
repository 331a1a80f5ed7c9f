//! Exports to other tools' formats.

pub mod chrome;
pub mod line_profiler;
pub mod parquet;
mod tracks;
