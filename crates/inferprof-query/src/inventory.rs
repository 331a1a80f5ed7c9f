//! What is there to read in these folders, and in those below them?

use std::cmp::Reverse;
use std::collections::{HashMap, VecDeque};
use std::fs::{self, DirEntry};
use std::path::{Path, PathBuf};

use inferprof_formats::{ReadableFile, confinement, readable_files};
use inferprof_profile::{Format, Run, Time, Warning};

use crate::Error;

/// The start of each file is read, so a search enters no further folder once it has seen this many entries.
const MOST_ENTRIES: usize = 20_000;
/// These folders hold installed packages or compiled code.
const FOLDERS_OF_TOOLS: [&str; 3] = ["node_modules", "site-packages", "__pycache__"];
/// Cargo and other tools mark their caches with the first of these files, and Python its environments with the second.
const MARKS_OF_TOOLS: [&str; 2] = ["CACHEDIR.TAG", "pyvenv.cfg"];

/// One recorded run, or one file of another format.
pub struct Item {
    /// This is the folder of a recording, and otherwise the file.
    pub path: PathBuf,
    pub run: Run,
    pub time: Option<Time>,
    pub bytes: u64,
}

#[derive(Default)]
pub struct Inventory {
    /// The latest comes first.
    pub items: Vec<Item>,
    /// The search reached its limit before these folders.
    pub unsearched: Vec<PathBuf>,
    pub warnings: Vec<Warning>,
}

/// Searches the shallowest folders first. It follows no link to a folder, and skips hidden folders and those of tools.
pub fn answer(folders: &[PathBuf]) -> Result<Inventory, Error> {
    let mut inventory = Inventory::default();
    let mut waiting = VecDeque::from(folders.to_vec());
    let mut entries_seen = 0;
    while entries_seen < MOST_ENTRIES
        && let Some(folder) = waiting.pop_front()
    {
        match readable_files(&folder) {
            Ok(files) => inventory.items.extend(items_of(&folder, files)),
            Err(error) if folders == [folder.clone()] => return Err(error.into()),
            Err(error) => inventory.warnings.push(error.as_warning()),
        }
        let entries = entries_of(&folder);
        entries_seen += entries.len();
        let inner = entries.iter().filter(|entry| is_worth_entering(entry));
        let inner = inner.map(DirEntry::path);
        waiting.extend(inner.filter(|inner| !folders.contains(inner)));
    }
    inventory.unsearched = waiting.into();
    inventory.items.sort_by_key(|item| Reverse(item.time));
    Ok(inventory)
}

fn entries_of(folder: &Path) -> Vec<DirEntry> {
    if !confinement::allows(folder) {
        return Vec::new();
    }
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut entries: Vec<_> = entries.collect();
    entries.sort_by_key(DirEntry::file_name);
    entries
}

fn is_worth_entering(entry: &DirEntry) -> bool {
    let name = entry.file_name();
    let has = |mark: &&str| entry.path().join(mark).exists();
    entry.file_type().is_ok_and(|kind| kind.is_dir())
        && !name.as_encoded_bytes().starts_with(b".")
        && !FOLDERS_OF_TOOLS.iter().any(|known| name == *known)
        && !MARKS_OF_TOOLS.iter().any(has)
}

/// The logs of one run make one item.
fn items_of(folder: &Path, files: Vec<ReadableFile>) -> Vec<Item> {
    let mut items = Vec::<Item>::new();
    let mut index_of_run = HashMap::new();
    for mut file in files {
        if file.run.format == Format::Recording {
            let index = *index_of_run
                .entry(file.run.id.clone())
                .or_insert(items.len());
            if let Some(known) = items.get_mut(index) {
                known.bytes += file.bytes;
                known.time = known.time.into_iter().chain(file.time).min();
                continue;
            }
            file.path = folder.to_owned();
        }
        items.push(Item {
            path: file.path,
            run: file.run,
            time: file.time,
            bytes: file.bytes,
        });
    }
    items
}
