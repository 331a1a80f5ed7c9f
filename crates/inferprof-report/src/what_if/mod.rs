//! The result of `inferprof whatif`.

mod json;
mod page;
mod words;

pub use json::write_json;
pub(crate) use page::flags_page;
pub use page::page;
pub(crate) use words::answer;
