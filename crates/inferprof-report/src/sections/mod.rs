//! Section statistics as a page, as JSON and as CSV.

mod csv;
mod extras;
mod facts;
mod json;
mod page;

pub use self::csv::write_csv;
pub(crate) use extras::extras_page;
pub(crate) use facts::facts;
pub use json::write_json;
pub(crate) use page::caveats;
pub use page::{Layout, page};
