use std::io;
use std::path::{Path, PathBuf};

use inferprof_profile::Warning;

#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub struct ReadError {
    pub path: PathBuf,
    pub cause: Cause,
}

#[derive(Debug, thiserror::Error)]
pub enum Cause {
    #[error("no such file or folder")]
    NotFound,
    #[error("{0}")]
    Io(io::Error),
    #[error("the file is empty")]
    Empty,
    #[error("not a regular file; save the data to a file first")]
    NotAFile,
    #[error("not a format that inferprof reads")]
    Foreign,
    #[error("{name}; inferprof does not read that, so {advice}")]
    OtherFormat {
        name: &'static str,
        advice: &'static str,
    },
    #[error("the folder holds no recording or trace")]
    NothingInFolder,
    #[error(
        "the folder holds no recording or trace; every run failed before it had recorded anything"
    )]
    OnlyFailedRuns,
    #[error("written in format version {0}, which is newer than this inferprof; upgrade it")]
    TooNew(u32),
    #[error("JSON nested deeper than the limit of {0} levels")]
    TooDeep(usize),
    #[error("one event is larger than the limit of {} MiB", .0 >> 20)]
    ItemTooLarge(usize),
    #[error(
        "there is only memory for about {events} of its events; choose a part of a recording with --last, or \
         record a shorter trace"
    )]
    TooLarge { events: usize },
    #[error("{0}")]
    Unreadable(String),
}

impl From<io::Error> for Cause {
    fn from(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::NotFound {
            Self::NotFound
        } else {
            Self::Io(error)
        }
    }
}

impl ReadError {
    /// Tells the user that the file was left out, where the command can go on without it.
    pub fn as_warning(&self) -> Warning {
        Warning::SkippedFile {
            path: self.path.clone(),
            cause: self.cause.to_string(),
        }
    }
}

impl Cause {
    pub(crate) fn at(self, path: &Path) -> ReadError {
        ReadError {
            path: path.to_owned(),
            cause: self,
        }
    }
}
