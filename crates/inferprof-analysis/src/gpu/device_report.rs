//! What the analysis says of each device.

use borsh::{BorshDeserialize, BorshSerialize};
use inferprof_profile::{Device, Nanos};

use super::blame::Attribution;
use super::verdict::Balance;
use super::work::Work;
use crate::timeline::Figures;

/// This describes one device over its whole window.
#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub struct DeviceReport {
    /// This is the device's index, or `rank/index` where there are several ranks.
    pub id: String,
    pub device: Device,
    pub figures: Figures,
    pub balance: Balance,
    /// This covers the steady steps. Without steps it equals `balance`.
    pub steady: Balance,
    pub attribution: Attribution,
    pub work: Work,
    /// Its collectives waited this long for other ranks. That is known only with their traces.
    pub collective_wait_ns: Option<Nanos>,
    /// They moved data for this long.
    pub collective_transfer_ns: Option<Nanos>,
}
