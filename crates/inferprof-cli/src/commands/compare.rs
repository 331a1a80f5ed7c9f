use std::path::PathBuf;

use inferprof_query::compare::{self, CompareRequest};
use inferprof_query::{Sampling, Selection};
use inferprof_runner::page::Contents;
use inferprof_runner::{Context, Error};

use crate::flags::{Destination, GateFlags, PageFlags, SamplingFlags, WindowFlags};

/// The regression gate: exits with 0 for a pass, 1 for a regression and 3 when it cannot tell
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  inferprof compare baselines profiling -o reports\n  \
                        inferprof compare profiling profiling --base-label round0 --label round1"
)]
pub struct Compare {
    /// The runs to compare against, or a saved baseline
    base: PathBuf,
    /// The runs to judge
    new: PathBuf,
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
        let request = CompareRequest {
            baseline: Selection {
                paths: vec![self.base],
                run: self.base_run,
                label: self.base_label,
            },
            new: Selection {
                paths: vec![self.new],
                run: self.run,
                label: self.label,
            },
            sampling: Sampling {
                window: self.window.window(),
                ..self.sampling.sampling()
            },
            gate: self.gate.gate(),
        };
        let result = compare::answer(&request, context)?;
        if self.page.are_given() {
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
}
