//! Where the time goes: statistics of sections and metrics, over one run or several.

mod filter;
mod samples;
mod self_time;
mod statistics;
mod tracing_cost;

pub use filter::PathFilter;
pub use samples::{RunSummary, Samples};
pub use statistics::{Clock, Distribution, MetricStatistics, SectionReport, SectionRow, SectionStatistics};
pub use tracing_cost::TracingCost;
