//! Nsight Systems: its SQLite export, or a report that its own command can export.

mod activities;
mod configurations;
mod devices;
mod files;
mod ids;
mod nvtx;
mod strings;
mod synchronisation;
mod tables;
#[cfg(test)]
mod tests;

pub use files::{is_named_like_report, read, recognise};
