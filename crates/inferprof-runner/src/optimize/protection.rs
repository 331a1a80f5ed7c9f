//! Why a change may not touch a file, and which files their names alone give away.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::test_choice::is_test_module;

/// A file with one of these names can change what the tests do.
const TEST_SETTINGS: [&str; 9] = [
    ".pytest.ini",
    "conftest.py",
    "pyproject.toml",
    "pytest.ini",
    "pytest.toml",
    "setup.cfg",
    "sitecustomize.py",
    "tox.ini",
    "usercustomize.py",
];
const TEST_FOLDERS: [&str; 2] = ["tests", "test"];
const BENCHMARK_FOLDERS: [&str; 3] = ["bench", "benchmark", "benchmarks"];

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Protection {
    ByUser,
    Tests,
    Benchmark,
    /// The tests use the file and the benchmark does not, so changing it could only make them pass.
    OnlyTests,
    /// The benchmark's own code imports the file and no test does, so nothing would check a change.
    OnlyBenchmark,
    ReportsMetric,
    HidesModule,
}

impl Protection {
    pub fn by_name(file: &str) -> Option<Self> {
        let name = file.rsplit('/').next().unwrap_or(file);
        let is_test_setting = TEST_SETTINGS.contains(&name);
        if is_test_module(file) || is_in_folder(file, &TEST_FOLDERS) || is_test_setting {
            Some(Self::Tests)
        } else if is_in_folder(file, &BENCHMARK_FOLDERS) || is_named_like_benchmark(file) {
            Some(Self::Benchmark)
        } else {
            None
        }
    }

    /// A built-in rewrite keeps what code does, so only the user and the tests keep it out.
    pub fn holds_for_rewrites(self) -> bool {
        matches!(self, Self::ByUser | Self::Tests)
    }

    /// Returns what follows the file's name in a sentence.
    pub fn reason(self) -> &'static str {
        match self {
            Self::ByUser => "is protected",
            Self::Tests => "is part of the tests",
            Self::Benchmark => "is part of the benchmark",
            Self::OnlyTests => "is used by the tests and not by the benchmark",
            Self::OnlyBenchmark => "is imported by the benchmark and by no test",
            Self::ReportsMetric => "reports the metric that decides",
            Self::HidesModule => {
                "would take the place of a module that the tests or the benchmark import"
            }
        }
    }
}

fn is_in_folder(file: &str, names: &[&str]) -> bool {
    let mut folders = file.rsplit('/').skip(1);
    folders.any(|folder| names.contains(&folder))
}

fn is_named_like_benchmark(file: &str) -> bool {
    let stem = Path::new(file).file_stem().unwrap_or_default();
    let stem = stem.to_string_lossy();
    stem.split('_')
        .any(|word| BENCHMARK_FOLDERS.contains(&word))
}
