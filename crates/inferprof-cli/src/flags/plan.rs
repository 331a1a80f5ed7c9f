//! The flags with which an optimisation loop begins.

use std::ops::Range;
use std::path::PathBuf;

use inferprof_runner::optimize::Plan;

use super::steps::parse_steps;

/// A time limit must be long enough to start a command, and short enough to be a `Duration`.
const TIME_LIMITS: Range<f64> = 0.001..1e9;

#[derive(clap::Args)]
pub struct PlanFlags {
    /// The shell command to make faster
    #[arg(long, value_name = "CMD")]
    bench: String,
    /// The shell command that must keep passing; {tests} becomes the test files that mention what changed
    #[arg(long, value_name = "CMD")]
    test: String,
    /// The metric that decides [default: a throughput, else any metric with better=, else wall time]
    #[arg(long, value_name = "NAME")]
    metric: Option<String>,
    /// The JSON result that the benchmark writes, as vLLM's, SGLang's or TensorRT-LLM's does
    #[arg(long, value_name = "FILE")]
    metric_file: Option<String>,
    /// The most rounds; each keeps at most one change
    #[arg(long, value_name = "N", default_value_t = 3)]
    rounds: usize,
    /// The most changes to try in one round
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u16).range(1..))]
    attempts: u16,
    /// A shell command that reads a JSON brief and edits the files, in place of the built-in rewrites
    #[arg(long, value_name = "CMD")]
    agent: Option<String>,
    /// Start drill-down from these functions [default: the ranges that the GPU waits for, or else anywhere]
    #[arg(long, value_name = "SPEC,…", value_delimiter = ',')]
    lines: Vec<String>,
    /// Take the GPU's verdict from a kernel trace of these steps of the benchmark
    #[arg(long, value_name = "A:B", value_parser = parse_steps)]
    gpu_trace: Option<String>,
    /// Take it from this trace
    #[arg(long, value_name = "PATH", conflicts_with = "gpu_trace")]
    trace: Option<PathBuf>,
    /// A file or folder that no change may touch, besides the tests and the benchmark (repeatable)
    #[arg(long, value_name = "PATH")]
    protect: Vec<String>,
    /// One that may be changed though it looks like a test or the benchmark (repeatable)
    #[arg(long, value_name = "PATH")]
    allow: Vec<String>,
    /// A file or folder outside git to use in place and not copy; what is written to it reaches yours (repeatable)
    #[arg(long, value_name = "PATH")]
    share: Vec<PathBuf>,
    /// Accept a change that leaves the benchmark with fewer requests, steps or calls of its outermost sections
    #[arg(long)]
    unequal_work: bool,
    /// Runs of the old and of the new code before the first verdict
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u16).range(2..))]
    min_runs: u16,
    /// The most runs of each
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = clap::value_parser!(u16).range(2..))]
    max_runs: u16,
    /// The time limit of the agent
    #[arg(long, value_name = "SECONDS", default_value_t = 600.0, value_parser = parse_seconds)]
    agent_timeout: f64,
    /// The time limit of the tests
    #[arg(long, value_name = "SECONDS", default_value_t = 1800.0, value_parser = parse_seconds)]
    test_timeout: f64,
    /// The time limit of one run of the benchmark
    #[arg(long, value_name = "SECONDS", default_value_t = 3600.0, value_parser = parse_seconds)]
    bench_timeout: f64,
}

impl PlanFlags {
    pub fn into_plan(self) -> Plan {
        Plan {
            bench: self.bench,
            test: self.test,
            metric: self.metric,
            metric_file: self.metric_file,
            rounds: self.rounds,
            attempts: self.attempts,
            agent: self.agent,
            lines: self.lines,
            gpu_trace: self.gpu_trace,
            trace: self.trace,
            protect: self.protect,
            allow: self.allow,
            share: self.share,
            unequal_work: self.unequal_work,
            min_runs: self.min_runs,
            max_runs: self.max_runs,
            agent_timeout: self.agent_timeout,
            test_timeout: self.test_timeout,
            bench_timeout: self.bench_timeout,
        }
    }
}

fn parse_seconds(text: &str) -> Result<f64, &'static str> {
    match text.parse() {
        Ok(seconds) if TIME_LIMITS.contains(&seconds) => Ok(seconds),
        _ => Err("expected a number of seconds above zero"),
    }
}
