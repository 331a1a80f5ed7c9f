//! Exports to other tools' formats.

pub mod chrome;
mod tracks;
