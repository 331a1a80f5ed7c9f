//! The work that has effects: it runs workloads, benchmarks and the optimisation loop, and it saves files.
//!
//! Nothing here prints. What the user should hear along the way goes to the [`Console`] of a [`Context`].

#[cfg(target_os = "linux")]
pub mod attach;
pub mod baselines;
pub mod bench;
mod context;
pub mod doctor;
mod error;
pub mod files;
mod line_profiling;
pub mod live;
pub mod optimize;
pub mod page;
pub mod pause;
mod python_startup;
pub mod reactor_files;
mod recording;
mod result_file;
pub mod run;
mod shell_arguments;
mod workload;
mod worktree;

pub use context::{Console, Context};
pub use error::Error;
pub use line_profiling::{LineRequest, write_line_profiler_text};
pub use shell_arguments::shell_arguments;
