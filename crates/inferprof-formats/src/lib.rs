//! Finds the runs in files and folders, reads them into profiles, and writes exports.
//!
//! Each format has a folder, and an entry in `readers.rs`. Formats are told apart by content. Every load goes
//! through one `ProfileBuilder`, which has `classify` turn each distinct name into kinds and roles.

mod benchmark;
mod builder;
mod catalog;
mod chrome;
mod classify;
pub mod confinement;
mod correlations;
mod error;
mod exits;
mod file_ids;
mod folder;
mod foreign;
mod identify;
mod impossible;
mod input;
mod json;
mod line_profiler;
mod memory;
mod nesting;
mod nsys;
mod operands;
#[cfg(feature = "parquet")]
mod parquet;
mod pieces;
mod place;
mod reactor;
mod reader;
mod readers;
mod recording;
mod roboflow;
mod rocprofv3;
mod sqlite;
mod stored_run;
#[cfg(test)]
mod testing;
mod waits;
pub mod write;
mod xla_rows;
mod xplane;

pub use benchmark::{BenchmarkResult, find_result_files, read_benchmark_results};
pub use builder::LoadOptions;
pub use catalog::Catalog;
pub use error::{Cause, ReadError};
pub use exits::ExitFile;
pub use folder::{ReadableFile, readable_files};
pub use input::Progress;
pub use memory::room_for_tables;
pub use nesting::{has_named_sections, use_operators_as_sections};
pub use pieces::{FileOutline, RunFile, RunOutline};
pub use recording::{Calendar, Stretch, deletion_warning, read_usage};
pub use stored_run::StoredRun;
