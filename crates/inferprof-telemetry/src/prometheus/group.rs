//! The processes that share one Prometheus address, and the folder in which they meet.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::net::SocketAddr;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use inferprof::internal::{out_of_the_way, user_id};
use rustix::fs::{FlockOperation, fcntl_lock};
use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};

const TOTALS_FILE: &str = "totals";
/// It holds the pid of the member that has the port.
const SERVER_FILE: &str = "server";
/// Joining holds up the program's start for no longer than this, if a stopped member holds the
/// totals.
const JOIN_PATIENCE: Duration = Duration::from_secs(2);

/// A member that waits for the totals tries again this often.
pub const LOCK_POLL: Duration = Duration::from_millis(1);
/// A member that has just taken the port gets this long to say so.
const SERVER_ANNOUNCEMENT: Duration = Duration::from_millis(200);

pub struct Group {
    folder: PathBuf,
}

impl Group {
    /// Returns the group of `address`. This reads the environment.
    pub fn of(address: SocketAddr) -> Self {
        let name = format!(
            "inferprof-{}-{}-{}",
            user_id(),
            address.ip(),
            address.port()
        );
        let mut temporary = std::env::temp_dir();
        // An empty TMPDIR would mean the program's own directory.
        if temporary.as_os_str().is_empty() {
            temporary = "/tmp".into();
        }
        let folder = temporary.join(name);
        Self {
            folder: std::path::absolute(&folder).unwrap_or(folder),
        }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn join(&self) -> io::Result<Membership> {
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&self.folder)?;
        if fs::symlink_metadata(&self.folder)?.uid() != user_id() {
            return Err(io::Error::other("it belongs to another user"));
        }
        let folder = out_of_the_way(File::open(&self.folder)?);
        let mut options = File::options();
        options.read(true).write(true).create(true).truncate(false);
        let totals = out_of_the_way(options.open(self.folder.join(TOTALS_FILE))?);

        // Members enter one at a time, so that the founder can empty the totals of an earlier
        // group.
        let entrance = TotalsLock::wait_for(&totals, JOIN_PATIENCE);
        let is_founder = entrance.is_ok() && folder.try_lock().is_ok();
        if is_founder {
            totals.set_len(0)?;
        }
        folder.try_lock_shared()?;
        drop(entrance);
        Membership::new(totals, Some(folder), is_founder)
    }

    pub fn become_server(&self) {
        let _ = fs::write(
            self.folder.join(SERVER_FILE),
            std::process::id().to_string(),
        );
    }

    /// Returns, after a moment, whether a living member has the port.
    pub fn has_server(&self) -> bool {
        std::thread::sleep(SERVER_ANNOUNCEMENT);
        let text = fs::read_to_string(self.folder.join(SERVER_FILE)).unwrap_or_default();
        let pid = text
            .parse()
            .ok()
            .filter(|&pid| pid > 0)
            .and_then(Pid::from_raw);
        pid.is_some_and(|pid| test_kill_process(pid) != Err(Errno::SRCH))
    }
}

/// Holds a member's open files.
pub struct Membership {
    totals: File,
    /// The device and the inode tell whether the descriptor in `totals` is still ours.
    device: u64,
    inode: u64,
    /// Every member holds a shared lock on the folder, so that a newcomer can tell whether it is
    /// the first. It is None if the totals are in memory.
    folder: Option<File>,
    /// This is the pid of this member, if it found no other.
    founder: Option<u32>,
}

pub enum Standing {
    Good,
    /// A cleaner of old temporary files has deleted the totals, so new members would not find them.
    Deleted,
    /// The program has closed our descriptors, as a daemon does, and may be using their numbers
    /// itself.
    Closed,
}

impl Membership {
    fn new(totals: File, folder: Option<File>, is_founder: bool) -> io::Result<Self> {
        let metadata = totals.metadata()?;
        Ok(Self {
            totals,
            device: metadata.dev(),
            inode: metadata.ino(),
            folder,
            founder: is_founder.then(std::process::id),
        })
    }

    /// Founds a group that needs no folder, and that only forked children can join.
    #[cfg(target_os = "linux")]
    pub fn in_memory() -> io::Result<Self> {
        let totals = rustix::fs::memfd_create("inferprof-totals", rustix::fs::MemfdFlags::CLOEXEC)?;
        Self::new(out_of_the_way(totals.into()), None, true)
    }

    #[cfg(not(target_os = "linux"))]
    pub fn in_memory() -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn is_founder(&self) -> bool {
        self.founder == Some(std::process::id())
    }

    pub fn standing(&self) -> Standing {
        match self.totals.metadata() {
            Ok(found) if found.dev() != self.device || found.ino() != self.inode => {
                Standing::Closed
            }
            Ok(found) if found.nlink() == 0 && self.folder.is_some() => Standing::Deleted,
            Ok(_) => Standing::Good,
            Err(_) => Standing::Closed,
        }
    }

    pub fn lock_totals(&self) -> io::Result<TotalsLock<'_>> {
        TotalsLock::take(&self.totals)
    }
}

/// Gives the right to read and write the totals.
///
/// It is a POSIX lock, which belongs to a process. An `flock` belongs to the open file, which
/// forked workers share, so it would not keep them apart and would outlive a worker that is killed.
pub struct TotalsLock<'a> {
    pub file: &'a File,
}

impl<'a> TotalsLock<'a> {
    /// Takes the lock. The error is `WouldBlock` while another process holds it.
    fn take(file: &'a File) -> io::Result<Self> {
        match fcntl_lock(file, FlockOperation::NonBlockingLockExclusive) {
            Ok(()) => Ok(Self { file }),
            Err(Errno::AGAIN | Errno::ACCESS) => Err(io::ErrorKind::WouldBlock.into()),
            Err(error) => Err(error.into()),
        }
    }

    fn wait_for(file: &'a File, patience: Duration) -> io::Result<Self> {
        let deadline = Instant::now() + patience;
        loop {
            match Self::take(file) {
                Err(error) if is_busy(&error) && Instant::now() < deadline => {}
                result => return result,
            }
            std::thread::sleep(LOCK_POLL);
        }
    }
}

impl Drop for TotalsLock<'_> {
    fn drop(&mut self) {
        let _ = fcntl_lock(self.file, FlockOperation::NonBlockingUnlock);
    }
}

/// Returns whether the error only means that another member holds the totals.
pub fn is_busy(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::WouldBlock
}
