//! The GPUs of a run, and their streams.

use borsh::{BorshDeserialize, BorshSerialize};
use serde::Serialize;

use crate::ids::row_id;
use crate::lanes::ProcessId;

row_id!(DeviceId, Device);

/// Says how much a device's activities can tell about why it was idle.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, BorshSerialize, BorshDeserialize,
)]
#[serde(rename_all = "snake_case")]
pub enum Evidence {
    /// Every kernel and copy was recorded, with the call that launched it.
    #[default]
    Launches,
    /// Stretches of GPU work lie beside stretches of host work, and nothing joins them.
    Spans,
    /// Each stretch is a pair of events, which hides the idle time inside it and misses the work outside any pair.
    EventPairs,
}

/// Holds the most that a device can do, in operations a second for each type, and in bytes a second.
#[derive(Clone, Copy, Debug, PartialEq, BorshSerialize, BorshDeserialize)]
pub struct Peaks {
    pub fp32: f64,
    pub tf32: Option<f64>,
    pub half: f64,
    pub fp8: Option<f64>,
    pub memory: f64,
}

#[derive(Clone, Debug, Default, BorshSerialize, BorshDeserialize)]
pub struct Device {
    pub index: i64,
    pub rank: Option<u32>,
    /// Replicas are copies of a model that do not wait for each other. Most runs have only replica zero.
    pub replica: u32,
    /// This says where the device stands in its engine, as in `TP-1 DP-0`. It is often empty.
    pub place: String,
    pub name: String,
    pub peaks: Option<Peaks>,
    /// The device is known to be too old for Tensor Cores.
    pub lacks_tensor_cores: bool,
    pub evidence: Evidence,
    /// This process drives the device. It is set where there are no launches to tell.
    pub process: Option<ProcessId>,
}

/// A stream is a queue on one device, whose work runs in the order in which it was submitted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Stream {
    pub device: DeviceId,
    /// The tracer chose this number.
    pub number: i64,
}
