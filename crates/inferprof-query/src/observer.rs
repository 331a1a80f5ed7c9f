//! How a front end follows the work on a question.

use std::path::PathBuf;

use inferprof_formats::Catalog;

/// A step in the reading of one run. Bytes are counted as they are on disk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    Started { total_bytes: u64 },
    Read { more_bytes: u64 },
    Finished,
}

/// An observer is told what a question finds and reads. A reader may call it from a thread of its own.
pub trait Observer: Sync {
    /// Receives the paths that a request names and all the runs in them, before any are selected.
    fn found(&self, _paths: &[PathBuf], _catalog: &Catalog) {}

    fn progress(&self, _progress: Progress) {}

    /// Without an executor, the files of a run are read on this machine's cores.
    fn executor(&self) -> Option<&dyn Executor> {
        None
    }
}

/// An executor has jobs done elsewhere, such as on the machines of a cluster, which must see the same files.
pub trait Executor: Sync {
    /// Returns what [`do_job`](crate::do_job) returns for each of `jobs`, in their order. It ends early if it fails.
    fn map(&self, jobs: Vec<Vec<u8>>) -> Box<dyn Iterator<Item = Vec<u8>> + '_>;
}

/// This observer ignores everything.
pub struct Unobserved;

impl Observer for Unobserved {}
