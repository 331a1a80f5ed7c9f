//! What a front end gives to one command.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use inferprof_formats::Catalog;
use inferprof_query::{Executor, Observer, Progress};
use inferprof_report::document::Document;

use crate::Error;
use crate::files::{self, InputFiles};

/// A console tells the user what happens while a command works. The texts may hold any characters, so a console
/// escapes them as its medium needs.
pub trait Console: Sync {
    fn note(&self, message: &str);
    fn warn(&self, message: &str);
    /// Shows a summary that is not the command's result.
    fn show(&self, summary: &Document);
    fn progress(&self, progress: Progress);
}

/// A context lasts for one command. As the observer of that command's questions it learns which files are inputs, and
/// it never saves over one of those.
pub struct Context<'a> {
    console: &'a dyn Console,
    inputs: InputFiles,
    /// This interpreter does the work that needs Python. It must have inferprof installed.
    pub python: PathBuf,
    pub executor: Option<&'a dyn Executor>,
}

impl<'a> Context<'a> {
    pub fn new(console: &'a dyn Console) -> Self {
        Self {
            console,
            inputs: InputFiles::default(),
            python: "python3".into(),
            executor: None,
        }
    }

    pub fn note(&self, message: impl Display) {
        self.console.note(&message.to_string());
    }

    pub fn warn(&self, warning: impl Display) {
        self.console.warn(&warning.to_string());
    }

    pub fn warn_all(&self, warnings: &[impl Display]) {
        for warning in warnings {
            self.warn(warning);
        }
    }

    pub(crate) fn show(&self, summary: &Document) {
        self.console.show(summary);
    }

    /// Saves a file unless it is an input, and tells the user that it is there.
    pub fn save(
        &self,
        path: &Path,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<(), Error> {
        self.save_quietly(path, write)?;
        self.note(format!("wrote {}", path.display()));
        Ok(())
    }

    /// Saves a file unless it is an input.
    pub(crate) fn save_quietly(
        &self,
        path: &Path,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<(), Error> {
        if self.inputs.contains(path) {
            return Err(Error::Usage(format!(
                "{} is one of the inputs; choose another output",
                path.display()
            )));
        }
        files::save(path, write)
    }
}

impl Observer for Context<'_> {
    fn found(&self, paths: &[PathBuf], catalog: &Catalog) {
        self.inputs.add(paths, catalog);
    }

    fn progress(&self, progress: Progress) {
        self.console.progress(progress);
    }

    fn executor(&self) -> Option<&dyn Executor> {
        self.executor
    }
}
