//! The loop's own checkouts. The user's files, index and branch are only ever read.

use std::fmt::Display;
use std::fs;
use std::path::{Path, PathBuf};

use inferprof::format::LOG_EXTENSION;
use serde::{Deserialize, Serialize};

use crate::worktree::{Origin, Worktree, git, git_in, is_cache};
use crate::{Context, Error};

/// A larger untracked file is copied like an ignored one, and stays out of the user's git objects.
const COMMITTED_BYTES: u64 = 32 << 20;
/// Git lists a submodule with this mode.
const SUBMODULE_MODE: &str = "160000";

#[derive(Clone, Copy, PartialEq)]
pub enum Tree {
    /// Changes are made here. Nothing of ours runs in this tree, so all that differs in it is the change.
    Work,
    /// This tree holds the code that a change is measured against.
    Old,
    /// This tree holds the code that is tested, profiled and measured.
    New,
}

#[derive(Serialize, Deserialize)]
pub struct Trees {
    #[serde(flatten)]
    pub origin: Origin,
    /// This is the user's working directory within their checkout.
    pub prefix: PathBuf,
}

impl Trees {
    pub fn new(folder: &Path, shared: &[PathBuf]) -> Result<Self, Error> {
        let mut origin = Origin::here(folder, shared)?;
        origin.carried = carried_files(&origin.root)?;
        Ok(Self {
            origin,
            prefix: Origin::prefix()?,
        })
    }

    /// Returns the user's checkout.
    pub fn root(&self) -> &Path {
        &self.origin.root
    }

    /// Returns the loop's own folder.
    pub fn folder(&self) -> &Path {
        &self.origin.folder
    }

    /// Returns the folder with the runs that the loop keeps.
    pub fn recordings(&self) -> PathBuf {
        self.folder().join("profiling")
    }

    /// Returns the folder with the runs of changes that were rolled back.
    pub fn rolled_back_recordings(&self) -> PathBuf {
        self.folder().join("rolled_back")
    }

    /// Returns the file with the output of the latest command.
    pub fn output_log(&self) -> PathBuf {
        self.folder().join("last_output.log")
    }

    pub fn worktree(&self, tree: Tree) -> Worktree<'_> {
        self.origin.worktree(match tree {
            Tree::Work => "work",
            Tree::Old => "old",
            Tree::New => "new",
        })
    }

    pub fn path(&self, tree: Tree) -> PathBuf {
        self.worktree(tree).path
    }

    pub fn working_directory(&self, tree: Tree) -> PathBuf {
        self.path(tree).join(&self.prefix)
    }

    /// Runs git in the user's repository, and returns its output.
    pub fn git(&self, arguments: &[&str]) -> Result<String, Error> {
        git(git_in(self.root()).args(arguments))
    }

    fn name(&self) -> impl Display {
        self.folder().file_name().unwrap_or_default().display()
    }

    fn pin_reference(&self) -> String {
        format!("refs/inferprof/base-of-{}", self.name())
    }

    fn is_ancestor(&self, old: &str, new: &str) -> bool {
        self.git(&["merge-base", "--is-ancestor", old, new]).is_ok()
    }

    /// Keeps `git gc` from deleting a commit of uncommitted work, until the trees are removed.
    pub fn pin(&self, base: &str) -> Result<(), Error> {
        if !self.is_ancestor(base, "HEAD") {
            self.git(&["update-ref", &self.pin_reference(), base])?;
        }
        Ok(())
    }

    /// Returns a branch that has `commit`. One that the user has added to or checked out is never moved.
    pub fn publish(&self, commit: &str) -> Result<String, Error> {
        let stem = format!("inferprof/{}", self.name());
        let mut branch = stem.clone();
        let mut number = 1;
        while let Ok(tip) = self.git(&["rev-parse", "--verify", &format!("refs/heads/{branch}")]) {
            if self.is_ancestor(commit, &tip) {
                return Ok(branch);
            }
            // Git refuses to move a branch that is checked out.
            if self.is_ancestor(&tip, commit)
                && self.git(&["branch", "--force", &branch, commit]).is_ok()
            {
                return Ok(branch);
            }
            number += 1;
            branch = format!("{stem}-{number}");
        }
        self.git(&["branch", &branch, commit])?;
        Ok(branch)
    }

    /// Returns whether `commit` has `file`, which is given from the repository's root.
    pub fn has_file(&self, commit: &str, file: &Path) -> bool {
        self.git(&["cat-file", "-e", &format!("{commit}:{}", file.display())])
            .is_ok()
    }

    /// Returns whether `file` is the user's own copy of a file in `commit`.
    pub fn is_users_own(&self, file: &str, commit: &str) -> bool {
        let inside = Path::new(file).strip_prefix(self.root());
        inside.is_ok_and(|inside| self.has_file(commit, inside))
    }

    pub fn files_of(&self, commit: &str) -> Result<Vec<String>, Error> {
        self.git(&["ls-tree", "-r", "-z", "--name-only", commit])
            .map(entries)
    }

    pub fn changed_files(&self, from: &str, to: &str) -> Result<Vec<String>, Error> {
        self.git(&["diff-tree", "-r", "-z", "--name-only", from, to])
            .map(entries)
    }

    /// Makes `tree` hold `commit` and nothing that was done in it before. Returns warnings.
    pub fn check_out(
        &self,
        tree: Tree,
        commit: &str,
        context: &Context,
    ) -> Result<Vec<String>, Error> {
        let warnings = self.worktree(tree).check_out(commit, context)?;
        fs::create_dir_all(self.working_directory(tree))?;
        Ok(warnings)
    }

    pub fn remove(&self) {
        for tree in [Tree::Work, Tree::Old, Tree::New] {
            self.worktree(tree).remove();
        }
        self.origin.remove_store();
        let _ = self.git(&["update-ref", "-d", &self.pin_reference()]);
    }
}

/// Splits a listing that was asked for with `-z`.
fn entries(listing: String) -> Vec<String> {
    listing
        .split('\0')
        .filter(|name| !name.is_empty())
        .map(|name| name.trim_end_matches('/').to_owned())
        .collect()
}

/// Returns whether `path` is a log, or a file that goes with one.
fn is_recording(path: &Path) -> bool {
    path.with_extension(LOG_EXTENSION).exists()
}

/// Returns the ignored files, recordings, large untracked files, nested repositories and submodules.
fn carried_files(root: &Path) -> Result<Vec<String>, Error> {
    let list = |flags: &[&str]| git(git_in(root).args(["ls-files", "-z"]).args(flags)).map(entries);
    let mut carried = list(&["--others", "--ignored", "--exclude-standard", "--directory"])?;
    // Git also lists a folder that holds nothing but ignored files, and then those.
    carried.dedup_by(|inner, outer| Path::new(inner).starts_with(outer));
    for name in list(&["--others", "--exclude-standard"])? {
        let path = root.join(&name);
        let is_bulky = path
            .symlink_metadata()
            .is_ok_and(|found| found.is_dir() || found.len() > COMMITTED_BYTES);
        if is_bulky || is_recording(&path) {
            carried.push(name);
        }
    }
    for entry in list(&["--stage"])? {
        if entry.starts_with(SUBMODULE_MODE)
            && let Some((_, submodule)) = entry.split_once('\t')
        {
            carried.push(submodule.to_owned());
        }
    }
    carried.retain(|name| !is_cache(Path::new(name)));
    Ok(carried)
}
