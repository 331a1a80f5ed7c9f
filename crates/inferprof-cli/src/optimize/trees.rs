//! The loop's own checkouts. The user's files, index and branch are only ever read.

use std::fs;

use std::path::{Path, PathBuf};
use std::process::Command;

use serde::{Deserialize, Serialize};

use super::untracked::{COPIED_BYTES, carry, edited_sources};
use crate::Error;
use crate::worktree::{git, git_in};

const CACHES: [&str; 5] = ["__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis"];

#[derive(Clone, Copy, PartialEq)]
pub enum Tree {
    /// Where changes are made. Nothing of ours runs there, so all that differs in it is the change.
    Work,
    Old,
    New,
}

#[derive(Serialize, Deserialize)]
pub struct Trees {
    /// The user's checkout, and their working directory within it.
    pub root: PathBuf,
    pub prefix: PathBuf,
    pub folder: PathBuf,
    /// Ignored files, recordings, large untracked files and submodules, which a benchmark may need all the same.
    carried: Vec<String>,
}

fn names(listing: String) -> Vec<String> {
    listing
        .split('\0')
        .filter(|name| !name.is_empty())
        .map(|name| name.trim_end_matches('/').to_owned())
        .collect()
}

fn is_cache(path: &str) -> bool {
    path.split('/').any(|part| CACHES.contains(&part))
}

/// A log, or a file that goes with one.
fn is_recording(path: &Path) -> bool {
    path.with_extension(inferprof::format::LOG_EXTENSION).exists()
}

impl Trees {
    pub fn new(folder: PathBuf) -> Result<Self, Error> {
        let root = PathBuf::from(git(Command::new("git").args(["rev-parse", "--show-toplevel"]))?);
        let prefix = git(Command::new("git").args(["rev-parse", "--show-prefix"]))?.into();
        let list = |flags: &[&str]| git(git_in(&root).args(["ls-files", "-z"]).args(flags)).map(names);
        let mut carried = list(&["--others", "--ignored", "--exclude-standard", "--directory"])?;
        // git also lists a folder that holds nothing but ignored files, and then those.
        carried.dedup_by(|inner, outer| Path::new(inner).starts_with(outer));
        let is_bulky = |name: &String| {
            root.join(name).symlink_metadata().is_ok_and(|found| found.is_dir() || found.len() > COPIED_BYTES)
        };
        let untracked = list(&["--others", "--exclude-standard"])?;
        carried.extend(untracked.into_iter().filter(|name| is_bulky(name) || is_recording(&root.join(name))));
        carried.extend(
            list(&["--stage"])?
                .iter()
                .filter_map(|entry| Some(entry.strip_prefix("160000")?.split_once('\t')?.1.to_owned())),
        );
        carried.retain(|name| !is_cache(name));
        Ok(Self { root, prefix, folder, carried })
    }

    pub fn path(&self, tree: Tree) -> PathBuf {
        self.folder.join(["work", "old", "new"][tree as usize])
    }

    pub fn working_directory(&self, tree: Tree) -> PathBuf {
        self.path(tree).join(&self.prefix)
    }

    pub fn git(&self, arguments: &[&str]) -> Result<String, Error> {
        git(git_in(&self.root).args(arguments))
    }

    /// A commit of what is in `checkout`, on `parent`; or `parent` itself if nothing differs.
    pub fn snapshot(&self, checkout: &Path, parent: &str, message: &str) -> Result<String, Error> {
        let scratch = tempfile::tempdir_in(&self.folder)?;
        let index = scratch.path().join("index");
        let run = |arguments: &[&str]| git(git_in(checkout).env("GIT_INDEX_FILE", &index).args(arguments));
        run(&["read-tree", parent])?;
        // The user's own index knows which ignored files were added on purpose.
        let listed =
            git(git_in(checkout).args(["ls-files", "-z", "--cached", "--others", "--exclude-standard"]))?;
        let mut paths = [names(listed), names(run(&["ls-files", "-z"])?)].concat();
        paths.retain(|path| {
            !is_cache(path) && !self.carried.iter().any(|carried| Path::new(path).starts_with(carried))
        });
        let list = scratch.path().join("paths");
        fs::write(&list, paths.iter().map(|path| format!("{path}\0")).collect::<String>())?;
        let update = ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"];
        git(git_in(checkout).env("GIT_INDEX_FILE", &index).args(update).stdin(fs::File::open(list)?))?;
        let tree = run(&["write-tree"])?;
        if tree == self.git(&["rev-parse", &format!("{parent}^{{tree}}")])? {
            return Ok(parent.to_owned());
        }
        self.commit(&tree, parent, message)
    }

    pub fn commit(&self, tree: &str, parent: &str, message: &str) -> Result<String, Error> {
        let mut command = git_in(&self.root);
        if self.git(&["var", "GIT_COMMITTER_IDENT"]).is_err() {
            command.args(["-c", "user.name=inferprof", "-c", "user.email=inferprof@localhost"]);
        }
        git(command.args(["commit-tree", tree, "-p", parent, "-m", message]))
    }

    /// Returns a branch that has `commit`. One that the user has added to or checked out is never moved.
    pub fn publish(&self, commit: &str) -> Result<String, Error> {
        let is_before = |old: &str, new: &str| self.git(&["merge-base", "--is-ancestor", old, new]).is_ok();
        let stem = format!("inferprof/{}", self.folder.file_name().unwrap_or_default().display());
        let (mut name, mut number) = (stem.clone(), 1);
        while let Ok(tip) = self.git(&["rev-parse", "--verify", &format!("refs/heads/{name}")]) {
            if is_before(commit, &tip)
                || (is_before(&tip, commit) && self.git(&["branch", "--force", &name, commit]).is_ok())
            {
                return Ok(name);
            }
            number += 1;
            name = format!("{stem}-{number}");
        }
        self.git(&["branch", &name, commit]).map(|_| name)
    }

    /// Whether `file` is the user's own copy of a file in `commit`.
    pub fn is_users_own(&self, file: &str, commit: &str) -> bool {
        let inside = Path::new(file).strip_prefix(&self.root);
        inside.is_ok_and(|inside| {
            self.git(&["cat-file", "-e", &format!("{commit}:{}", inside.display())]).is_ok()
        })
    }

    /// Puts back the ignored source files that were edited in the work tree, and returns where the edits are now.
    pub fn set_ignored_edits_aside(&self) -> Result<Vec<PathBuf>, Error> {
        let (work, mut saved) = (self.path(Tree::Work), Vec::new());
        for file in self.carried.iter().flat_map(|name| edited_sources(name, &self.root, &work)) {
            let folder = tempfile::Builder::new().prefix("ignored-").tempdir_in(&self.folder)?.keep();
            let copy = folder.join(file.file_name().unwrap_or_default());
            fs::rename(work.join(&file), &copy)?;
            carry(&self.root.join(&file), &work.join(&file))?;
            saved.push(copy);
        }
        Ok(saved)
    }

    pub fn changed_files(&self, from: &str, to: &str) -> Result<Vec<String>, Error> {
        self.git(&["diff-tree", "-r", "-z", "--name-only", from, to]).map(names)
    }

    /// Makes `tree` hold `commit`, whatever state an interrupted run left it in.
    pub fn check_out(&self, tree: Tree, commit: &str) -> Result<(), Error> {
        let path = self.path(tree);
        let before =
            path.join(".git").exists().then(|| git(git_in(&path).args(["rev-parse", "HEAD"])).ok()).flatten();
        let switched = before.filter(|_| {
            git(git_in(&path).args(["checkout", "--quiet", "--force", "--detach", commit])).is_ok()
        });
        if let Some(before) = switched {
            let kept =
                self.carried.iter().map(|name| format!("--exclude=/{}", name.replace(['[', '\\'], "?")));
            git(git_in(&path).args(["clean", "-fdq", "--exclude=__pycache__"]).args(kept))?;
            // Python takes bytecode for current if its source has the same size and second.
            for file in self.changed_files(&before, commit)? {
                let _ = fs::remove_dir_all(path.join(file).with_file_name("__pycache__"));
            }
        } else {
            self.remove(tree);
            git(git_in(&self.root)
                .args(["worktree", "add", "--quiet", "--force", "--force", "--detach"])
                .arg(&path)
                .arg(commit))?;
        }
        self.carried.iter().try_for_each(|name| carry(&self.root.join(name), &path.join(name)))?;
        Ok(fs::create_dir_all(self.working_directory(tree))?)
    }

    pub fn remove(&self, tree: Tree) {
        let _ = fs::remove_dir_all(self.path(tree));
        let _ =
            git(git_in(&self.root).args(["worktree", "remove", "--force", "--force"]).arg(self.path(tree)));
    }
}
