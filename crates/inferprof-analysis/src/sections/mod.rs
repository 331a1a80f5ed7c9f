//! Where the time goes: statistics of sections and metrics, over one run or several.

mod filter;
mod samples;
mod self_time;
mod statistics;

pub use filter::PathFilter;
pub use samples::{RunSummary, Samples};
pub use statistics::{Distribution, MetricStatistics, SectionReport, SectionRow, SectionStatistics};
