//! One module for each command.

mod analyze;
mod bench;
mod compare;
mod completions;
mod doctor;
mod export;
mod lines;
mod optimize;
mod pause;
mod report;
mod run;

use std::io::Write;

use crate::Error;
pub use bench::WALL_TIME;
pub use run::parse_steps;

#[derive(clap::Subcommand)]
pub enum Command {
    Run(run::Run),
    Report(Box<report::Report>),
    Analyze(Box<analyze::Analyze>),
    Lines(lines::Lines),
    Compare(compare::Compare),
    Bench(bench::Bench),
    Optimize(Box<optimize::Optimize>),
    Export(export::Export),
    /// Have running programs stop recording into a folder, within a moment
    #[command(after_help = "Example:\n  inferprof pause /var/lib/profiling")]
    Pause(pause::Folder),
    /// Have them record into it again
    #[command(after_help = "Example:\n  inferprof resume /var/lib/profiling")]
    Resume(pause::Folder),
    Doctor(doctor::Doctor),
    Completions(completions::Completions),
}

impl Command {
    pub fn run(self) -> Result<u8, Error> {
        match self {
            Self::Run(run) => run.run(),
            Self::Report(report) => report.run().map(|()| 0),
            Self::Analyze(analyze) => analyze.run().map(|()| 0),
            Self::Lines(lines) => lines.run().map(|()| 0),
            Self::Compare(compare) => compare.run(),
            Self::Bench(bench) => bench.run(),
            Self::Optimize(optimize) => optimize.run(),
            Self::Pause(folder) => folder.pause(),
            Self::Resume(folder) => folder.resume(),
            Self::Doctor(doctor) => doctor.run(),
            Self::Completions(completions) => completions.run().map(|()| 0),
            Self::Export(export) => export.run().map(|()| 0),
        }
    }

    pub fn write_json(self, out: &mut dyn Write) -> Result<(), Error> {
        match self {
            Self::Report(report) => report.write_json(out),
            Self::Analyze(analyze) => analyze.write_json(out),
            Self::Lines(lines) => lines.write_json(out),
            _ => Err(Error::Usage("this command has no JSON result".into())),
        }
    }
}
