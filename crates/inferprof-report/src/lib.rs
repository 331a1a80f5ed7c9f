//! Renders results as text, Markdown, CSV, JSON, pictures and the page.
//!
//! Nothing here decides anything or computes a figure, and users' text never becomes markup or a control code.

pub mod analyze;
pub mod attach;
pub mod chart;
pub mod compare;
pub mod document;
pub mod escape;
pub mod explain;
pub mod export;
pub mod gpu;
pub mod html;
mod json;
pub mod lines;
pub mod machine;
pub mod optimize;
pub mod sections;
mod serving;
pub mod shell;
#[cfg(test)]
mod tests;
pub mod top;
pub mod units;
pub mod what_if;
pub mod workflow;
