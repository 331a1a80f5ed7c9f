//! Why the server cannot start, or why a call has no answer. Each message names the remedy where there is one.

use std::io;
use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot serve {}: {cause}", path.display())]
    Folder { path: PathBuf, cause: io::Error },
    #[error("the working folder is /, which holds every file; name the folders that may be read")]
    StartedInRoot,
    #[error("the connection to the client failed: {0}")]
    Connection(String),
    #[error(
        "'{path}' does not lead into the folders that this server may read, which are {folders}"
    )]
    Outside { path: String, folders: String },
    #[error("there is no argument '{name}'; this tool takes {known}")]
    UnknownArgument { name: String, known: String },
    #[error("the argument '{0}' is required")]
    MissingArgument(&'static str),
    #[error("invalid value {value} for {name}: {problem}")]
    InvalidArgument {
        name: &'static str,
        value: String,
        problem: String,
    },
    #[error("the JSON has nothing at '{pointer}'; {nearest}")]
    NothingAt { pointer: String, nearest: String },
    #[error("there is no page {page}; the last is {last}")]
    NoSuchPage { page: usize, last: usize },
    #[error(transparent)]
    Query(#[from] inferprof_query::Error),
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    #[error(transparent)]
    Io(#[from] io::Error),
}
