//! Gives each nanosecond that the GPU waited for the host to a named range on the thread that it waited for.

mod segments;
mod stacks;
mod tally;
mod tree;

pub use stacks::{Level, Stacks};
pub use tally::{Blame, Culprit, OUTSIDE};
pub use tree::{Attribution, RangeTime, TreeRow};
