use std::path::PathBuf;
use std::time::Duration;

use inferprof_query::compare::ResultFiles;
use inferprof_runner::bench::{self, BenchRequest, Contenders};
use inferprof_runner::{Context, Error};

use crate::flags::{Destination, GateFlags, SamplingFlags};

/// Run two commands, or one at two git revisions, in turn until it is clear whether the second is slower
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  inferprof bench 'python serve.py' 'python serve.py --overlap'\n  \
                        inferprof bench --revisions main HEAD 'python serve.py'"
)]
pub struct Bench {
    /// Shell commands: the baseline and the new one, or with --revisions just one
    #[arg(required = true, num_args = 1..=2, value_name = "CMD")]
    commands: Vec<String>,
    /// Run the command in a temporary worktree of each
    #[arg(long, num_args = 2, value_names = ["BASE", "NEW"])]
    revisions: Vec<String>,
    /// What a tracked link leads to is copied; use this file or folder in place (repeatable)
    #[arg(long, value_name = "PATH", requires = "revisions")]
    share: Vec<PathBuf>,
    /// Runs on each side before the first verdict
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u16).range(1..))]
    min_runs: u16,
    /// The most runs on each side
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = clap::value_parser!(u16).range(1..))]
    max_runs: u16,
    /// Start no further pair of runs after this long
    #[arg(long, value_name = "SECONDS", default_value_t = 600)]
    max_time: u64,
    /// The JSON result that each run writes, as vLLM's, SGLang's or TensorRT-LLM's benchmark does
    #[arg(long, value_name = "FILE")]
    metric_file: Option<String>,
    /// Judge only this figure or key of that file
    #[arg(long, value_name = "NAME", requires = "metric_file")]
    metric: Option<String>,
    #[command(flatten)]
    destination: Destination,
    #[command(flatten)]
    gate: GateFlags,
    #[command(flatten)]
    sampling: SamplingFlags,
}

impl Bench {
    pub fn run(self, context: &Context) -> Result<u8, Error> {
        let request = BenchRequest {
            contenders: self.contenders()?,
            min_runs: self.min_runs,
            max_runs: self.max_runs,
            max_time: Duration::from_secs(self.max_time),
            gate: self.gate.gate(),
            result_files: ResultFiles {
                pattern: self.metric_file.clone(),
                metric: self.metric.clone(),
            },
            sampling: self.sampling.sampling(),
        };
        let comparison = bench::compare(&request, context)?;
        self.gate.show(&comparison, &self.destination, context)
    }

    fn contenders(&self) -> Result<Contenders, Error> {
        match (&self.commands[..], &self.revisions[..]) {
            ([baseline, new], []) => Ok(Contenders::Commands {
                baseline: baseline.clone(),
                new: new.clone(),
            }),
            ([command], [baseline, new, ..]) => Ok(Contenders::Revisions {
                command: command.clone(),
                baseline: baseline.clone(),
                new: new.clone(),
                shared: self.share.clone(),
            }),
            _ => Err(Error::Usage(
                "give two commands, each in quotes, or --revisions BASE NEW and one command".into(),
            )),
        }
    }
}
