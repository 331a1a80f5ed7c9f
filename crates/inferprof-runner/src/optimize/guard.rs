//! Keeps a change away from everything that judges it: the tests, the benchmark, and what the user protects.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::command_words::{Words, joined};
use super::fingerprints::Fingerprints;
use super::plan::Plan;
use super::protection::Protection;
use super::survey::{Survey, Usage};
use super::trees::Trees;
use crate::Error;
use crate::worktree::is_cache;

/// Who made a change.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Author {
    /// A built-in rewrite cannot cheat, so it may touch the benchmark.
    BuiltInRewrite,
    AgentOrPerson,
}

/// This is what was found out about the tests and the benchmark while they ran on the untouched code.
#[derive(Default, Serialize, Deserialize)]
pub struct Judges {
    /// These files and folders are given from the repository's root.
    inside: BTreeMap<PathBuf, Protection>,
    outside: Fingerprints,
    /// The commands import modules with these top-level names.
    modules: BTreeSet<String>,
}

impl Judges {
    pub fn find(
        plan: &Plan,
        trees: &Trees,
        base: &str,
        [tests, benchmark]: [Usage; 2],
        started: SystemTime,
    ) -> Result<Self, Error> {
        let root = trees.root();
        let files = trees.files_of(base)?;
        let survey = Survey {
            root,
            files: files.iter().map(|file| root.join(file)).collect(),
            tests: &tests,
            benchmark: &benchmark,
            plan,
        };
        let folder = root.join(&trees.prefix);
        let [of_tests, of_benchmark] = [&tests, &benchmark].map(|usage| usage.paths(&folder));
        // The worktrees get new copies of ignored files when the user's change, so those of the tests count as outside.
        let is_carried = |path: &Path| {
            trees
                .origin
                .carried
                .iter()
                .any(|it| path.starts_with(root.join(it)))
        };
        let is_shared = |path: &Path| trees.origin.shared.iter().any(|it| path.starts_with(it));
        let outside = of_tests.union(&of_benchmark).filter(|path| {
            let is_ignored_file_of_tests = is_carried(path) && !of_benchmark.contains(*path);
            let is_out_of_sight =
                !path.starts_with(root) || is_shared(path) || is_ignored_file_of_tests;
            is_out_of_sight && !is_cache(path) && !path.starts_with(trees.folder())
        });
        Ok(Self {
            inside: survey.judges(),
            outside: Fingerprints::of(outside.cloned(), started),
            modules: &tests.modules | &benchmark.modules,
        })
    }
}

pub struct Refusal {
    /// The path is given from the repository's root, or is absolute.
    pub file: String,
    reason: &'static str,
}

impl fmt::Display for Refusal {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} {}", self.file, self.reason)
    }
}

pub struct Guard<'a> {
    pub plan: &'a Plan,
    pub trees: &'a Trees,
    pub judges: &'a Judges,
    /// This is the name of the metric that decides.
    pub metric: &'a str,
}

impl Guard<'_> {
    /// Returns whether `author` may touch `file`, as far as its path tells. That is given from the repository's root.
    pub fn admits(&self, file: &str, author: Author) -> bool {
        self.is_allowed(file)
            || self
                .protection(file)
                .is_none_or(|found| !holds(found, author))
    }

    /// Returns why the change from the commit `old` to `new` cannot be judged, if there is a reason.
    pub fn refusal(&self, old: &str, new: &str, author: Author) -> Result<Option<Refusal>, Error> {
        for file in self.trees.changed_files(old, new)? {
            let protection = self.protection(&file);
            let protection = protection.or_else(|| self.protection_by_content(&file, old, new));
            if let Some(protection) = protection
                && holds(protection, author)
                && !self.is_allowed(&file)
            {
                let reason = protection.reason();
                return Ok(Some(Refusal { file, reason }));
            }
        }
        let mut changed = self.judges.outside.changed();
        Ok(changed.find(|file| !self.is_allowed(file)).map(|file| Refusal {
            file: file.clone(),
            reason: "is used by the tests or the benchmark, and has changed since the loop began",
        }))
    }

    fn is_allowed(&self, file: &str) -> bool {
        self.plan.allow.iter().any(|it| self.leads_to(it, file))
    }

    /// Returns whether `given`, as the user would write it, is `file` or a folder that holds it.
    fn leads_to(&self, given: &str, file: &str) -> bool {
        let path = joined(&self.working_directory(), given);
        self.trees.root().join(file).starts_with(path)
    }

    fn working_directory(&self) -> PathBuf {
        self.trees.root().join(&self.trees.prefix)
    }

    fn protection(&self, file: &str) -> Option<Protection> {
        if self.plan.protect.iter().any(|it| self.leads_to(it, file)) {
            return Some(Protection::ByUser);
        }
        let by_name = Protection::by_name(file);
        // A file that a command names may not exist yet.
        let path = self.trees.root().join(file);
        let is_named_in =
            |command| Words::of_command(command, &self.working_directory()).name(&path);
        if by_name == Some(Protection::Tests) {
            by_name
        } else if is_named_in(&self.plan.bench) {
            Some(Protection::Benchmark)
        } else if is_named_in(&self.plan.test) {
            Some(Protection::Tests)
        } else {
            let mut places = Path::new(file).ancestors();
            let found = places.find_map(|place| self.judges.inside.get(place).copied());
            found.or(by_name)
        }
    }

    fn protection_by_content(&self, file: &str, old: &str, new: &str) -> Option<Protection> {
        let text_in = |commit| self.trees.git(&["show", &format!("{commit}:{file}")]).ok();
        let module = file.strip_suffix(".py")?.trim_end_matches("/__init__");
        let (before, after) = (text_in(old), text_in(new));
        let name = regex::escape(self.metric);
        // A name that is not written out may be that of the deciding metric.
        let report = format!(r#"\bmetric\(\s*["']{name}["']|\binferprof\b(?s:.*)\bmetric\(\s*\w"#);
        let report = Regex::new(&report).ok()?;
        if before
            .iter()
            .chain(&after)
            .any(|text| report.is_match(text))
        {
            return Some(Protection::ReportsMetric);
        }
        // Only a folder that is no package can be searched for top-level modules.
        let (folder, name) = module.rsplit_once('/').unwrap_or(("", module));
        let is_in_package = self
            .trees
            .has_file(old, &Path::new(folder).join("__init__.py"));
        let hides_module = before.is_none() && !is_in_package && self.judges.modules.contains(name);
        hides_module.then_some(Protection::HidesModule)
    }
}

fn holds(protection: Protection, author: Author) -> bool {
    author == Author::AgentOrPerson || protection.holds_for_rewrites()
}
