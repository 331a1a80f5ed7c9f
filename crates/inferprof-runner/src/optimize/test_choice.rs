//! Which test files concern a change.

use std::path::Path;

use regex::Regex;

use super::trees::{Tree, Trees};
use crate::Error;

pub fn is_test_module(file: &str) -> bool {
    let name = file.rsplit('/').next().unwrap_or(file);
    name.ends_with(".py")
        && (name.starts_with("test_") || name.ends_with("_test.py") || name == "tests.py")
}

impl Trees {
    /// Returns the test files of `commit` that mention a changed module or function, or all of them if none does.
    /// The new tree must hold that commit. The paths start from the user's working directory.
    pub fn tests_for(
        &self,
        commit: &str,
        changed_files: &[String],
        changed_functions: &[String],
    ) -> Result<Vec<String>, Error> {
        let listing = self.files_of(commit)?;
        let all: Vec<_> = listing
            .iter()
            .filter(|file| is_test_module(file))
            .filter_map(|file| Path::new(file).strip_prefix(&self.prefix).ok())
            .collect();
        let mut chosen = all.clone();
        if let Some(mention) = mention_pattern(changed_files, changed_functions) {
            let folder = self.working_directory(Tree::New);
            chosen.retain(|file| {
                let text = std::fs::read(folder.join(file)).unwrap_or_default();
                mention.is_match(&String::from_utf8_lossy(&text))
            });
        }
        if chosen.is_empty() {
            chosen = all;
        }
        Ok(chosen
            .iter()
            .map(|file| format!("./{}", file.display()))
            .collect())
    }
}

/// Returns a pattern for the names of the modules and functions as whole words, unless there are too many for one.
fn mention_pattern(files: &[String], functions: &[String]) -> Option<Regex> {
    let modules = files.iter().filter_map(|file| module_name(file));
    // A test would not mention a part such as `<locals>` or `__init__`.
    let parts = functions
        .iter()
        .flat_map(|name| name.split('.'))
        .filter(|part| !part.starts_with('<') && !part.starts_with("__"));
    let words: Vec<_> = modules.chain(parts).map(regex::escape).collect();
    Regex::new(&format!(r"\b({})\b", words.join("|"))).ok()
}

fn module_name(file: &str) -> Option<&str> {
    let module = file.strip_suffix(".py")?.trim_end_matches("/__init__");
    module.rsplit('/').next()
}
