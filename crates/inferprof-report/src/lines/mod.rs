//! The result of `inferprof lines`.

mod changes;
mod json;
mod listing;
mod page;
mod wording;

pub use changes::changes_page;
pub use json::{LinesJson, to_json, write_json};
pub use page::{hotspots_page, page};
pub(crate) use wording::{class, class_and_source, headline, note, option, place};
pub use wording::{evidence, short_path};
