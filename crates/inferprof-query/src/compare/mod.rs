//! Are the new runs slower than the baseline? The regression gate takes each run as one observation.

mod figures;
mod question;
mod results;
mod windows;

pub use figures::Figures;
pub use question::{CompareRequest, CompareResult, answer};
pub use results::ResultFiles;
