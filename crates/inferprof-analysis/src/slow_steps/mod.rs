//! Which steps were slow for their load, and why.
//!
//! [`Explanation`] judges a recording with hindsight. A running process judges its own steps with the same
//! [`LoadFit`] and [`Case`], from its recent ones.

mod cause;
mod chart;
mod contents;
mod creep;
mod diagnosis;
mod expected;
mod explanation;
mod fit;
mod peers;
mod phase;
mod request;
mod samples;
mod spells;
mod stragglers;
#[cfg(test)]
mod tests;
mod thresholds;

pub use cause::{Cause, Diagnosis, Evidence};
pub use chart::{ChartedStep, StepChart};
pub use creep::Creep;
pub use diagnosis::Case;
pub use explanation::{CauseGroup, Explanation, Question};
pub use fit::{Load, LoadFit, Tolerance, suspect_from};
pub use peers::{Observed, Part};
pub use phase::JudgedStep;
pub use request::ExplainedRequest;
pub use spells::SlowSpell;
pub use thresholds::{DELAY_BY_SET_UP, FEWEST_STEPS, FEWEST_WITH_HINDSIGHT};
