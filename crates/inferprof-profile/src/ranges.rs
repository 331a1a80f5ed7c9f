//! Host time that a tracer recorded by itself, as opposed to the sections that someone named.

use std::fmt;
use std::num::NonZeroU32;

use crate::frames::FrameId;
use crate::lanes::LaneId;
use crate::names::NameId;
use crate::time::Interval;

/// Identifies one [`HostRange`] of a profile. It counts from one, so that an `Option` of it is no larger.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RangeId(NonZeroU32);

impl RangeId {
    #[inline]
    pub fn new(index: usize) -> Self {
        Self(NonZeroU32::MIN.saturating_add(index as u32))
    }

    #[inline]
    pub fn index(self) -> usize {
        self.0.get() as usize - 1
    }
}

impl fmt::Debug for RangeId {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "RangeId({})", self.index())
    }
}

#[derive(Clone, Copy, Debug)]
pub struct HostRange {
    pub interval: Interval,
    pub lane: LaneId,
    pub name: NameId,
    pub kind: RangeKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RangeKind {
    /// The range is a call of an `nn.Module`, and is named after its class.
    Module,
    /// The range is a framework's operator, such as `aten::linear`.
    Operator,
    /// The range is a call of a Python function.
    Frame(FrameId),
    /// The range is a call into CUDA's or HIP's runtime or driver.
    Call(CallKind),
    /// The range is the profiler's or the driver's own work.
    Overhead(OverheadKind),
}

impl RangeKind {
    #[inline]
    pub fn class(self) -> RangeClass {
        match self {
            Self::Module => RangeClass::Module,
            Self::Operator => RangeClass::Operator,
            Self::Frame(_) => RangeClass::Frame,
            Self::Call(_) => RangeClass::Call,
            Self::Overhead(_) => RangeClass::Overhead,
        }
    }

    pub fn call(self) -> Option<CallKind> {
        match self {
            Self::Call(kind) => Some(kind),
            _ => None,
        }
    }
}

/// This is a [`RangeKind`] without its details. A trace states the class, and the details follow from the name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr, strum::EnumCount)]
#[strum(serialize_all = "snake_case")]
pub enum RangeClass {
    Module,
    Operator,
    Frame,
    Call,
    Overhead,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CallKind {
    Launch,
    GraphLaunch,
    /// The call waits for a whole device.
    Sync,
    StreamSync,
    EventSync,
    EventRecord,
    /// The call has a stream wait for an event, and returns at once.
    StreamWait,
    BlockingCopy,
    /// The call asks not to wait for its copy, though a copy to pageable memory blocks all the same.
    AsyncCopy,
    /// The call frees memory, and first waits for the device without saying so.
    Free,
    /// From this call to the end of the capture, launches go into a graph and do not run.
    CaptureBegin,
    CaptureEnd,
    Other,
}

impl CallKind {
    pub fn is_launch(self) -> bool {
        matches!(self, Self::Launch | Self::GraphLaunch)
    }

    /// Returns whether the call always returns only when the GPU has caught up.
    pub fn is_blocking(self) -> bool {
        self.is_sync() || matches!(self, Self::BlockingCopy | Self::Free)
    }

    pub fn is_sync(self) -> bool {
        matches!(self, Self::Sync | Self::StreamSync | Self::EventSync)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum OverheadKind {
    /// The driver loads or compiles code on its first use.
    CodeLoading,
    /// The profiler sets up or flushes its buffers.
    Profiler,
    /// A launch waits for the GPU, because the queue is full.
    QueueFull,
    Other,
}
