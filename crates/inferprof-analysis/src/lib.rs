//! Pure functions from a profile to an answer. Nothing here does I/O or knows a file format.

pub mod compare;
pub mod cover;
pub mod gpu;
pub mod lines;
pub mod optimize;
pub mod percentiles;
pub mod sections;
pub mod tracks;
pub mod workflow;
