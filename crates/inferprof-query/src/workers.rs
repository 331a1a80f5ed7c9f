//! Has jobs done by a front end's executor, or else by this machine's cores.

use std::collections::VecDeque;
use std::panic::resume_unwind;
use std::thread;

use inferprof_formats::room_for_tables;

use crate::jobs::{Job, Summary};
use crate::load::with_progress;
use crate::{Error, Observer};

/// The tables of a compressed trace take up to this many times the size of its file.
const TABLE_BYTES_FOR_EACH_BYTE: u64 = 8;

pub(crate) type Summaries<'a> = &'a mut dyn Iterator<Item = Result<Summary, Error>>;

/// Gives `merge` the summaries in the order of their jobs. Only a few of them are in memory at a time.
pub(crate) fn map<T>(
    jobs: &[Job],
    observer: &dyn Observer,
    merge: impl FnOnce(Summaries) -> Result<T, Error>,
) -> Result<T, Error> {
    let total_bytes = jobs.iter().map(|job| job.file.bytes()).sum();
    with_progress(total_bytes, observer, |read| {
        let Some(executor) = observer.executor() else {
            return on_threads(jobs, read, merge);
        };
        let mut replies = executor.map(jobs.iter().map(Job::encode).collect());
        merge(&mut jobs.iter().map(|job| {
            let reply = replies.next().ok_or(Error::ExecutorFailed)?;
            read(job.file.bytes());
            Ok(job.decode_reply(&reply)?)
        }))
    })
}

fn on_threads<T>(
    jobs: &[Job],
    read: &(dyn Fn(u64) + Sync),
    merge: impl FnOnce(Summaries) -> T,
) -> T {
    let width = jobs_at_a_time(jobs);
    if width <= 1 {
        return merge(&mut jobs.iter().map(|job| Ok(job.run(read)?)));
    }
    thread::scope(|scope| {
        let mut waiting = jobs.iter();
        let mut running = VecDeque::new();
        merge(&mut std::iter::from_fn(|| {
            let starting = waiting.by_ref().take(width - running.len());
            running.extend(starting.map(|job| scope.spawn(|| job.run(read))));
            let outcome = running
                .pop_front()?
                .join()
                .unwrap_or_else(|panic| resume_unwind(panic));
            Some(outcome.map_err(Error::from))
        }))
    })
}

/// There is one job for each core, as far as the memory goes. A log takes little of that, however long it is.
fn jobs_at_a_time(jobs: &[Job]) -> usize {
    if jobs.len() < 2 {
        return 1;
    }
    let traces = jobs.iter().filter(|job| !job.file.is_log());
    let largest = traces.map(|job| job.file.bytes()).max().unwrap_or(0);
    let fitting = room_for_tables() / (largest * TABLE_BYTES_FOR_EACH_BYTE).max(1);
    thread::available_parallelism()
        .map_or(1, usize::from)
        .min(fitting as usize)
}
