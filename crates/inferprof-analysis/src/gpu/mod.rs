//! Says whether the GPU waits for the host, on what, and how much a fix could gain.

mod analyse;
pub mod baseline;
mod blame;
pub(crate) mod classes;
mod cluster;
mod collectives;
mod conclusion;
mod device_report;
mod devices;
mod efficiency;
mod findings;
mod host_overhead;
pub mod lanes;
pub(crate) mod moments;
mod options;
pub mod replay;
mod result;
mod rounds;
pub mod scaling;
mod step_report;
mod straggler;
mod study;
#[cfg(test)]
mod tests;
mod thresholds;
mod verdict;
mod work;

pub use crate::steps::StepSource;
pub use crate::timeline::Figures;
pub use blame::{Attribution, Level, OUTSIDE, RangeTime, TreeRow};
pub use cluster::{Cluster, RankSummary};
pub use conclusion::{Caveat, Conclusion, MainCost, NextAction};
pub use device_report::DeviceReport;
pub use efficiency::OperatorEfficiency;
pub use findings::{
    CallTime, Cause, Compiler, Confidence, Copies, Finding, KernelShare, StartUp, SyncPlace,
};
pub use host_overhead::HostOverhead;
pub use options::Options;
pub use result::{Analysis, Headline};
pub use step_report::{StepReport, StepTotals};
pub use straggler::{Basis, Straggler};
pub use study::Study;
pub use thresholds::{OverheadThresholds, Thresholds};
pub use verdict::{Balance, Verdict};
pub use work::Work;
