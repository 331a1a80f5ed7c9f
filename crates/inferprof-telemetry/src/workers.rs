//! The processes that share one Prometheus address. Each keeps its histograms in a file, and whichever has the
//! port adds them up, so a scrape is the same whoever answers it and no count goes back when a worker ends.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::net::SocketAddr;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use inferprof::internal::{random_run, user_id};

use crate::histograms::{Histogram, Registry, Series};

const RETIRED: &str = "retired.json";

pub struct Group {
    folder: PathBuf,
    own: PathBuf,
    pub is_first: bool,
    /// Locked by every member, so that the first of a new group can tell that the old one is gone.
    _membership: File,
}

fn write(path: &Path, registry: &Registry) -> io::Result<()> {
    let draft = path.with_extension("draft");
    fs::write(&draft, serde_json::to_vec(&Vec::from_iter(&registry.0))?)?;
    fs::rename(draft, path)
}

fn add_from(path: &Path, total: &mut Registry) {
    let stored =
        fs::read(path).ok().and_then(|bytes| serde_json::from_slice::<Vec<(Series, Histogram)>>(&bytes).ok());
    stored.iter().flatten().for_each(|(series, histogram)| total.add(series, histogram));
}

impl Group {
    pub fn join(address: SocketAddr) -> io::Result<Self> {
        let folder =
            std::env::temp_dir().join(format!("inferprof-{}-{}-{}", user_id(), address.ip(), address.port()));
        DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
        if fs::symlink_metadata(&folder)?.uid() != user_id() {
            return Err(io::Error::other(format!("{} belongs to another user", folder.display())));
        }
        let (entrance, membership) =
            (File::create(folder.join("entrance"))?, File::create(folder.join("members"))?);
        entrance.lock()?;
        let own = folder.join(format!("{}.{}.json", std::process::id(), random_run()));
        let is_first = membership.try_lock().is_ok();
        membership.lock_shared()?;
        let group = Self { folder, own, is_first, _membership: membership };
        group.files().filter(|_| is_first).for_each(|stale| _ = fs::remove_file(stale));
        // By hand, since a child that is forked just now would keep it.
        entrance.unlock().map(|()| group)
    }

    fn files(&self) -> impl Iterator<Item = PathBuf> + use<> {
        let all = fs::read_dir(&self.folder).into_iter().flatten().flatten().map(|entry| entry.path());
        all.filter(|path| path.extension().is_some_and(|extension| extension == "json"))
    }

    pub fn become_server(&self) {
        let _ = fs::write(self.folder.join("server"), std::process::id().to_string());
    }

    /// After a moment, since a member that has just taken the port has yet to say so.
    pub fn has_server(&self) -> bool {
        std::thread::sleep(std::time::Duration::from_millis(200));
        fs::read_to_string(self.folder.join("server")).is_ok_and(|pid| Path::new("/proc").join(pid).exists())
    }

    pub fn share(&self, registry: &Registry) {
        // A cleaner of old temporary files may have taken the folder.
        let _ = write(&self.own, registry).or_else(|_| DirBuilder::new().mode(0o700).create(&self.folder));
    }

    /// Only for the member that has the port. It also folds the files of ended workers into one.
    pub fn total(&self) -> Registry {
        let has_ended = |path: &PathBuf| {
            let pid = path.file_prefix().and_then(|pid| pid.to_str()?.parse::<u32>().ok());
            pid.is_none_or(|pid| {
                Path::new("/proc/self").exists() && !Path::new(&format!("/proc/{pid}")).exists()
            })
        };
        // A file that is replaced while the folder is listed can show up twice.
        let (ended, living): (Vec<_>, Vec<_>) =
            self.files().collect::<std::collections::BTreeSet<_>>().into_iter().partition(has_ended);
        let mut total = Registry::default();
        ended.iter().for_each(|path| add_from(path, &mut total));
        if ended.len() > 1 && write(&self.folder.join(RETIRED), &total).is_ok() {
            ended.iter().filter(|path| !path.ends_with(RETIRED)).for_each(|path| _ = fs::remove_file(path));
        }
        living.iter().for_each(|path| add_from(path, &mut total));
        total
    }
}
