//! Streams the items of the large array in a JSON trace, getting past the damage that real traces have.

mod document;
mod limits;
mod numbers;
mod object;
mod recovery;
mod repair;
mod scout;
mod window;

pub use document::{Visitor, read};
pub use limits::MAX_ITEM_BYTES;
pub use numbers::scaled;
pub use object::{Flaw, Raw, members};
pub use scout::Item;
