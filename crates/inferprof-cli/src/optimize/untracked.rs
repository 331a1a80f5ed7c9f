//! Files that git does not check out, but that a benchmark may need all the same.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, io};

use walkdir::WalkDir;

/// Beyond this, a folder's files are linked, except its Python source.
pub const COPIED_BYTES: u64 = 32 << 20;
/// Beyond this, the whole folder is linked.
const MIRRORED_FILES: usize = 20_000;

fn is_source(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "py")
}

/// A copy is safe from whatever the benchmark writes. A virtual environment works only where it was made.
pub fn carry(from: &Path, to: &Path) -> io::Result<()> {
    // A submodule's place is an empty folder.
    let _ = fs::remove_dir(to);
    if to.symlink_metadata().is_ok() || !from.exists() {
        return Ok(());
    }
    to.parent().map(fs::create_dir_all).transpose()?;
    let (mut entries, mut bytes) = (Vec::new(), 0);
    for entry in WalkDir::new(from).follow_root_links(false).into_iter().flatten() {
        bytes += entry.metadata().map_or(0, |found| found.len());
        if entries.len() > MIRRORED_FILES || entry.file_name() == "pyvenv.cfg" {
            return symlink(from, to);
        }
        entries.push(entry);
    }
    for entry in entries {
        let copy: PathBuf =
            to.join(entry.path().strip_prefix(from).unwrap_or(Path::new(""))).components().collect();
        match entry.file_type() {
            kind if kind.is_dir() => fs::create_dir_all(copy)?,
            kind if kind.is_file() && (bytes <= COPIED_BYTES || is_source(&copy)) => {
                _ = fs::copy(entry.path(), copy)?
            }
            _ => symlink(entry.path(), copy)?,
        }
    }
    Ok(())
}

/// The Python files under `name` that differ between the two checkouts and are newer in `copy`.
pub fn edited_sources(name: &str, original: &Path, copy: &Path) -> Vec<PathBuf> {
    let entries = WalkDir::new(copy.join(name)).follow_root_links(false).into_iter().flatten();
    let sources = entries.filter(|entry| entry.file_type().is_file() && is_source(entry.path()));
    let modified = |path: PathBuf| path.metadata().and_then(|file| file.modified()).ok();
    let is_edited = |file: &PathBuf| {
        modified(copy.join(file)) > modified(original.join(file))
            && fs::read(copy.join(file)).ok() != fs::read(original.join(file)).ok()
    };
    sources
        .filter_map(|entry| Some(entry.path().strip_prefix(copy).ok()?.to_owned()))
        .filter(is_edited)
        .collect()
}
