//! What a format has to provide in order to be found and read.

use std::path::{Path, PathBuf};

use inferprof_profile::{FileFlaw, Format, Nanos, Run, Source, Time, Warning};

use crate::builder::ProfileBuilder;
use crate::error::{Cause, ReadError};
use crate::input::Progress;
use crate::place::Worker;

#[derive(Debug)]
pub struct Reader {
    /// Returns None for a file of another format.
    pub recognise: fn(&Head) -> Result<Option<Identity>, Cause>,
    /// Adds the files of one run to the profile.
    pub read: fn(&[StoredFile], Progress, &mut ProfileBuilder) -> Result<(), ReadError>,
    pub standing: Standing,
    pub ranks: Ranks,
}

/// Of the files in a folder, only those of the highest standing count, since the others were made from them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    Table,
    /// The file may be an export that was saved beside its source.
    Exportable,
    Original,
}

/// Says how to find a file's rank. Files of different ranks make one run.
#[derive(Clone, Copy, Debug)]
pub enum Ranks {
    /// The format does not have a file for each rank, or its reader sees to them.
    None,
    InName,
    /// The function finds the rank that a trace states. That may read the whole file, so a trace that lies alone is not asked.
    AmongTraces(fn(&Path) -> Option<u32>),
}

/// Holds the start of a file, unpacked.
pub struct Head<'a> {
    pub path: &'a Path,
    pub bytes: &'a [u8],
    /// This is `bytes` as text, without a byte order mark or leading white space.
    pub text: &'a str,
    pub written: Option<Time>,
}

impl Head<'_> {
    /// Returns the identity of a file that says nothing of its run, and so has to go by its name.
    pub fn identity(&self, format: Format) -> Identity {
        let name = self.path.file_name().unwrap_or_default();
        let run = Run {
            id: name.to_string_lossy().into_owned(),
            format,
            ..Run::default()
        };
        Identity {
            time: self.written,
            ..Identity::of_run(run)
        }
    }
}

pub struct Identity {
    pub run: Run,
    /// The run began at this time, or else the file was written at it.
    pub time: Option<Time>,
    /// This is false for JSON that shows no sign of being a trace so far.
    pub is_certain: bool,
    /// One of our files in Reactor's form was made from the run with this id.
    pub made_from: Option<String>,
}

impl Identity {
    pub fn of_run(run: Run) -> Self {
        Self {
            time: run.started,
            run,
            is_certain: true,
            made_from: None,
        }
    }
}

#[derive(Clone, Debug)]
pub struct StoredFile {
    pub path: PathBuf,
    /// Only a file that lies among those of other ranks is sure to have a rank.
    pub(crate) worker: Worker,
}

/// Holds what a reader has to say about one file.
#[derive(Debug, Default)]
pub struct FileReport {
    pub flaws: Vec<FileFlaw>,
    /// The reader added this to the file's times.
    pub clock_offset: Nanos,
}

impl From<Vec<FileFlaw>> for FileReport {
    fn from(flaws: Vec<FileFlaw>) -> Self {
        Self {
            flaws,
            clock_offset: Nanos::ZERO,
        }
    }
}

impl StoredFile {
    /// Lists the file among the profile's sources, and its flaws among the warnings.
    pub(crate) fn add_as_source(&self, builder: &mut ProfileBuilder, report: FileReport) {
        builder.profile.sources.push(Source {
            path: self.path.clone(),
            clock_offset: report.clock_offset,
        });
        for flaw in report.flaws {
            let path = self.path.clone();
            builder
                .profile
                .warnings
                .push(Warning::InFile { path, flaw });
        }
    }
}

/// Reads files that do not depend on each other, one after the other.
pub fn read_each(
    files: &[StoredFile],
    builder: &mut ProfileBuilder,
    read: impl Fn(&StoredFile, &mut ProfileBuilder) -> Result<FileReport, Cause>,
) -> Result<(), ReadError> {
    for file in files {
        let report = read(file, builder).map_err(|cause| cause.at(&file.path))?;
        file.add_as_source(builder, report);
    }
    Ok(())
}
