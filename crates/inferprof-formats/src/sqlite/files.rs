//! Gets from a file, which may be compressed, to a database that can be opened.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use rusqlite::{Connection, OpenFlags};
use tempfile::TempDir;

use crate::confinement;
use crate::error::Cause;
use crate::input::{self, Progress};

pub const MAGIC: &[u8] = b"SQLite format 3\0";

/// Names a file that is not compressed. If that had to be made, it is deleted with this.
pub struct Unpacked {
    pub path: PathBuf,
    _folder: Option<TempDir>,
}

impl Unpacked {
    /// A copy gets the name `copy_name`.
    pub fn new(path: &Path, copy_name: &str, progress: Progress) -> io::Result<Self> {
        if !input::is_compressed(path)? {
            return Ok(Self {
                path: path.to_owned(),
                _folder: None,
            });
        }
        let folder = tempfile::tempdir()?;
        let copy = folder.path().join(copy_name);
        io::copy(&mut input::open(path, progress)?, &mut File::create(&copy)?)?;
        Ok(Self {
            path: copy,
            _folder: Some(folder),
        })
    }
}

pub fn open(path: &Path) -> Result<Connection, Cause> {
    // The path is made absolute, so that SQLite cannot take it for a URI.
    let path = std::path::absolute(path)?;
    // Only one thread uses the connection, so it needs no lock around each value that is read.
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    if confinement::is_confined() {
        return open_alone(&path, flags);
    }
    Connection::open_with_flags(path, flags).map_err(damaged)
}

/// Opens a database without touching any file beside it. SQLite makes two for a database with a write-ahead log, even
/// to read it, unless it is told that the database never changes. It then ignores what such a log holds.
fn open_alone(path: &Path, flags: OpenFlags) -> Result<Connection, Cause> {
    let path = path.canonicalize()?;
    let mut log = path.clone().into_os_string();
    log.push("-wal");
    if confinement::metadata(log.as_ref()).is_ok_and(|log| log.len() > 0) {
        let problem = "a part of the database is still in its -wal file; let its writer finish, or use the command";
        return Err(Cause::Unreadable(problem.into()));
    }
    let bytes = path.as_os_str().as_encoded_bytes().iter();
    let escaped: String = bytes.map(|byte| format!("%{byte:02x}")).collect();
    let uri = format!("file:{escaped}?immutable=1");
    Connection::open_with_flags(uri, flags | OpenFlags::SQLITE_OPEN_URI).map_err(damaged)
}

pub fn damaged(error: rusqlite::Error) -> Cause {
    Cause::Unreadable(format!("a damaged or unexpected database: {error}"))
}
