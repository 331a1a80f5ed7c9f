//! The result of `compare` and `bench`.

mod doubts;
mod json;
mod page;
mod wording;

pub use doubts::missing_work;
pub(crate) use doubts::reasons;
pub use json::write_json;
pub(crate) use json::{ComparisonJson, to_json};
pub use page::page;
pub(crate) use wording::{deciding_figure, reason};
