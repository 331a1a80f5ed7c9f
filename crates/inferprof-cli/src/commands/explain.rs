use inferprof_query::explain::{self, ExplainRequest};
use inferprof_report::explain::{page, write_json};
use inferprof_runner::{Context, Error};

use crate::flags::{FocusFlags, InputFlags, WindowFlags};
use crate::terminal;

/// Say which steps of a recording were slow for their load and why, or what delayed one request
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  inferprof explain profiling\n  inferprof explain profiling --step 4711\n  \
                  inferprof explain profiling --request cmpl-8f2c"
)]
pub struct Explain {
    #[command(flatten)]
    inputs: InputFlags,
    /// Only this step, counted from 0 on each thread
    #[arg(long, value_name = "N", conflicts_with = "request")]
    step: Option<usize>,
    /// Only the request with this id, or whose id contains this
    #[arg(long, value_name = "ID")]
    request: Option<String>,
    #[command(flatten)]
    focus: FocusFlags,
    #[command(flatten)]
    window: WindowFlags,
    /// How many of the slowest steps to list; --json has them all
    #[arg(long, value_name = "N", default_value_t = 10)]
    top: usize,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Explain {
    pub fn run(self, context: &Context) -> Result<(), Error> {
        let request = ExplainRequest {
            selection: self.inputs.selection(),
            focus: self.focus.focus(),
            window: self.window.window(),
            step: self.step,
            request: self.request,
        };
        let explanation = explain::answer(&request, context)?;
        context.warn_all(&explanation.warnings);
        if self.json {
            return terminal::print(|out| write_json(&explanation, out));
        }
        terminal::print_text(&page(&explanation, self.top).text())
    }
}
