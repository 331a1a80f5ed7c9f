//! Work on a GPU, and the host call that submitted it.

use std::fmt;

use borsh::{BorshDeserialize, BorshSerialize};
use serde::Serialize;

use crate::devices::{DeviceId, Stream};
use crate::lanes::LaneId;
use crate::names::NameId;
use crate::ranges::RangeId;
use crate::time::{Interval, Time};

#[derive(Clone, Copy, Debug, Default)]
pub struct Activity {
    pub interval: Interval,
    pub device: DeviceId,
    /// This number is unique only within the device; see [`Activity::stream`].
    pub stream: i64,
    pub kind: ActivityKind,
    pub name: NameId,
    /// One launch of a graph serves many activities.
    pub launch: Option<Launch>,
    /// The launch is this row of the ranges, unless it was a section or lies outside the time window.
    pub call: Option<RangeId>,
}

impl Activity {
    pub fn stream(&self) -> Stream {
        Stream {
            device: self.device,
            number: self.stream,
        }
    }
}

/// Says how a kernel was launched: its grid, its blocks and their resources.
///
/// Only the page asks for these, so they stand apart from the activities. The start and the stream tell whose it is.
#[derive(Clone, Copy, Debug)]
pub struct Configuration {
    pub start: Time,
    pub stream: Stream,
    /// This is the text of a JSON object, which many launches share.
    pub arguments: NameId,
}

/// Says when and where an activity was submitted.
///
/// It repeats the call's row, because an activity keeps its whole launch when a time window trims or drops the call.
#[derive(Clone, Copy, Debug)]
pub struct Launch {
    pub interval: Interval,
    pub lane: LaneId,
    pub name: NameId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ActivityKind {
    /// The activity is one whole replay of a graph whose kernels were not recorded.
    Graph,
    Kernel {
        class: KernelClass,
        /// The launch of a graph submitted the kernel.
        in_graph: bool,
    },
    Copy {
        direction: CopyDirection,
        from: Memory,
        to: Memory,
        bytes: Bytes,
    },
    Memset {
        bytes: Bytes,
    },
}

impl Default for ActivityKind {
    fn default() -> Self {
        Self::KERNEL
    }
}

impl ActivityKind {
    /// This is a kernel of no known class, which was launched by itself.
    pub const KERNEL: Self = Self::Kernel {
        class: KernelClass::Other,
        in_graph: false,
    };

    pub fn class(self) -> ActivityClass {
        match self {
            Self::Graph => ActivityClass::Graph,
            Self::Kernel { .. } => ActivityClass::Kernel,
            Self::Copy { .. } => ActivityClass::Memcpy,
            Self::Memset { .. } => ActivityClass::Memset,
        }
    }

    /// Returns whether it runs kernels, and does not just move or fill memory.
    pub fn runs_kernels(self) -> bool {
        matches!(self, Self::Graph | Self::Kernel { .. })
    }

    pub fn is_in_graph(self) -> bool {
        matches!(self, Self::Graph | Self::Kernel { in_graph: true, .. })
    }

    pub fn kernel_class(self) -> Option<KernelClass> {
        match self {
            Self::Kernel { class, .. } => Some(class),
            _ => None,
        }
    }

    pub fn collective(self) -> Option<Collective> {
        match self.kernel_class()? {
            KernelClass::Collective(collective) => Some(collective),
            _ => None,
        }
    }

    pub fn copy_direction(self) -> Option<CopyDirection> {
        match self {
            Self::Copy { direction, .. } => Some(direction),
            _ => None,
        }
    }

    pub fn is_collective(self) -> bool {
        self.collective().is_some()
    }

    pub fn is_pageable_copy(self) -> bool {
        match self {
            Self::Copy { from, to, .. } => from == Memory::Pageable || to == Memory::Pageable,
            _ => false,
        }
    }

    /// Returns how much it copied or filled, which is zero where the trace does not say.
    pub fn bytes(self) -> u64 {
        match self {
            Self::Copy { bytes, .. } | Self::Memset { bytes } => bytes.get(),
            Self::Graph | Self::Kernel { .. } => 0,
        }
    }

    /// Returns the same kind with another size. A kernel has no size, and stays as it is.
    pub fn with_bytes(mut self, count: u64) -> Self {
        if let Self::Copy { bytes, .. } | Self::Memset { bytes } = &mut self {
            *bytes = Bytes::new(count);
        }
        self
    }
}

/// This is an [`ActivityKind`] without its details.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    strum::IntoStaticStr,
    BorshSerialize,
    BorshDeserialize,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ActivityClass {
    Graph,
    Kernel,
    Memcpy,
    Memset,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KernelClass {
    Matmul,
    /// The kernel multiplies FP32 matrices without Tensor Cores.
    PlainFp32Matmul,
    Convolution,
    /// The kernel does all of attention, without storing the scores.
    Attention,
    Softmax,
    Normalization,
    Reduction,
    Elementwise,
    /// This element-wise kernel is the heart of a softmax that was written out by hand.
    Exponential,
    /// The kernel selects, sorts or rearranges elements.
    Indexing,
    Optimizer,
    Other,
    /// The kernel exchanges data with other GPUs, and so waits for them.
    Collective(Collective),
}

impl KernelClass {
    pub fn is_matmul(self) -> bool {
        matches!(self, Self::Matmul | Self::PlainFp32Matmul)
    }

    /// Returns whether kernels of the class do a model's main arithmetic.
    pub fn is_heavy(self) -> bool {
        self.is_matmul() || matches!(self, Self::Convolution | Self::Attention)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Collective {
    AllReduce,
    AllGather,
    ReduceScatter,
    AllToAll,
    Other,
}

/// The text of each direction is CUDA's abbreviation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
pub enum CopyDirection {
    #[strum(serialize = "HtoD")]
    HostToDevice,
    #[strum(serialize = "DtoH")]
    DeviceToHost,
    #[strum(serialize = "DtoD")]
    DeviceToDevice,
    #[strum(serialize = "PtoP")]
    PeerToPeer,
    #[strum(serialize = "HtoH")]
    HostToHost,
    #[strum(serialize = "other")]
    Unknown,
}

/// Says what kind of memory a copy reads or writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
pub enum Memory {
    /// The driver has to stage this host memory, while the caller is blocked.
    Pageable,
    Pinned,
    Device,
    Array,
    Managed,
    Unknown,
}

/// Holds the size of one copy in five bytes, which keeps an activity's row small.
///
/// It saturates at a tebibyte, which is more than any GPU has.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Bytes([u8; 5]);

impl Bytes {
    const MAX: u64 = (1 << 40) - 1;

    pub fn new(count: u64) -> Self {
        let [low @ .., _, _, _] = count.min(Self::MAX).to_le_bytes();
        Self(low)
    }

    pub fn get(self) -> u64 {
        let mut all = [0; 8];
        all[..5].copy_from_slice(&self.0);
        u64::from_le_bytes(all)
    }
}

impl fmt::Debug for Bytes {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}", self.get())
    }
}

#[cfg(test)]
mod tests {
    use super::Bytes;

    #[test]
    fn a_size_is_exact_up_to_a_tebibyte() {
        assert_eq!(Bytes::new(288_000_000_001).get(), 288_000_000_001);
        assert_eq!(Bytes::new(u64::MAX).get(), (1 << 40) - 1);
    }
}
