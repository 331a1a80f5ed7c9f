//! Finds the files that judge a change, from what the tests and the benchmark name, and from what they used when they
//! ran on the untouched code.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use super::command_words::Words;
use super::plan::Plan;
use super::protection::Protection;
use super::test_choice::is_test_module;
use super::trees::{Tree, Trees};
use crate::python_startup::{FileUse, UseKind};

/// Code in these languages is the program, even where a script of the benchmark names it in order to build it.
const COMPILED_EXTENSIONS: [&str; 9] = ["c", "cc", "cpp", "cu", "cuh", "h", "hpp", "pyx", "rs"];
const SCRIPT_EXTENSIONS: [&str; 3] = ["bash", "mk", "sh"];
/// A larger file is data, and is not searched for names.
const LARGEST_SCRIPT: u64 = 1 << 20;

/// This is what one of the two commands consists of. All its paths are in the user's checkout, or outside any.
pub struct Usage {
    command: Words,
    ran: BTreeSet<PathBuf>,
    read: BTreeSet<PathBuf>,
    /// Each pair is a file that was run or read, and the code that had that done.
    users: BTreeSet<(PathBuf, PathBuf)>,
    /// Each pair is a file that was written, and the code that did so.
    writers: BTreeSet<(PathBuf, PathBuf)>,
    pub modules: BTreeSet<String>,
}

impl Usage {
    pub fn new(command: &str, uses: Vec<FileUse>, trees: &Trees) -> Self {
        let worktree = trees.path(Tree::New);
        let as_users = |path: &str| match Path::new(path).strip_prefix(&worktree) {
            Ok(inside) => trees.root().join(inside),
            Err(_) => PathBuf::from(path),
        };
        let mut usage = Self {
            command: Words::of_command(command, &trees.root().join(&trees.prefix)),
            ran: BTreeSet::new(),
            read: BTreeSet::new(),
            users: BTreeSet::new(),
            writers: BTreeSet::new(),
            modules: BTreeSet::new(),
        };
        for found in uses {
            let pair = (as_users(&found.name), as_users(&found.user));
            match found.kind {
                UseKind::Imported => usage.modules.insert(found.name),
                UseKind::Wrote => usage.writers.insert(pair),
                UseKind::Ran => usage.ran.insert(pair.0.clone()) | usage.users.insert(pair),
                UseKind::Read => usage.read.insert(pair.0.clone()) | usage.users.insert(pair),
            };
        }
        usage
    }

    fn uses(&self, file: &Path) -> bool {
        self.ran.contains(file) || self.read.contains(file)
    }

    fn runs_code_in(&self, folder: &Path) -> bool {
        self.ran.iter().any(|file| file.starts_with(folder))
    }

    /// Returns every path that the command or one of its scripts names, runs or reads.
    pub fn paths(&self, folder: &Path) -> BTreeSet<PathBuf> {
        let mut paths: BTreeSet<_> = self.command.paths().collect();
        let scripts = paths.iter().filter(|path| is_script(path));
        let inner = scripts.filter_map(|script| words_in(script, folder));
        let inner: Vec<_> = inner.collect();
        paths.extend(inner.iter().flat_map(Words::paths));
        paths.extend(self.ran.union(&self.read).cloned());
        paths
    }
}

pub struct Survey<'a> {
    pub root: &'a Path,
    /// These are the files of the untouched code.
    pub files: Vec<PathBuf>,
    pub tests: &'a Usage,
    pub benchmark: &'a Usage,
    pub plan: &'a Plan,
}

type Found = BTreeMap<PathBuf, Protection>;

impl Survey<'_> {
    /// Returns the files and folders, from the repository's root. The first reason that applies to one counts.
    pub fn judges(&self) -> Found {
        let mut found = Found::new();
        let of_benchmark = self.own_files(self.benchmark, Protection::Benchmark);
        let of_tests = self.own_files(self.tests, Protection::Tests);
        let mut add = |paths: BTreeSet<PathBuf>, protection| {
            for path in paths {
                if let Ok(inside) = path.strip_prefix(self.root) {
                    found.entry(inside.to_owned()).or_insert(protection);
                }
            }
        };
        let helpers = self.helpers_of_benchmark(&of_benchmark);
        let benchmarks_code = &of_benchmark | &helpers;
        add(of_benchmark, Protection::Benchmark);
        add(
            self.data_of(self.benchmark, &benchmarks_code),
            Protection::Benchmark,
        );
        add(self.data_of(self.tests, &of_tests), Protection::Tests);
        add(of_tests, Protection::Tests);
        add(self.folders_of_tests(), Protection::Tests);
        add(self.folders_of_data(), Protection::Benchmark);
        add(self.writers_of_result(), Protection::ReportsMetric);
        add(helpers, Protection::OnlyBenchmark);
        add(self.used_only_by_tests(), Protection::OnlyTests);
        found
    }

    fn files_where(&self, is_wanted: impl Fn(&Path) -> bool) -> BTreeSet<PathBuf> {
        let wanted = self.files.iter().filter(|file| is_wanted(file));
        wanted.cloned().collect()
    }

    /// Returns the files that a command names, those that its shell scripts name, and those that it runs and whose
    /// names give them away.
    fn own_files(&self, usage: &Usage, kind: Protection) -> BTreeSet<PathBuf> {
        let mut own = self.files_where(|file| usage.command.name(file));
        let mut scripts: Vec<_> = own.iter().filter(|it| is_script(it)).cloned().collect();
        while let Some(script) = scripts.pop() {
            let Some(words) = words_in(&script, self.root) else {
                continue;
            };
            for file in self.files_where(|file| words.name(file) && !self.is_program(file, kind)) {
                if own.insert(file.clone()) && is_script(&file) {
                    scripts.push(file);
                }
            }
        }
        let by_name = |file: &Path| Protection::by_name(&self.relative(file));
        own.extend(
            self.files_where(|file| usage.ran.contains(file) && by_name(file) == Some(kind)),
        );
        // What a link leads to can be changed under its own name.
        let targets: Vec<_> = own.iter().flat_map(fs::canonicalize).collect();
        own.extend(targets);
        own
    }

    fn relative(&self, file: &Path) -> String {
        let inside = file.strip_prefix(self.root).unwrap_or(file);
        inside.to_string_lossy().into()
    }

    /// A script also names what it builds and starts, which is the program if the other command runs it too.
    fn is_program(&self, file: &Path, named_by: Protection) -> bool {
        let other = match named_by {
            Protection::Tests => self.benchmark,
            _ => self.tests,
        };
        has_extension(file, &COMPILED_EXTENSIONS) || other.ran.contains(file)
    }

    /// Returns the data that `code` reads itself, or that it names for another program to read.
    fn data_of(&self, usage: &Usage, code: &BTreeSet<PathBuf>) -> BTreeSet<PathBuf> {
        let texts: Vec<_> = code
            .iter()
            .filter_map(|it| words_in(it, self.root))
            .collect();
        let opened = usage.users.iter().filter(|(_, user)| code.contains(user));
        let opened: BTreeSet<_> = opened.map(|(file, _)| file.as_path()).collect();
        self.files_where(|file| {
            let is_code = has_extension(file, &["py"]) || has_extension(file, &COMPILED_EXTENSIONS);
            let is_named = || texts.iter().any(|text| text.name(file));
            let is_in_named_folder = || {
                texts.iter().any(|text| text.name_folder_of(file))
                    && file
                        .parent()
                        .is_some_and(|folder| !self.holds_python(folder))
            };
            let is_opened = usage.read.contains(file) && opened.contains(file);
            !is_code && (is_opened || is_named() || is_in_named_folder())
        })
    }

    fn holds_python(&self, folder: &Path) -> bool {
        let mut inside = self.files.iter().filter(|file| file.starts_with(folder));
        inside.any(|file| has_extension(file, &["py"]))
    }

    /// Tests that run none of the measured code tell nothing about which of it is the program.
    fn helpers_of_benchmark(&self, own: &BTreeSet<PathBuf>) -> BTreeSet<PathBuf> {
        let both_run =
            |file: &Path| self.tests.ran.contains(file) && self.benchmark.ran.contains(file);
        if self.files_where(both_run).is_empty() {
            return BTreeSet::new();
        }
        let imported = self.benchmark.users.iter();
        let imported =
            imported.filter(|(file, user)| own.contains(user) && self.benchmark.ran.contains(file));
        let untested = imported.filter(|(file, _)| !self.tests.ran.contains(file));
        untested.map(|(file, _)| file.clone()).collect()
    }

    /// Returns the folders that the test command names or runs a test in, unless the measured code lies there too.
    fn folders_of_tests(&self) -> BTreeSet<PathBuf> {
        let tests = self.files.iter();
        let tests: Vec<_> = tests
            .filter(|file| is_test_module(&file.to_string_lossy()))
            .collect();
        let ran = tests.iter().filter(|file| self.tests.ran.contains(**file));
        let mut folders: BTreeSet<_> = ran
            .filter_map(|file| Some(file.parent()?.to_owned()))
            .collect();
        // A benchmark that we could not watch may run anything, so a folder must then hold tests to count.
        let is_watched = self.benchmark.runs_code_in(self.root);
        let holds_tests = |folder: &PathBuf| tests.iter().any(|file| file.starts_with(folder));
        let named = self.named_folders(self.tests);
        folders.extend(named.filter(|folder| is_watched || holds_tests(folder)));
        folders.retain(|folder| folder != self.root && !self.holds_program(folder));
        folders
    }

    /// Returns the folders that the benchmark's command names and that hold no code, such as one of prompts.
    fn folders_of_data(&self) -> BTreeSet<PathBuf> {
        let named = self.named_folders(self.benchmark);
        named
            .filter(|folder| !self.holds_python(folder) && !self.holds_program(folder))
            .collect()
    }

    fn named_folders(&self, usage: &Usage) -> impl Iterator<Item = PathBuf> {
        let paths: Vec<_> = usage.command.paths().collect();
        let is_inside = |path: &PathBuf| path.starts_with(self.root) && path != self.root;
        paths
            .into_iter()
            .filter(move |path| is_inside(path) && path.is_dir())
    }

    fn holds_program(&self, folder: &Path) -> bool {
        let mut inside = self.files.iter().filter(|file| file.starts_with(folder));
        self.benchmark.runs_code_in(folder)
            || inside.any(|file| has_extension(file, &COMPILED_EXTENSIONS))
    }

    fn writers_of_result(&self) -> BTreeSet<PathBuf> {
        let name = self
            .plan
            .metric_file
            .as_ref()
            .map(Path::new)
            .and_then(Path::file_name);
        let writes = self.benchmark.writers.iter();
        let of_result = writes.filter(|(file, _)| name.is_some() && file.file_name() == name);
        of_result.map(|(_, writer)| writer.clone()).collect()
    }

    fn used_only_by_tests(&self) -> BTreeSet<PathBuf> {
        if !self.benchmark.runs_code_in(self.root) {
            return BTreeSet::new();
        }
        self.files_where(|file| self.tests.uses(file) && !self.benchmark.uses(file))
    }
}

fn has_extension(file: &Path, extensions: &[&str]) -> bool {
    let extension = file.extension().unwrap_or_default();
    extensions.iter().any(|wanted| extension == *wanted)
}

/// A file without an extension may be a Makefile, or a script that says what runs it.
fn is_script(file: &Path) -> bool {
    file.extension().is_none() || has_extension(file, &SCRIPT_EXTENSIONS)
}

fn words_in(file: &Path, folder: &Path) -> Option<Words> {
    let is_small = |found: &fs::Metadata| found.is_file() && found.len() <= LARGEST_SCRIPT;
    file.metadata().ok().filter(is_small)?;
    Some(Words::of_script(&fs::read_to_string(file).ok()?, folder))
}
