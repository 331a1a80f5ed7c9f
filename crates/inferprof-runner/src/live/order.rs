//! One order, and the replies to it. The server's side is `inferprof/_orders.py`.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use inferprof::format::ORDER_FILE;
use inferprof::internal::random_run;
use serde::{Deserialize, Serialize};
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::{Context, Error, pause};

const POLL: Duration = Duration::from_millis(50);
/// A process looks for orders ten times a second, and then needs the GIL.
const FIRST_REPLY_TIMEOUT: Duration = Duration::from_secs(5);
/// The other processes get this much longer than the first to reply.
const GRACE: Duration = Duration::from_millis(500);
/// Saving a trace or removing probes may take this long.
const WIND_UP_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Task {
    Trace {
        steps: u32,
    },
    Drill {
        specs: Vec<String>,
        section: Option<String>,
    },
}

#[derive(Deserialize, Serialize)]
struct Expiry {
    /// After this Unix time the order is void, so that a command which was killed leaves nothing running.
    expires: f64,
}

#[derive(Serialize)]
struct Text<'a> {
    id: &'a str,
    /// If there are any, only these processes are asked.
    pids: &'a [i64],
    #[serde(flatten)]
    expiry: Expiry,
    #[serde(flatten)]
    task: &'a Task,
}

/// Each line of a process's reply file is one of these, and the last one counts.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reply {
    Accepted(()),
    Done(String),
    Failed(String),
}

pub struct Order {
    folder: PathBuf,
    id: String,
    is_placed: bool,
    is_interrupted: Arc<AtomicBool>,
}

fn unix_time() -> f64 {
    let now = SystemTime::now().duration_since(UNIX_EPOCH);
    now.unwrap_or_default().as_secs_f64()
}

impl Order {
    /// Has the processes that record into `folder` do `task`, for at most `length`. It returns each one's last reply,
    /// by its name. Ctrl-C ends the wait early.
    pub fn carry_out(
        folder: &Path,
        task: &Task,
        pids: &[i64],
        length: Duration,
    ) -> Result<BTreeMap<String, Reply>, Error> {
        let mut order = Self::place(folder, task, pids, length)?;
        order.wait(FIRST_REPLY_TIMEOUT, |replies| !replies.is_empty());
        if order.replies().is_empty() {
            return Err(Error::Usage(format!(
                "no process answered: this needs a running server that records into {}, and has begun its steps",
                folder.display()
            )));
        }
        std::thread::sleep(GRACE);
        order.wait(length.saturating_sub(GRACE), are_final);
        order.withdraw();
        order.is_interrupted.store(false, Ordering::Relaxed);
        order.wait(WIND_UP_TIMEOUT, are_final);
        Ok(order.replies())
    }

    fn place(folder: &Path, task: &Task, pids: &[i64], length: Duration) -> Result<Self, Error> {
        if !cfg!(target_os = "linux") {
            let message =
                "a running server can be asked only on Linux; start it with --gpu-trace or --lines";
            return Err(Error::Usage(message.into()));
        }
        if pause::is_paused(folder) {
            let message = format!(
                "recording into {} is paused; resume it first",
                folder.display()
            );
            return Err(Error::Usage(message));
        }
        let mut order = Self {
            folder: folder.to_owned(),
            id: random_run(),
            is_placed: false,
            is_interrupted: Arc::default(),
        };
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register(signal, order.is_interrupted.clone())?;
        }
        let expires = unix_time() + (FIRST_REPLY_TIMEOUT + length).as_secs_f64();
        let text = Text {
            id: &order.id,
            pids,
            expiry: Expiry { expires },
            task,
        };
        let path = folder.join(ORDER_FILE);
        match write_unless_taken(&path, &text) {
            Ok(()) => order.is_placed = true,
            Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => {
                let message = format!(
                    "another trace or drill is under way in {}",
                    folder.display()
                );
                return Err(Error::Usage(message));
            }
            Err(cause) => return Err(Error::Write { path, cause }),
        }
        Ok(order)
    }

    fn wait(&self, timeout: Duration, is_over: fn(&BTreeMap<String, Reply>) -> bool) {
        let began = Instant::now();
        while began.elapsed() < timeout
            && !self.is_interrupted.load(Ordering::Relaxed)
            && !is_over(&self.replies())
        {
            std::thread::sleep(POLL);
        }
    }

    /// Returns each reply's file, with the name of its process.
    fn reply_files(&self) -> Vec<(String, PathBuf)> {
        let prefix = format!("{ORDER_FILE}-{}-", self.id);
        let entries = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let named = entries.filter_map(|entry| {
            let name = entry
                .file_name()
                .to_str()?
                .strip_prefix(&prefix)?
                .to_owned();
            Some((name, entry.path()))
        });
        named.collect()
    }

    fn replies(&self) -> BTreeMap<String, Reply> {
        let files = self.reply_files().into_iter();
        let replies = files.filter_map(|(name, path)| {
            let text = fs::read_to_string(path).ok()?;
            let mut lines = text.lines().rev();
            Some((
                name,
                lines.find_map(|line| serde_json::from_str(line).ok())?,
            ))
        });
        replies.collect()
    }

    fn withdraw(&mut self) {
        if std::mem::take(&mut self.is_placed) {
            let _ = fs::remove_file(self.folder.join(ORDER_FILE));
        }
    }
}

impl Drop for Order {
    fn drop(&mut self) {
        self.withdraw();
        for (_, path) in self.reply_files() {
            let _ = fs::remove_file(path);
        }
    }
}

fn are_final(replies: &BTreeMap<String, Reply>) -> bool {
    !replies
        .values()
        .any(|reply| matches!(reply, Reply::Accepted(())))
}

/// The file appears whole, and is readable by a server that runs as another user.
fn write_unless_taken(path: &Path, text: &Text) -> io::Result<()> {
    if let Ok(earlier) = fs::read(path)
        && !serde_json::from_slice(&earlier).is_ok_and(|found: Expiry| found.expires > unix_time())
    {
        fs::remove_file(path)?;
    }
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    file.write_all(&serde_json::to_vec(text)?)?;
    file.as_file()
        .set_permissions(Permissions::from_mode(0o644))?;
    file.persist_noclobber(path)?;
    Ok(())
}

/// Returns what the processes that succeeded have to say. The failure of some is a warning, and of all an error.
pub fn successes(
    replies: BTreeMap<String, Reply>,
    context: &Context,
) -> Result<Vec<String>, Error> {
    let mut results = Vec::new();
    let mut failures = Vec::new();
    for (process, reply) in replies {
        match reply {
            Reply::Done(result) => results.push(result),
            Reply::Failed(reason) => failures.push(format!("process {process}: {reason}")),
            Reply::Accepted(()) => failures.push(format!("process {process} did not finish")),
        }
    }
    if results.is_empty() {
        return Err(Error::Usage(failures.join("; ")));
    }
    context.warn_all(&failures);
    Ok(results)
}
