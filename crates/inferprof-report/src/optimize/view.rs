//! What the report of a loop is made from.

use std::path::{Path, PathBuf};

use inferprof_analysis::optimize::{Journal, Stop};

pub struct View<'a> {
    pub journal: &'a Journal,
    /// The loop started from this commit.
    pub base: &'a str,
    /// The folder holds the recordings, the reports and the patches.
    pub folder: &'a Path,
    pub recordings: PathBuf,
    /// Edits go here, until the loop is finished.
    pub worktree: Option<PathBuf>,
    pub is_by_hand: bool,
    /// This is a reason to stop that a person has yet to act on.
    pub advice: Option<Stop>,
}
