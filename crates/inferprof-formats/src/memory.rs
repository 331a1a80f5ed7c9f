//! Refuses a run that would not fit into memory, before an allocation fails and ends the process without a word.

use std::fs;

use inferprof_profile::{Activity, Mark, MetricSample, Profile, Span, StepEnd};
use rustix::process::{Resource, getrlimit};

use crate::error::Cause;

/// Smaller tables fit anywhere, and the machine is not asked about them.
const ALWAYS_FITS: u64 = 16 << 20;
/// An event that a reader holds outside the tables takes about this much.
const WAITING_EVENT_BYTES: usize = 64;
/// The analyses take about as much again as the tables.
const MEMORY_FOR_EACH_BYTE: u64 = 2;
/// A table that grows by doubling also reserves as much again, which counts against a limit on the address space.
const ADDRESSES_FOR_EACH_BYTE: u64 = 4;

#[derive(Default)]
pub struct MemoryBudget {
    /// This is how large the tables may become.
    most_bytes: Option<u64>,
}

impl MemoryBudget {
    #[inline]
    pub fn check(&mut self, profile: &Profile, waiting: usize) -> Result<(), Cause> {
        let bytes = (table_bytes(profile) + waiting * WAITING_EVENT_BYTES) as u64;
        if bytes <= ALWAYS_FITS
            || bytes
                <= *self
                    .most_bytes
                    .get_or_insert_with(|| bytes + room_for_tables())
        {
            return Ok(());
        }
        let events =
            profile.spans.len() + profile.ranges.len() + profile.activities.len() + waiting;
        Err(Cause::TooLarge { events })
    }
}

#[inline]
fn table_bytes(profile: &Profile) -> usize {
    profile.spans.len() * size_of::<Span>()
        + profile.ranges.bytes()
        + profile.activities.len() * size_of::<Activity>()
        + profile.step_ends.len() * size_of::<StepEnd>()
        + profile.marks.len() * size_of::<Mark>()
        + profile.metrics.len() * size_of::<MetricSample>()
        + (profile.lanes.len() + profile.paths.table_len()) * WAITING_EVENT_BYTES
        + profile.names.bytes()
}

/// Returns by how many bytes the tables of all profiles may still grow.
#[cold]
pub fn room_for_tables() -> u64 {
    let addresses = getrlimit(Resource::As).current.map(|limit| {
        let used = kibibytes_in("/proc/self/status", "VmSize:").unwrap_or(0);
        limit.saturating_sub(used) / ADDRESSES_FOR_EACH_BYTE
    });
    let memory = [
        kibibytes_in("/proc/meminfo", "MemAvailable:"),
        left_in_container(),
    ];
    let memory = memory
        .into_iter()
        .flatten()
        .map(|free| free / MEMORY_FOR_EACH_BYTE);
    memory.chain(addresses).min().unwrap_or(u64::MAX / 2)
}

/// The kernel gives up cached files when it must, so only the container's anonymous memory counts as used.
fn left_in_container() -> Option<u64> {
    let groups = fs::read_to_string("/proc/self/cgroup").ok()?;
    let group = groups.lines().find_map(|line| line.strip_prefix("0::"))?;
    let limit = number_in(&format!("/sys/fs/cgroup{group}/memory.max"), "")?;
    let used = number_in(&format!("/sys/fs/cgroup{group}/memory.stat"), "anon ")?;
    Some(limit.saturating_sub(used))
}

/// Returns the figure in bytes.
fn kibibytes_in(file: &str, key: &str) -> Option<u64> {
    Some(number_in(file, key)? << 10)
}

fn number_in(file: &str, key: &str) -> Option<u64> {
    let text = fs::read_to_string(file).ok()?;
    let value = text.lines().find_map(|line| line.strip_prefix(key))?;
    value.split_whitespace().next()?.parse().ok()
}
