//! One of the two things that are compared, and its runs so far.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use inferprof::internal::fold_dead_processes;
use inferprof_analysis::compare::RunFigures;
use inferprof_formats::{BenchmarkResult, Catalog};
use inferprof_profile::Exit;
use inferprof_query::compare::ResultFiles;

use crate::python_startup::Startup;
use crate::recording::new_run;
use crate::result_file::ResultFile;
use crate::worktree::{Origin, forget_users_repository, git, git_in};
use crate::{Context, Error, workload};

pub struct Side<'a> {
    name: &'static str,
    command: &'a str,
    checkout: Option<Checkout<'a>>,
    /// The runs record into this folder.
    folder: PathBuf,
    runs: Vec<TimedRun>,
}

/// One revision, in a temporary worktree.
struct Checkout<'a> {
    origin: &'a Origin,
    startup: &'a Startup,
    worktree: PathBuf,
    working_directory: PathBuf,
}

struct TimedRun {
    id: String,
    exit: Exit,
    result: Option<BenchmarkResult>,
}

impl<'a> Side<'a> {
    pub fn new(name: &'static str, command: &'a str, scratch: &Path) -> Self {
        Self {
            name,
            command,
            checkout: None,
            folder: scratch.join(name),
            runs: Vec::new(),
        }
    }

    /// Makes the command run in a worktree of `revision`.
    pub fn at_revision(
        mut self,
        revision: &str,
        origin: &'a Origin,
        startup: &'a Startup,
        context: &Context,
    ) -> Result<Self, Error> {
        let wanted = format!("{revision}^{{commit}}");
        let commit =
            git(git_in(&origin.root).args(["rev-parse", "--verify", "--end-of-options", &wanted]))
                .map_err(|_| {
                    Error::Usage(format!("'{revision}' is no revision of this repository"))
                })?;
        let worktree = origin.worktree(&format!("{}-tree", self.name));
        context.warn_all(&worktree.check_out(&commit, context)?);
        self.checkout = Some(Checkout {
            origin,
            startup,
            working_directory: worktree.path.join(Origin::prefix()?),
            worktree: worktree.path,
        });
        Ok(self)
    }

    pub fn run_once(&mut self, results: &ResultFiles, context: &Context) -> Result<(), Error> {
        let settings = new_run(&self.folder, self.name);
        let mut command = self.shell_command();
        command.envs(settings.child_environment());
        let folder = command.get_current_dir().unwrap_or(Path::new(""));
        let result_file = results.pattern.as_ref().map(|name| folder.join(name));
        let result_file =
            result_file.map(|path| ResultFile::before_run(path, results.metric.as_deref()));

        let exit =
            workload::run(&mut command).map_err(|cause| Error::launch(self.command, cause))?;
        if exit.code != 0 {
            return Err(self.failure(format!("exit code {}", exit.code)));
        }
        fold_dead_processes(&settings);
        let result = result_file.map(|file| self.read_result(&file, results.metric.as_deref()));
        self.runs.push(TimedRun {
            id: settings.run,
            exit,
            result: result.transpose()?,
        });
        let (name, number) = (self.name, self.runs.len());
        context.note(format!("{name} run {number}: {:.2} s", exit.seconds));
        Ok(())
    }

    fn read_result(&self, file: &ResultFile, only: Option<&str>) -> Result<BenchmarkResult, Error> {
        let mut result = file.read(only).map_err(|cause| self.failure(cause))?;
        if let Some(name) = only {
            if !result.figures.contains_key(name) {
                return Err(self.failure(format!("its result has no figure '{name}'")));
            }
            result.keep_only(name);
        }
        Ok(result)
    }

    fn failure(&self, cause: String) -> Error {
        let Self { name, command, .. } = self;
        Error::Usage(format!("the {name} command failed ({cause}): {command}"))
    }

    fn shell_command(&self) -> Command {
        let mut command = Command::new("sh");
        // Standard output is for the result alone.
        command
            .args(["-c", self.command])
            .stdin(Stdio::null())
            .stdout(std::io::stderr());
        if let Some(checkout) = &self.checkout {
            forget_users_repository(&mut command);
            checkout
                .startup
                .run_from(&mut command, &checkout.origin.root, &checkout.worktree);
            command.current_dir(&checkout.working_directory);
        }
        command
    }

    /// Finds what the runs have recorded, which may be nothing.
    pub fn recordings(&self) -> Result<Catalog, Error> {
        if !self.folder.exists() {
            return Ok(Catalog::default());
        }
        Ok(Catalog::discover(std::slice::from_ref(&self.folder))?)
    }

    /// Returns the figures of every run, in order, with what was seen from outside. A run may have recorded nothing.
    pub fn complete(&self, mut recorded: Vec<RunFigures>) -> Vec<RunFigures> {
        let mut all = Vec::new();
        for timed in &self.runs {
            let index = recorded.iter().position(|it| it.run.id == timed.id);
            let found = index.map(|index| recorded.swap_remove(index));
            let mut figures = found.unwrap_or_default();
            figures.set_timed_exit(timed.exit);
            if let Some(result) = &timed.result {
                figures.add_result(&result.figures, &result.work);
            }
            all.push(figures);
        }
        all
    }
}
