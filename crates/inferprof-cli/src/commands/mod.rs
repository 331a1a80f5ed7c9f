//! Each command has a module, which turns its flags into a request and prints the result.

mod analyze;
#[cfg(target_os = "linux")]
mod attach;
mod bench;
mod compare;
mod completions;
mod doctor;
mod drill;
mod explain;
mod export;
mod lines;
mod mcp;
mod optimize;
mod pause;
mod report;
mod run;
mod top;
mod trace;
mod what_if;

use clap::{CommandFactory, Parser};
use inferprof_runner::{Context, Error};

use crate::exit_code;

/// A profiler for ML inference.
#[derive(Parser)]
#[command(
    name = "inferprof",
    bin_name = "inferprof",
    version,
    no_binary_name = true,
    max_term_width = 110
)]
#[command(
    after_help = "Example:\n  inferprof run -- python serve.py\n  inferprof report profiling"
)]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    Run(Box<run::Run>),
    Report(Box<report::Report>),
    Analyze(Box<analyze::Analyze>),
    Whatif(Box<what_if::WhatIf>),
    Explain(explain::Explain),
    Top(top::Top),
    Lines(lines::Lines),
    Compare(compare::Compare),
    Bench(bench::Bench),
    Optimize(Box<optimize::Optimize>),
    Export(export::Export),
    Trace(trace::Trace),
    Drill(drill::Drill),
    #[cfg(target_os = "linux")]
    Attach(attach::Attach),
    /// Have running programs stop recording into a folder, within a moment
    #[command(after_help = "Example:\n  inferprof pause /var/lib/profiling")]
    Pause(pause::Folder),
    /// Have them record into it again
    #[command(after_help = "Example:\n  inferprof resume /var/lib/profiling")]
    Resume(pause::Folder),
    Mcp(mcp::Mcp),
    Doctor(doctor::Doctor),
    Completions(completions::Completions),
}

impl Arguments {
    /// Runs the command and returns its exit code.
    pub fn run(self, context: &Context) -> Result<u8, Error> {
        let fine = |()| exit_code::FINE;
        match self.command {
            Command::Run(run) => run.run(context),
            Command::Report(report) => report.run(context).map(fine),
            Command::Analyze(analyze) => analyze.run(context).map(fine),
            Command::Whatif(what_if) => what_if.run(context),
            Command::Explain(explain) => explain.run(context).map(fine),
            Command::Top(top) => top.run().map(fine),
            Command::Lines(lines) => lines.run(context).map(fine),
            Command::Compare(compare) => compare.run(context),
            Command::Bench(bench) => bench.run(context),
            Command::Optimize(optimize) => optimize.run(context),
            Command::Export(export) => export.run(context).map(fine),
            Command::Trace(trace) => trace.run(context).map(fine),
            Command::Drill(drill) => drill.run(context).map(fine),
            #[cfg(target_os = "linux")]
            Command::Attach(attach) => attach.run(context).map(fine),
            Command::Pause(folder) => folder.pause(context).map(fine),
            Command::Resume(folder) => folder.resume(context).map(fine),
            Command::Mcp(mcp) => mcp.run(context).map(fine),
            Command::Doctor(doctor) => doctor.run(context),
            Command::Completions(completions) => completions.run(Self::command()).map(fine),
        }
    }
}
