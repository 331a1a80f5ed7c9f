//! Gets from a file, which may be a report, to the export that can be read.

use std::path::Path;
use std::process::{Command, Output, Stdio};

use inferprof_profile::{FileFlaw, Format};
use rusqlite::Connection;

use super::tables;
use crate::builder::ProfileBuilder;
use crate::error::Cause;
use crate::input::{self, Progress};
use crate::place::Worker;
use crate::reader::{FileReport, Head, Identity, StoredFile};
use crate::sqlite::{self, Database, Unpacked, damaged};
use crate::{confinement, foreign};

const REPORT_MAGIC: &[u8] = b"NVIDIA Tegra Profiler Report";
const REPORT_EXTENSIONS: [&str; 2] = ["nsys-rep", "qdrep"];
const EXPORT_ARGUMENTS: [&str; 4] = ["export", "--type", "sqlite", "--output"];

pub fn is_named_like_report(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    REPORT_EXTENSIONS.iter().any(|known| extension == *known)
}

pub fn recognise(head: &Head) -> Option<Identity> {
    let is_ours = head.bytes.starts_with(sqlite::MAGIC)
        || head.bytes.starts_with(REPORT_MAGIC)
        || is_named_like_report(head.path);
    is_ours.then(|| head.identity(Format::Nsys))
}

pub fn read(
    file: &StoredFile,
    progress: Progress,
    builder: &mut ProfileBuilder,
) -> Result<FileReport, Cause> {
    let unpacked = Unpacked::new(&file.path, "unpacked.nsys-rep", progress)?;
    if input::read_up_to(&file.path, sqlite::MAGIC.len() as u64)? == sqlite::MAGIC {
        let mut report = read_database(&sqlite::open(&unpacked.path)?, file.worker, builder)?;
        report.flaws.extend(newer_report(&file.path));
        return Ok(report);
    }
    if confinement::is_confined() {
        return Err(Cause::Unreadable(format!(
            "only nsys reads this format, and no program may be started here; run `{}` and pass the result",
            export_command(&file.path)
        )));
    }
    let folder = tempfile::tempdir()?;
    let exported = folder.path().join("exported.sqlite");
    export(&unpacked.path, &exported)?;
    read_database(&sqlite::open(&exported)?, file.worker, builder)
}

pub fn read_database(
    connection: &Connection,
    worker: Worker,
    builder: &mut ProfileBuilder,
) -> Result<FileReport, Cause> {
    let database = Database::new(connection).map_err(damaged)?;
    if let Some(cause) = foreign::of_database(&database) {
        return Err(cause);
    }
    if !(database.has("StringIds")
        || database.has("NVTX_EVENTS")
        || database.has_any_starting_with("CUPTI_"))
    {
        let problem = "a SQLite database, but with none of the tables that Nsight Systems or rocprofv3 writes";
        return Err(Cause::Unreadable(problem.into()));
    }
    database.check_memory(|table| {
        table == "NVTX_EVENTS" || table.starts_with("CUPTI_ACTIVITY_KIND_")
    })?;
    tables::read(&database, worker, builder).map_err(damaged)
}

/// Recording again replaces a report, and leaves the export of the earlier one beside it.
fn newer_report(export: &Path) -> Option<FileFlaw> {
    let written = |path: &Path| path.metadata().and_then(|file| file.modified()).ok();
    let exported = written(export)?;
    let mut reports = REPORT_EXTENSIONS
        .iter()
        .map(|extension| export.with_extension(extension));
    let newer = reports.find(|report| written(report).is_some_and(|time| time > exported))?;
    let report = newer.file_name()?.to_string_lossy().into_owned();
    Some(FileFlaw::OlderThanReport { report })
}

fn export(report: &Path, database: &Path) -> Result<(), Cause> {
    let mut command = Command::new("nsys");
    command
        .args(EXPORT_ARGUMENTS)
        .arg(database)
        .arg(std::path::absolute(report)?);
    let problem = match command.stdin(Stdio::null()).output() {
        Ok(output) if output.status.success() && database.exists() => return Ok(()),
        Ok(output) => format!("nsys export failed: {}", last_line(&output)),
        Err(_) => format!(
            "only nsys reads this format, and it is not on PATH; run `{}` and pass the result",
            export_command(report)
        ),
    };
    Err(Cause::Unreadable(problem))
}

fn last_line(output: &Output) -> String {
    let said = if output.stderr.is_empty() {
        &output.stdout
    } else {
        &output.stderr
    };
    let said = String::from_utf8_lossy(said);
    said.trim().lines().last().unwrap_or_default().to_owned()
}

/// Returns the command with which the user can export `report` on another machine.
fn export_command(report: &Path) -> String {
    let mut words = vec!["nsys".to_owned()];
    words.extend(EXPORT_ARGUMENTS.map(String::from));
    words.push(
        report
            .with_extension("sqlite")
            .to_string_lossy()
            .into_owned(),
    );
    words.push(report.to_string_lossy().into_owned());
    inferprof::internal::command_line(words.into_iter())
}
