//! Finding the runs in files and folders, and reading them. Formats are told apart by content.

mod catalog;
mod error;
mod input;
mod recording;

pub use catalog::{Catalog, StoredRun};
pub use error::{Cause, ReadError};
