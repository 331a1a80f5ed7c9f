//! Renders results. Nothing here computes a figure, and users' text never becomes markup or a control code.

pub mod document;
pub mod escape;
mod json;
pub mod sections;
pub mod units;
