//! A section that has begun and not yet ended.

use crate::format::PathId;
use crate::format::value::Args;
use crate::gpu::GpuState;
use crate::sys::nvtx;

#[derive(Debug)]
pub struct Open {
    /// This is the [`key`](super::SectionName::key) of the section's name.
    pub key: u64,
    /// This tells two open sections of one name apart. Its meaning is the caller's.
    pub owner: usize,
    pub path: PathId,
    pub start: u64,
    pub gpu: GpuState,
    pub detail: Option<Box<Detail>>,
}

/// Holds what few sections have, so that the rest stay small.
#[derive(Debug, Default)]
pub struct Detail {
    pub args: Args,
    pub suspended_ns: u64,
    pub discarded: bool,
    /// This names the type of the exception that ends the section.
    pub raised: Option<String>,
    pub nvtx: Option<nvtx::Range>,
    /// This is the same section in another profiler. Its meaning is the caller's.
    pub mirror: Option<Box<dyn std::any::Any + Send + Sync>>,
}
