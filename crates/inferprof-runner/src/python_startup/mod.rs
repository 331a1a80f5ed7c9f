//! A `sitecustomize` of ours on a command's PYTHONPATH. It makes a program import from a worktree, and starts
//! inferprof where the package's own `inferprof.pth` cannot.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use inferprof::internal::variables;
use regex::{NoExpand, Regex};
use serde::Deserialize;
use tempfile::TempDir;

use crate::{Context, Error};

const PYTHON_PATH: &str = "PYTHONPATH";
const FILE_WATCHER: &str = "file_uses.py";
const FILE_USES: &str = "file_uses.jsonl";

/// This is one thing that a Python process did with a file or a module.
#[derive(Deserialize)]
pub struct FileUse {
    pub kind: UseKind,
    /// This is the file's real path, or the top-level name of an imported module.
    pub name: String,
    /// This is the file of the code that did it, apart from any library in between. It may be empty.
    pub user: String,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum UseKind {
    Imported,
    Ran,
    Read,
    Wrote,
}

pub struct Startup {
    /// This holds the module, and the files in which the module tells us what it has seen.
    folder: TempDir,
}

impl Startup {
    pub fn new_in(parent: &Path) -> Result<Self, Error> {
        let folder = tempfile::tempdir_in(parent)?;
        fs::write(
            folder.path().join("sitecustomize.py"),
            include_str!("sitecustomize.py"),
        )?;
        Ok(Self { folder })
    }

    /// Python reads `.pth` files only in its own folders of packages. So a run needs our
    /// `sitecustomize` only where inferprof is found through PYTHONPATH, and otherwise leaves that variable alone.
    pub fn unless_installed(context: &Context) -> Option<Self> {
        let python_path = env::var_os(PYTHON_PATH)?;
        if !env::split_paths(&python_path).any(|folder| folder.join("inferprof.pth").exists()) {
            return None;
        }
        let temporary = env::temp_dir();
        match Self::new_in(&temporary) {
            Ok(startup) => Some(startup),
            Err(error) => {
                context.warn(format!(
                    "inferprof is only on PYTHONPATH, and {} is unusable ({error}), so lines and engines are timed \
                     only in programs that import it; set TMPDIR",
                    temporary.display()
                ));
                None
            }
        }
    }

    pub fn apply_to(&self, command: &mut Command) {
        put_first_on_python_path(command, vec![self.folder.path().to_owned()]);
    }

    /// Makes the command import from `worktree` what it would import from `checkout`, or from an installed copy.
    pub fn run_from(&self, command: &mut Command, checkout: &Path, worktree: &Path) {
        let own = self.folder.path();
        put_first_on_python_path(
            command,
            vec![own.to_owned(), worktree.join("src"), worktree.to_owned()],
        );
        command
            .env(variables::CHECKOUT, checkout)
            .env(variables::WORKTREE, worktree)
            .env(variables::STARTUP, own);
    }

    /// Rewrites a shell command for [`Self::run_from`], so that a `PYTHONPATH=…` in it does not push us out.
    pub fn kept_on_path(text: &str) -> String {
        let assignment = Regex::new(r"\bPYTHONPATH=").expect("a valid pattern");
        let with_ours_first = format!(r#"PYTHONPATH="${}":"#, variables::STARTUP);
        assignment
            .replace_all(text, NoExpand(&with_ours_first))
            .into()
    }

    /// Returns whether any Python has loaded the module since the last time that this was asked.
    pub fn take_loaded(&self) -> bool {
        fs::remove_file(self.folder.path().join("loaded")).is_ok()
    }

    /// Returns the name of a clock that a program has replaced, since the last time that this was asked.
    pub fn take_replaced_clock(&self) -> Option<String> {
        let path = self.folder.path().join("replaced");
        let name = fs::read_to_string(&path).ok()?;
        fs::remove_file(path).ok().map(|()| name)
    }

    /// Returns what `run` returns, and what the Python processes that it started did with files.
    pub fn watching_files<T>(&self, run: impl FnOnce() -> T) -> Result<(T, Vec<FileUse>), Error> {
        let [watcher, notes] = [FILE_WATCHER, FILE_USES].map(|name| self.folder.path().join(name));
        fs::write(&watcher, include_str!("file_uses.py"))?;
        fs::write(&notes, "")?;
        let result = run();
        fs::remove_file(watcher)?;
        let notes = fs::read_to_string(notes)?;
        // A process that is killed may leave half a line.
        let uses = notes.lines().flat_map(serde_json::from_str);
        Ok((result, uses.collect()))
    }

    /// Checks whether the commands so far have used the user's own checkout. That gives a warning if it was put
    /// right, and an error if not.
    pub fn check_imports(&self) -> Result<Option<String>, Error> {
        let noted = |name| fs::read_to_string(self.folder.path().join(name)).ok();
        if let Some(script) = noted("escaped") {
            return Err(Error::Usage(format!(
                "a command runs {script} from your own checkout, where no change can reach it; name it by a relative \
                 path"
            )));
        }
        Ok(noted("redirected").map(|module| {
            format!(
                "{module} would have been imported from your own checkout, as with an editable install; such imports \
                 are redirected to the worktree"
            )
        }))
    }
}

fn put_first_on_python_path(command: &mut Command, mut folders: Vec<PathBuf>) {
    let earlier = env::var_os(PYTHON_PATH).unwrap_or_default();
    // An empty entry stands for the working directory, but an empty variable has no entries.
    if !earlier.is_empty() {
        folders.extend(env::split_paths(&earlier));
    }
    command.env(PYTHON_PATH, env::join_paths(folders).unwrap_or(earlier));
}
