//! The result of `inferprof explain`.

mod evidence;
mod json;
mod page;
mod words;

pub use json::write_json;
pub use page::page;
pub(crate) use page::steps_table;
pub(crate) use words::{OUTSIDE_SECTIONS, answer, evidence, place, process};
