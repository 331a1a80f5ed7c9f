use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use inferprof::format::LOG_EXTENSION;
use inferprof::internal::{DIR_VARIABLE, Settings, fold_dead_processes, random_run, variable};
use inferprof_analysis::sections::{PathFilter, Samples, SectionReport};
use inferprof_profile::read::Catalog;
use inferprof_report::sections::{Layout, page};

use crate::file_sets::flush_reactor_files;
use crate::{Error, output, workload};

/// Reading more than this for the summary would hold up the shutdown of a long-lived server.
const SUMMARY_BYTES: u64 = 64 << 20;

/// Record a command and its children, print a summary, and return the command's exit code
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inferprof run -o profiling --label round0 -- python serve.py")]
pub struct Run {
    /// The folder to record into; earlier runs in it are kept [default: INFERPROF_DIR, or profiling]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// A name to select this run by [default: INFERPROF_LABEL]
    #[arg(long)]
    label: Option<String>,
    /// Gives launches on several machines one run [default: a new id]
    #[arg(long, value_name = "ID", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    run_id: Option<String>,
    /// Run torch.profiler from step A (counted from 0) up to step B, and keep its trace in the recording
    #[arg(long, value_name = "A:B", value_parser = parse_steps)]
    gpu_trace: Option<String>,
    /// Also write Reactor's set of files at the end
    #[arg(long)]
    enable_profiling: bool,
    /// Where Reactor's files go, and without -o the recording too [default: the recording's folder]
    #[arg(long, value_name = "DIR", requires = "enable_profiling")]
    profiling_output_dir: Option<PathBuf>,
    /// The command and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "CMD")]
    command: Vec<OsString>,
}

fn parse_steps(text: &str) -> Result<String, &'static str> {
    let steps = text.split_once(':').and_then(|(first, end)| first.parse::<u64>().ok().zip(end.parse().ok()));
    let rising = steps.filter(|(first, end)| first < end).map(|(first, end)| format!("{first}:{end}"));
    rising.ok_or("expected two rising step numbers, such as 10:15")
}

impl Run {
    pub fn run(self) -> Result<u8, Error> {
        let folder = self
            .output
            .or(self.profiling_output_dir.clone())
            .or(variable(&[DIR_VARIABLE]).map(Into::into))
            .unwrap_or("profiling".into());
        let settings =
            Settings { run: self.run_id.unwrap_or_else(random_run), ..Settings::new(&folder, self.label) };
        let (program, arguments) = (&self.command[0], &self.command[1..]);
        let mut command = Command::new(program);
        command.envs(self.gpu_trace.as_ref().map(|steps| ("INFERPROF_GPU_TRACE", steps)));
        let reactor_folder = self.profiling_output_dir.as_ref().map(std::path::absolute).transpose()?;
        command.envs(reactor_folder.map(|folder| (crate::REACTOR_DIR_VARIABLE, folder)));
        // Found out here, or every process of the run would warn.
        let writable = probe(&settings.folder).inspect_err(|error| {
            output::warn(&[format!(
                "cannot record to {}: {error}; the command runs unprofiled",
                folder.display()
            )]);
        });
        match writable {
            Ok(()) => command.envs(settings.child_environment()),
            Err(_) => command.env_remove(DIR_VARIABLE),
        };
        let status = workload::run(command.args(arguments))
            .map_err(|cause| Error::Launch { program: program.display().to_string(), cause })?;
        if writable.is_err() {
            return Ok(workload::exit_code(status));
        }

        fold_dead_processes(&settings);
        let files: Vec<_> = settings.files(LOG_EXTENSION).collect();
        if files.is_empty() {
            output::note("nothing was recorded: the command ran no inferprof.section()");
        } else {
            // The exit code is the command's, whatever becomes of the summary.
            summarise(&files).unwrap_or_else(|error| output::warn(&[error.to_string()]));
            if self.enable_profiling {
                match flush_reactor_files(&files, self.profiling_output_dir.as_ref().unwrap_or(&folder)) {
                    Ok(Some((json, _))) => {
                        output::note(&format!("wrote {} and the files that go with it", json.display()))
                    }
                    Ok(None) => {}
                    Err(error) => output::warn(&[error.to_string()]),
                }
            }
            if self.gpu_trace.is_some() && settings.files("gz").next().is_none() {
                output::warn(
                    &["no GPU trace was kept; it needs torch, and calls of inferprof.step()".into()],
                );
            }
            let report =
                ["inferprof", "report", &folder.to_string_lossy(), "--run", &settings.run].map(String::from);
            output::note(&format!(
                "for the full report: {}",
                inferprof::internal::command_line(report.into_iter())
            ));
        }
        Ok(workload::exit_code(status))
    }
}

/// Whether files can be made in `folder`, without leaving one or the folder behind.
fn probe(folder: &Path) -> std::io::Result<()> {
    let nearest = folder.ancestors().find(|ancestor| ancestor.exists()).unwrap_or(folder);
    tempfile::tempfile_in(nearest).map(drop)
}

fn summarise(files: &[PathBuf]) -> Result<(), Error> {
    if files.iter().filter_map(|file| file.metadata().ok()).map(|file| file.len()).sum::<u64>()
        > SUMMARY_BYTES
    {
        output::note("the recording is too large for a quick summary");
        return Ok(());
    }
    let mut samples = Samples::default();
    for stored in Catalog::discover(files)?.runs {
        samples.add(&stored.load()?);
    }
    let report = SectionReport::new(samples, &PathFilter::default());
    writeln!(std::io::stderr(), "\n{}", page(&report, Layout::Brief).text())?;
    output::warn(&report.warnings);
    Ok(())
}
