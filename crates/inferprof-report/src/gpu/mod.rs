//! The result of `inferprof analyze`.

mod answer;
mod cb_timing;
mod data;
mod findings;
mod page;
mod scaling;

use inferprof_analysis::gpu::Analysis;
use inferprof_analysis::gpu::baseline::{BaselineComparison, Handoff};
use inferprof_analysis::gpu::lanes::Lanes;

use crate::json::spelled;
pub(crate) use answer::{answer, comparing_command, next_command, qualification};
pub use cb_timing::write_cb_timing;
pub use data::{to_json, write_json};
pub(crate) use findings::word;
pub(crate) use page::evidence_page;
pub use page::page;
pub use scaling::{scaling_page, write_scaling_json};

/// An analysis, and what else was asked for along with it.
pub struct Outcome {
    pub analysis: Analysis,
    pub baseline: Option<(BaselineComparison, Handoff)>,
    pub lanes: Option<Lanes>,
    pub workflow: Option<inferprof_analysis::workflow::Workflow>,
    /// The inputs as a shell would take them, for the command to run next.
    pub inputs: String,
}
