use std::path::PathBuf;

use inferprof_profile::Nanos;
use inferprof_query::compare::{self, CompareRequest, ResultFiles};
use inferprof_query::{Sampling, Selection, Window, parse_time};
use inferprof_runner::page::Contents;
use inferprof_runner::{Context, Error};

use crate::flags::{Destination, GateFlags, PageFlags, SamplingFlags, WindowFlags};

/// The regression gate: exits with 0 for a pass, 1 for a regression and 3 when it cannot tell
#[derive(clap::Args)]
#[command(
    group(clap::ArgGroup::new("baseline_window").multiple(true)),
    after_help = "Examples:\n  inferprof compare baselines profiling -o reports\n  \
                        inferprof compare profiling profiling --base-label round0 --label round1\n  \
                        inferprof compare before after --metric-file 'result*.json'\n  \
                        inferprof compare profiling --base-end 10m --start 11m"
)]
pub struct Compare {
    /// The runs to compare against, or a saved baseline
    base: PathBuf,
    /// The runs to judge. Leave it out to compare two time windows of BASE
    #[arg(required_unless_present = "baseline_window")]
    new: Option<PathBuf>,
    /// Only the runs of NEW with this label
    #[arg(long)]
    label: Option<String>,
    /// Only the run of NEW whose id starts with this, or "latest"
    #[arg(long, value_name = "ID")]
    run: Option<String>,
    /// The same as --label, for BASE
    #[arg(long, value_name = "LABEL")]
    base_label: Option<String>,
    /// The same as --run, for BASE
    #[arg(long, value_name = "ID")]
    base_run: Option<String>,
    /// The same as --start, for BASE. With this or --base-end, the latest run of each side is compared
    #[arg(long, value_name = "TIME", value_parser = parse_time, group = "baseline_window")]
    base_start: Option<Nanos>,
    /// The same as --end, for BASE
    #[arg(long, value_name = "TIME", value_parser = parse_time, group = "baseline_window")]
    base_end: Option<Nanos>,
    /// The name of the JSON results in each side's folder, as vLLM's, SGLang's or TensorRT-LLM's benchmark writes them; * is any text
    #[arg(long, value_name = "FILE")]
    metric_file: Option<String>,
    /// Judge only this figure or key of those files
    #[arg(long, value_name = "NAME")]
    metric: Option<String>,
    #[command(flatten)]
    destination: Destination,
    #[command(flatten)]
    page: PageFlags,
    #[command(flatten)]
    gate: GateFlags,
    #[command(flatten)]
    sampling: SamplingFlags,
    #[command(flatten)]
    window: WindowFlags,
}

impl Compare {
    pub fn run(self, context: &Context) -> Result<u8, Error> {
        let request = self.request();
        let result = compare::answer(&request, context)?;
        if self.page.are_given() && result.new.runs.is_empty() {
            context
                .warn("no page is written: it needs recordings, and there are only result files");
        } else if self.page.are_given() {
            let contents = Contents {
                selection: &request.new,
                catalog: result.new,
                sampling: &request.sampling,
                is_pooled: false,
                title: None,
                comparison: Some(&result.comparison),
            };
            self.page
                .deliver(contents, &result.comparison.warnings, context)?;
        }
        self.gate
            .show(&result.comparison, &self.destination, context)
    }

    fn request(&self) -> CompareRequest {
        let baseline = Selection {
            paths: vec![self.base.clone()],
            run: self.base_run.clone(),
            label: self.base_label.clone(),
        };
        let new = Selection {
            paths: vec![self.new.as_ref().unwrap_or(&self.base).clone()],
            run: self.run.clone(),
            label: self.label.clone(),
        };
        let baseline_window = Window {
            start: self.base_start,
            end: self.base_end,
            last: None,
        };
        let is_one_run = self.new.is_none() && self.base_run.is_none() && self.base_label.is_none();
        CompareRequest {
            baseline: if is_one_run { new.clone() } else { baseline },
            new,
            sampling: Sampling {
                window: self.window.window(),
                ..self.sampling.sampling()
            },
            baseline_window: Some(baseline_window).filter(|window| !window.is_whole()),
            result_files: ResultFiles {
                pattern: self.metric_file.clone(),
                metric: self.metric.clone(),
            },
            gate: self.gate.gate(),
        }
    }
}
