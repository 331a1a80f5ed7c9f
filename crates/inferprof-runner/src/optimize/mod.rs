//! The optimisation loop. All that it keeps lies under the repository's git folder.
//!
//! `session` holds the state. `start`, `baseline`, `rounds`, `judge` and `finish` are the stages, in their order.

mod agent;
mod baseline;
mod changes;
mod command_words;
mod edits;
mod figures;
mod fingerprints;
mod finish;
mod guard;
mod harness;
mod home;
mod hotspots;
mod judge;
mod plan;
mod protection;
mod reports;
mod rewrites;
mod rounds;
mod session;
mod shared;
mod shell;
mod snapshot;
mod start;
mod survey;
mod test_choice;
mod trees;
mod trial;

pub use plan::Plan;
pub use reports::check_report_folder;
pub use session::Session;
