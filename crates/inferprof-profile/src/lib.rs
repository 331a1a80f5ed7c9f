//! The one model in the middle: every reader produces a [`Profile`], and every export starts from one.

mod model;
pub mod read;
pub mod write;

pub use model::*;
