//! Adds up a device's time by the class of its work.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use borsh::{BorshDeserialize, BorshSerialize};
use inferprof_profile::{Activity, ActivityKind, KernelClass, Nanos};
use serde::Serialize;

#[derive(Clone, Debug, Serialize, BorshSerialize, BorshDeserialize)]
pub struct ClassTotal {
    pub class: String,
    pub count: usize,
    /// Work that runs side by side counts once for each activity.
    pub ns: Nanos,
}

/// The class with the most time comes first.
pub fn by_class<'a>(activities: impl Iterator<Item = &'a Activity>) -> Vec<ClassTotal> {
    let mut totals = BTreeMap::new();
    for activity in activities {
        let class = class_name(activity.kind);
        let total = totals.entry(class).or_insert_with(|| ClassTotal {
            class: class.to_owned(),
            count: 0,
            ns: Nanos::ZERO,
        });
        total.count += 1;
        total.ns += activity.interval.length();
    }
    let mut totals = Vec::from_iter(totals.into_values());
    totals.sort_by_key(|total| Reverse(total.ns));
    totals
}

pub(crate) fn class_name(kind: ActivityKind) -> &'static str {
    let class = match kind {
        ActivityKind::Graph => return "graph",
        ActivityKind::Copy { .. } => return "copy",
        ActivityKind::Memset { .. } => return "memset",
        ActivityKind::Kernel { class, .. } => class,
    };
    match class {
        KernelClass::Matmul | KernelClass::PlainFp32Matmul => "matmul",
        KernelClass::Convolution => "convolution",
        KernelClass::Attention => "attention",
        KernelClass::Softmax => "softmax",
        KernelClass::Normalization => "normalization",
        KernelClass::Reduction => "reduction",
        KernelClass::Elementwise | KernelClass::Exponential => "elementwise",
        KernelClass::Indexing => "indexing",
        KernelClass::Optimizer => "optimizer",
        KernelClass::Collective(_) => "collective",
        KernelClass::Other => "other",
    }
}
