//! A server's work: its steps by phase and by load, and its requests.

mod breakdown;
mod focus;
pub(crate) mod loops;
mod requests;
mod seam;
mod serving_steps;
#[cfg(test)]
mod tests;

pub(crate) use breakdown::StepWarmUp;
pub use breakdown::{LoadBand, LoadKind, PhaseBreakdown, StepPart, StepSamples};
pub use focus::{Focus, NoMatch, drop_presets_idle, host_costs};
pub(crate) use requests::time_request;
pub use requests::{
    RequestParts, RequestReport, RequestSamples, TimedRequest, fill_in_first_tokens,
    slowest_requests,
};
pub(crate) use seam::Seam;
pub(crate) use serving_steps::ServingSteps;
