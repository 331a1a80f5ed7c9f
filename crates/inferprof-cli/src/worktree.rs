//! A temporary checkout of one git revision. The user's own files and index stay as they are.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::Error;

pub struct Worktree {
    pub root: PathBuf,
    /// The user's own.
    pub checkout: PathBuf,
    /// What corresponds to the working directory.
    pub working_directory: PathBuf,
}

/// The user's hooks are for their own checkout.
pub fn git_in(folder: &Path) -> Command {
    let mut command = Command::new("git");
    command.current_dir(folder).args(["-c", "core.hooksPath=/dev/null"]).env_remove("GIT_INDEX_FILE");
    command
}

pub fn git(command: &mut Command) -> Result<String, Error> {
    let output = command.output().map_err(|cause| Error::Launch { program: "git".into(), cause })?;
    match output.status.success() {
        true => Ok(String::from_utf8_lossy(&output.stdout).trim_end().to_owned()),
        false => Err(Error::Usage(format!("git: {}", String::from_utf8_lossy(&output.stderr).trim()))),
    }
}

impl Worktree {
    pub fn add(revision: &str, root: &Path) -> Result<Self, Error> {
        let prefix = git(Command::new("git").args(["rev-parse", "--show-prefix"]))?;
        let commit = git(Command::new("git").args([
            "rev-parse",
            "--verify",
            "--end-of-options",
            &format!("{revision}^{{commit}}"),
        ]))
        .map_err(|_| Error::Usage(format!("'{revision}' is no revision of this repository")))?;
        git(Command::new("git").args(["worktree", "add", "--quiet", "--detach"]).arg(root).arg(commit))?;
        let checkout = git(Command::new("git").args(["rev-parse", "--show-toplevel"]))?.into();
        Ok(Self { root: root.canonicalize()?, checkout, working_directory: root.join(prefix) })
    }
}

impl Drop for Worktree {
    fn drop(&mut self) {
        let _ = git(Command::new("git").args(["worktree", "remove", "--force"]).arg(&self.root));
    }
}
