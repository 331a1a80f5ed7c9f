//! Pure functions from a profile to an answer. Nothing here does I/O or knows a file format.

mod analyze_result;
pub mod blamed;
pub mod compare;
mod distribution;
mod durations;
pub mod gpu;
pub mod interval_set;
pub mod lines;
pub mod optimize;
pub mod overview;
pub mod percentiles;
pub mod sections;
mod served;
pub mod serving;
mod sketch;
pub mod slow_steps;
mod steps;
#[cfg(test)]
mod test_trace;
mod timeline;
pub mod tracks;
pub mod workflow;

pub use analyze_result::AnalyzeResult;
pub use served::Served;
