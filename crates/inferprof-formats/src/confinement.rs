//! Keeps the readers of a process inside some folders, for a front end that answers someone else's questions.
//!
//! A reader opens more than the path that it is given: the files beside a log, the latest baseline in a folder, and the
//! source files that line timings name. So the check is made wherever a file is opened, and readers open files only
//! through this module. A confined reader also starts no program, and makes no file beside its input.

use std::fs::{self, File, Metadata, ReadDir};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

/// These are the real paths of the folders. There are none in a process that is not confined.
static FOLDERS: OnceLock<Vec<PathBuf>> = OnceLock::new();

/// Confines the readers for the rest of this process. That cannot be changed later.
pub fn confine_to(folders: &[PathBuf]) -> io::Result<()> {
    let real_paths = folders.iter().map(fs::canonicalize);
    FOLDERS
        .set(real_paths.collect::<io::Result<_>>()?)
        .map_err(|_| io::Error::other("this process is confined to other folders already"))
}

pub(crate) fn is_confined() -> bool {
    FOLDERS.get().is_some()
}

/// Returns whether `path` leads into one of the folders, once its links are followed. A path that does not exist is
/// judged by the part of it that does, so the answer never tells which files there are outside.
pub fn allows(path: &Path) -> bool {
    let Some(folders) = FOLDERS.get() else {
        return true;
    };
    let path: PathBuf = Path::new(".").join(path).components().collect();
    let existing = path
        .ancestors()
        .find(|part| part.symlink_metadata().is_ok());
    let real_path = existing.and_then(|part| part.canonicalize().ok());
    real_path.is_some_and(|real_path| folders.iter().any(|folder| real_path.starts_with(folder)))
}

fn check(path: &Path) -> io::Result<()> {
    if allows(path) {
        return Ok(());
    }
    Err(io::Error::new(
        io::ErrorKind::PermissionDenied,
        "it does not lead into the folders that may be read",
    ))
}

pub(crate) fn metadata(path: &Path) -> io::Result<Metadata> {
    check(path)?;
    fs::metadata(path)
}

pub(crate) fn open(path: &Path) -> io::Result<File> {
    // Opening a pipe would wait for its writer, and hold up every later question.
    if is_confined() && !metadata(path)?.is_file() {
        return Err(io::Error::other("not a regular file"));
    }
    File::open(path)
}

pub(crate) fn read_dir(folder: &Path) -> io::Result<ReadDir> {
    check(folder)?;
    fs::read_dir(folder)
}
