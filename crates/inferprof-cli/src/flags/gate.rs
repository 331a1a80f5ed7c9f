//! The flags of the regression gate, which `compare`, `bench` and `report --compare-to` share.

use std::path::{Path, PathBuf};

use inferprof_analysis::compare::{Comparison, Gate, GateResult};
use inferprof_report::compare::{page, write_json};
use inferprof_runner::files::has_extension;
use inferprof_runner::{Context, Error};

use crate::{exit_code, terminal};

#[derive(clap::Args)]
pub struct GateFlags {
    /// By how many percent a figure may get worse
    #[arg(long, value_name = "PERCENT", default_value_t = 10.0, value_parser = parse_percent)]
    regression_threshold: f64,
    /// List only the N worst regressions
    #[arg(long, value_name = "N")]
    top_regressions: Option<usize>,
    /// The sides need not do the same amount of work, as under live traffic; judge the time for each piece
    #[arg(long)]
    unequal_work: bool,
}

/// Where the result of `compare` or `bench` goes.
#[derive(clap::Args)]
pub struct Destination {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// Also write profiling_comparison.md into this folder, or to a FILE.md
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
}

fn parse_percent(text: &str) -> Result<f64, &'static str> {
    match text.trim_end_matches('%').parse::<f64>() {
        Ok(percent) if percent.is_finite() && percent >= 0.0 => Ok(percent),
        _ => Err("expected a percentage, such as 10"),
    }
}

impl GateFlags {
    /// Returns the gate for runs that are judged once.
    pub fn gate(&self) -> Gate {
        Gate {
            threshold: self.regression_threshold / 100.0,
            expects_equal_work: !self.unequal_work,
            ..Gate::default()
        }
    }

    pub fn text(&self, comparison: &Comparison) -> String {
        page(comparison, self.top_regressions, false).text()
    }

    /// Saves the comparison as Markdown. `target` is a folder or the file itself.
    pub fn save(
        &self,
        comparison: &Comparison,
        target: &Path,
        context: &Context,
    ) -> Result<(), Error> {
        let path = if has_extension(target, "md") {
            target.to_owned()
        } else {
            target.join("profiling_comparison.md")
        };
        let markdown = page(comparison, self.top_regressions, true).markdown();
        context.save(&path, |out| out.write_all(markdown.as_bytes()))
    }

    /// Prints and saves the comparison, and returns the exit code that it calls for.
    pub fn show(
        &self,
        comparison: &Comparison,
        to: &Destination,
        context: &Context,
    ) -> Result<u8, Error> {
        context.warn_all(&comparison.warnings);
        if let Some(target) = &to.output {
            self.save(comparison, target, context)?;
        }
        let printed = if to.json {
            terminal::print(|out| write_json(comparison, self.top_regressions, out))
        } else {
            terminal::print_text(&self.text(comparison))
        };
        // A closed pipe must not turn a regression into a pass.
        if let Err(error) = printed
            && !error.is_closed_pipe()
        {
            return Err(error);
        }
        Ok(match comparison.outcome {
            GateResult::Pass => exit_code::FINE,
            GateResult::Regression => exit_code::REJECTED,
            GateResult::Inconclusive => exit_code::INCONCLUSIVE,
        })
    }
}
