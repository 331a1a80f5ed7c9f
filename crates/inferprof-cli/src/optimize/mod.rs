//! The optimisation loop. All that it keeps lies under the repository's git folder.

mod baseline;
mod changes;
mod guard;
mod judge;
mod measure;
mod plan;
mod rounds;
mod session;
mod shell;
mod trees;
mod untracked;

pub use plan::Plan;
pub use session::Session;
