//! Where the time goes: statistics of sections and metrics, over one run or several.
//!
//! A [`Gatherer`] reduces a file to its samples, [`Samples`] pools those of any files and runs, and [`SectionReport`] summarises them.

mod filter;
mod gatherer;
mod metrics;
mod nested_time;
mod report;
mod run_pool;
mod run_summary;
mod samples;
mod section_samples;
mod self_time;
mod shapes;
mod statistics;
#[cfg(test)]
mod tests;
mod thresholds;
mod tracing_cost;
mod tree;
mod warm_up;

pub use crate::distribution::Distribution;
pub use crate::durations::Durations;
pub use crate::sketch::SKETCH_ERROR;
pub use filter::PathFilter;
pub use gatherer::{FileSamples, Gatherer};
pub use metrics::{MetricSamples, MetricStatistics};
pub use report::SectionReport;
pub use run_pool::RunPool;
pub use run_summary::RunSummary;
pub use samples::Samples;
pub use section_samples::{Clock, RankTotal, SectionSamples};
pub use shapes::{Quartiles, SampleGroup, Shape};
pub use statistics::SectionStatistics;
pub use tracing_cost::TracingCost;
pub use tree::SectionRow;
