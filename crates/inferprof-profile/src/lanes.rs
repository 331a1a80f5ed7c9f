//! The processes of a run, and the threads and tasks in them.

use std::collections::BTreeMap;

use borsh::{BorshDeserialize, BorshSerialize};

use crate::ids::row_id;
use crate::names::NameId;

row_id!(ProcessId, Process);
row_id!(LaneId, Lane);

#[derive(Clone, Debug, Default, BorshSerialize, BorshDeserialize)]
pub struct Process {
    pub pid: i64,
    pub name: String,
    pub rank: Option<u32>,
    /// This says what the process does in its engine, such as "scheduler".
    pub role: Option<String>,
    pub metadata: BTreeMap<String, String>,
    /// A tracer made this process up, to file its own overhead under it.
    pub is_tracers_own: bool,
}

impl Process {
    /// Returns how the user would call the process, such as "worker rank 1".
    pub fn label(&self) -> String {
        match (&self.role, self.rank) {
            (Some(role), Some(rank)) => format!("{role} rank {rank}"),
            (Some(role), None) => role.clone(),
            (None, Some(rank)) => format!("rank {rank}"),
            (None, None) => format!("pid {}", self.pid),
        }
    }
}

/// A lane is a thread, or a task that runs on one.
#[derive(Clone, Copy, Debug, Default)]
pub struct Lane {
    pub process: ProcessId,
    pub thread: i64,
    pub thread_name: NameId,
    /// This is empty for a thread's own lane.
    pub task_name: NameId,
    /// This lane's outermost sections nest under a section of that lane.
    pub parent: Option<LaneId>,
}

impl Lane {
    /// Returns false where the tracer did not say on which thread the lane's events happened.
    pub fn has_thread(&self) -> bool {
        self.thread != 0
    }
}
