//! A page of headings, paragraphs and tables, written once and shown as plain text, as Markdown or in HTML.

mod block;
mod page;
mod table;
mod target;

pub(crate) use block::HtmlBlock;
pub use page::Document;
pub(crate) use table::NAME_COLUMNS;
pub use table::Table;
pub use target::Target;
