//! The one page that shows it all. Its script gets the results as JSON and puts every name in as a text node.

mod answer;
mod details;
mod lines;
mod links;
mod page;
mod requests;
mod sections;
mod steps;
mod timeline;
mod write;

pub use page::Page;
pub use sections::MOST_SECTIONS;
