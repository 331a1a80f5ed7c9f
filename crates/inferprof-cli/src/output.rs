//! Results go to standard output or to files; everything else to standard error.

use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use inferprof_profile::read::{Catalog, StoredRun};
use inferprof_report::escape;

use crate::Error;

pub fn note(message: &str) {
    let _ = writeln!(io::stderr(), "inferprof: {}", escape::terminal(message));
}

pub fn warn(warnings: &[String]) {
    warnings.iter().for_each(|warning| note(&format!("warning: {warning}")));
}

pub fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Error> {
    print_result(|out| Ok(write(out)?))
}

pub fn print_result(write: impl FnOnce(&mut dyn Write) -> Result<(), Error>) -> Result<(), Error> {
    let mut out = BufWriter::new(io::stdout().lock());
    write(&mut out)?;
    Ok(out.flush()?)
}

/// Refuses to replace an input with what was made from it.
pub fn protect_inputs(path: &Path, catalog: &Catalog) -> Result<(), Error> {
    let Ok(target) = path.canonicalize() else { return Ok(()) };
    let mut inputs = catalog.runs.iter().flat_map(|stored: &StoredRun| &stored.files);
    match inputs.any(|input| input.path.canonicalize().is_ok_and(|input| input == target)) {
        true => Err(Error::Usage(format!("{} is one of the inputs; choose another output", path.display()))),
        false => Ok(()),
    }
}

pub fn is_kind(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

pub fn save(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Error> {
    save_quietly(path, write).inspect(|()| note(&format!("wrote {}", path.display())))
}

/// An earlier file of that name is replaced only once the new one is whole.
pub fn save_quietly(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Error> {
    let fill = |file: &File| {
        let mut out = BufWriter::new(file);
        write(&mut out)?;
        out.flush()
    };
    // A device, a pipe or a link must stay what it is.
    let saved = if fs::symlink_metadata(path).is_ok_and(|found| !found.is_file()) {
        File::create(path).and_then(|file| fill(&file))
    } else {
        let folder = path.parent().unwrap_or(Path::new(""));
        fs::create_dir_all(folder).and_then(|()| {
            let draft =
                tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
            fill(draft.as_file())?;
            Ok(draft.persist(path).map(drop)?)
        })
    };
    saved.map_err(|cause| Error::Write { path: path.to_owned(), cause })
}
