//! What the user asked for. It is stored, so that `--resume` and `try` need no flags.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// The names of the fields are the keys in a stored session.
#[derive(Clone, Serialize, Deserialize)]
pub struct Plan {
    /// This shell command is to become faster.
    pub bench: String,
    /// This shell command must keep passing. `{tests}` in it stands for the test files that mention what changed.
    pub test: String,
    /// This metric decides. Without it, the baseline's run chooses one.
    pub metric: Option<String>,
    /// The benchmark writes its result into this JSON file.
    pub metric_file: Option<String>,
    /// There are at most this many rounds, and each keeps at most one change.
    pub rounds: usize,
    /// A round tries at most this many changes.
    pub attempts: u16,
    /// This shell command makes the changes, in place of the built-in rewrites.
    pub agent: Option<String>,
    /// Drill-down starts from these functions.
    pub lines: Vec<String>,
    /// The GPU's verdict comes from a kernel trace of these steps, which are given as `10:15`.
    pub gpu_trace: Option<String>,
    /// The GPU's verdict comes from this trace.
    pub trace: Option<PathBuf>,
    /// No change may touch these paths, nor the tests or the benchmark.
    pub protect: Vec<String>,
    /// A change may touch these paths all the same.
    pub allow: Vec<String>,
    /// These paths are used in place, and not copied into the worktrees.
    #[serde(default)]
    pub share: Vec<PathBuf>,
    /// A change may do its work in fewer calls or steps.
    #[serde(default)]
    pub unequal_work: bool,
    /// The old and the new code each run this often before the first verdict.
    pub min_runs: u16,
    pub max_runs: u16,
    // The time limits are seconds.
    pub agent_timeout: f64,
    pub test_timeout: f64,
    pub bench_timeout: f64,
}
