use std::io::Write;
use std::path::PathBuf;

use inferprof_analysis::gpu::{Options, Study};
use inferprof_analysis::sections::Samples;
use inferprof_profile::write::{chrome, line_profiler};
use inferprof_report::gpu::write_cb_timing;

use crate::file_sets::{now, save_reactor_set};
use crate::inputs::{Inputs, load_latest};
use crate::window::Window;
use crate::{Error, output};

#[derive(Clone, Copy, clap::ValueEnum)]
enum Target {
    /// A timeline for Perfetto and chrome://tracing
    Chrome,
    /// The CPU and GPU lanes, as in cb_timing.json
    CbTiming,
    /// Reactor's set of files, into the folder -o
    Reactor,
    /// Line timings in line_profiler's text layout
    LineProfiler,
}

/// Write a run in another tool's format
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inferprof export profiling --to chrome -o trace.json")]
pub struct Export {
    #[command(flatten)]
    inputs: Inputs,
    /// The format to write
    #[arg(long, value_name = "FORMAT")]
    to: Target,
    /// The file to write [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    window: Window,
}

impl Export {
    pub fn run(self) -> Result<(), Error> {
        let catalog = self.inputs.select()?;
        let mut profile = load_latest(&catalog)?;
        self.window.cut(&mut profile)?;
        let lanes = match self.to {
            Target::Reactor => {
                let target = self.output.ok_or_else(|| Error::Usage("--to reactor needs -o DIR".into()))?;
                let mut samples = Samples::default();
                samples.add(&profile);
                output::warn(&profile.warnings);
                output::protect_inputs(&target, &catalog)?;
                let json = save_reactor_set(samples, &target, profile.run.started.unwrap_or_else(now))?;
                output::note(&format!("wrote {} and the files that go with it", json.display()));
                return Ok(());
            }
            Target::LineProfiler if profile.lines.functions.is_empty() => {
                return Err(Error::Usage(
                    "this run has no line timings; record with inferprof run --lines".into(),
                ));
            }
            Target::Chrome | Target::LineProfiler => None,
            Target::CbTiming => Some(
                Study::new(&profile, &Options::default())
                    .lanes()
                    .ok_or_else(|| Error::no_gpu_data("cb-timing"))?,
            ),
        };
        output::warn(&profile.warnings);
        let write = |out: &mut dyn Write| match &lanes {
            None if matches!(self.to, Target::LineProfiler) => {
                line_profiler::write(&profile.lines.merged(|_| true), out)
            }
            None => chrome::write(&profile, out),
            Some(lanes) => write_cb_timing(lanes, out),
        };
        match &self.output {
            Some(path) => output::protect_inputs(path, &catalog).and_then(|()| output::save(path, write)),
            None => output::print(write),
        }
    }
}
