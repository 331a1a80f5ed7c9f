//! Puts findings into words.

mod device;
mod host;
mod trace;
mod word;
mod wording;
mod xla;

pub use word::word;
