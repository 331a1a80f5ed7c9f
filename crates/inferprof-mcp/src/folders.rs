//! The folders that the server was given, and how a client's path is found in them.

use std::io;
use std::path::{Path, PathBuf};

use inferprof_formats::confinement;

use crate::error::Error;

/// Holds the folders as the user spelled them, so that a path in a reply also works in the user's shell.
pub struct Folders(Vec<PathBuf>);

impl Folders {
    /// Confines this process's readers to `given`, or without any to the working folder.
    pub fn confine_to(mut given: Vec<PathBuf>) -> Result<Self, Error> {
        if given.is_empty() {
            // A client with no project open may start its servers there.
            if std::env::current_dir()? == Path::new("/") {
                return Err(Error::StartedInRoot);
            }
            given.push(".".into());
        }
        let mut folders = Vec::new();
        let mut real_paths = Vec::new();
        for path in given {
            match real_path_of_folder(&path) {
                Ok(real_path) if real_paths.contains(&real_path) => {}
                Ok(real_path) => {
                    real_paths.push(real_path);
                    folders.push(path);
                }
                Err(cause) => return Err(Error::Folder { path, cause }),
            }
        }
        confinement::confine_to(&folders)?;
        Ok(Self(folders))
    }

    pub fn paths(&self) -> &[PathBuf] {
        &self.0
    }

    /// Lists the folders by their absolute paths, since a client may not know where the server was started.
    pub fn describe(&self) -> String {
        let absolute = |folder: &PathBuf| std::path::absolute(folder).unwrap_or(folder.clone());
        let folders = self.0.iter().map(absolute);
        let names: Vec<_> = folders.map(|path| path.display().to_string()).collect();
        names.join(", ")
    }

    /// Looks for a relative path under the working folder, and then under each of the folders. A path that would be
    /// allowed and does not exist is returned too, for its reader to report.
    pub fn find(&self, path: &str) -> Result<PathBuf, Error> {
        let mut places = vec![PathBuf::from(path)];
        places.extend(self.0.iter().map(|folder| folder.join(path)));
        places.retain(|place| confinement::allows(place));
        let existing = places.iter().find(|place| place.exists());
        let goes_up = Path::new(path).iter().any(|part| part == "..");
        let is_plain_miss = !goes_up && !self.leads_out(path);
        let found = existing.or(places.first().filter(|_| is_plain_miss));
        found.cloned().ok_or_else(|| Error::Outside {
            path: path.to_owned(),
            folders: self.describe(),
        })
    }

    /// Returns whether `path` is or passes a link in one of the folders that leads out of them. That tells more than
    /// its absence from the other folders.
    fn leads_out(&self, path: &str) -> bool {
        let is_link_out = |part: &Path| {
            part.parent().is_some_and(confinement::allows)
                && part.is_symlink()
                && !confinement::allows(part)
        };
        let places = self.0.iter().map(|folder| folder.join(path));
        let mut places = places.chain([PathBuf::from(path)]);
        places.any(|place| place.ancestors().any(is_link_out))
    }
}

fn real_path_of_folder(path: &Path) -> io::Result<PathBuf> {
    let real_path = path.canonicalize()?;
    if !real_path.is_dir() {
        return Err(io::Error::other("it is not a folder"));
    }
    Ok(real_path)
}
