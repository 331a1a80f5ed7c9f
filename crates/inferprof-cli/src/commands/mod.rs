//! One module for each command.

mod analyze;
mod doctor;
mod export;
mod report;
mod run;

use std::io::Write;

use crate::Error;

#[derive(clap::Subcommand)]
pub enum Command {
    Run(run::Run),
    Report(report::Report),
    Analyze(Box<analyze::Analyze>),
    Export(export::Export),
    Doctor(doctor::Doctor),
}

impl Command {
    pub fn run(self) -> Result<u8, Error> {
        match self {
            Self::Run(run) => run.run(),
            Self::Report(report) => report.run().map(|()| 0),
            Self::Analyze(analyze) => analyze.run().map(|()| 0),
            Self::Doctor(doctor) => doctor.run(),
            Self::Export(export) => export.run().map(|()| 0),
        }
    }

    pub fn write_json(self, out: &mut dyn Write) -> Result<(), Error> {
        match self {
            Self::Report(report) => report.write_json(out),
            Self::Analyze(analyze) => analyze.write_json(out),
            Self::Run(_) | Self::Doctor(_) | Self::Export(_) => {
                Err(Error::Usage("this command has no JSON result".into()))
            }
        }
    }
}
