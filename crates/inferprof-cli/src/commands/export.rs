use std::io::Write;
use std::path::PathBuf;

use inferprof_profile::write::chrome;

use crate::inputs::{Inputs, load_latest};
use crate::{Error, output};

#[derive(Clone, Copy, clap::ValueEnum)]
enum Target {
    /// A timeline for Perfetto and chrome://tracing
    Chrome,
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
}

impl Export {
    pub fn run(self) -> Result<(), Error> {
        let catalog = self.inputs.select()?;
        let profile = load_latest(&catalog)?;
        output::warn(&profile.warnings);
        let write = |out: &mut dyn Write| match self.to {
            Target::Chrome => chrome::write(&profile, out),
        };
        match &self.output {
            Some(path) => output::protect_inputs(path, &catalog).and_then(|()| output::save(path, write)),
            None => output::print(write),
        }
    }
}
