//! Words the findings about the GPU's own work.

use inferprof_analysis::gpu::{Copies, KernelShare};
use inferprof_profile::{CopyDirection, KernelClass, Nanos};

use super::wording::{Wording, wording};
use crate::escape::shorten;
use crate::units::{bytes, count, counted, length, percent};

const KERNEL_NAME_LETTERS: usize = 80;

pub fn pageable_copies(ns: Nanos, copies: usize, size: u64) -> Wording {
    wording(
        "copying pageable memory",
        format!(
            "{} of pageable memory ({}) took {}.",
            counted(copies, "copy", "copies"),
            bytes(size),
            length(ns)
        ),
        "Use pinned memory (pin_memory=True) and non_blocking=True, so that copies overlap other work.",
    )
}

pub fn copy_bound(ns: Nanos, copies: Copies) -> Wording {
    let (way, remedy) = match copies.direction {
        CopyDirection::HostToDevice => (
            ", mostly to the GPU",
            "Keep weights and caches on the GPU, send smaller types, or copy on another stream while the GPU \
             computes.",
        ),
        CopyDirection::DeviceToHost => (
            ", mostly to the host",
            "Reduce the results on the GPU before they are fetched, or copy on another stream while the GPU \
             computes.",
        ),
        CopyDirection::DeviceToDevice => (
            ", mostly within the GPU",
            "Work in place or on views, and write results straight to where they are needed.",
        ),
        _ => (
            "",
            "Copy less, or copy on another stream while the GPU computes.",
        ),
    };
    let size = if copies.bytes > 0 {
        format!(" They move {}.", bytes(copies.bytes))
    } else {
        String::new()
    };
    let pinning = if copies.is_pageable {
        " The memory is pageable, so pin it first (in PyTorch, pin_memory=True)."
    } else {
        ""
    };
    wording(
        "copying data",
        format!(
            "Copies{way}{} are {} of busy time, and cost {} in which no kernel ran.{size}",
            if way.is_empty() { "" } else { "," },
            percent(copies.share_of_busy),
            length(ns)
        ),
        &format!("{remedy}{pinning}"),
    )
}

pub fn communication(ns: Nanos, share_of_busy: f64, waiting: Option<Nanos>) -> Wording {
    let mut evidence = format!(
        "Collectives are {} of busy time, and for {} nothing else ran beside them.",
        percent(share_of_busy),
        length(ns)
    );
    if let Some(waiting) = waiting {
        evidence += &format!(
            " Of that, {} is waiting for other ranks, and {} is transfer.",
            length(waiting),
            length(ns - waiting)
        );
    }
    let remedy = match waiting {
        Some(waiting) if waiting > ns - waiting => {
            "A faster link would gain little. Even out the ranks' work, starting with the one that arrives last."
        }
        Some(_) => {
            "Overlap communication with computation, send smaller types, or split the model over fewer GPUs."
        }
        None => {
            "A collective also waits for the slowest rank; pass all ranks' traces to tell that from the transfer. \
             Then overlap communication with computation, or split the model over fewer GPUs."
        }
    };
    wording("communication between GPUs", evidence, remedy)
}

pub fn fp32_matmul(ns: Nanos, kernel: &KernelShare, lacks_tf32: bool) -> Wording {
    let remedy = if lacks_tf32 {
        "Compute in 16 bits (torch.autocast), and check the accuracy. This GPU has no TF32."
    } else {
        "Allow TF32 (torch.set_float32_matmul_precision(\"high\")) or compute in bfloat16 (torch.autocast), and \
         check the accuracy."
    };
    wording(
        "multiplying FP32 matrices without Tensor Cores",
        format!(
            "FP32 matmuls that use no Tensor Cores, such as {}, take {}, which is {} of busy time.",
            shorten(&kernel.name, KERNEL_NAME_LETTERS),
            length(ns),
            percent(kernel.share_of_busy)
        ),
        remedy,
    )
}

pub fn unfused_attention(ns: Nanos, times: usize, share_of_busy: f64) -> Wording {
    wording(
        "attention in separate kernels",
        format!(
            "{} times, a matmul is followed by a softmax and another matmul, which write the scores to memory and \
             read them back. They take {}, which is {} of busy time.",
            count(times),
            length(ns),
            percent(share_of_busy)
        ),
        "Use a fused kernel, such as torch.nn.functional.scaled_dot_product_attention or FlashAttention.",
    )
}

pub fn dominant_kernel(
    ns: Nanos,
    kernel: &KernelShare,
    class: KernelClass,
    launches: usize,
) -> Wording {
    let name = shorten(&kernel.name, KERNEL_NAME_LETTERS);
    let remedy = match class {
        KernelClass::Matmul | KernelClass::PlainFp32Matmul | KernelClass::Convolution => {
            "Give it smaller types or larger batches, and keep its sizes at multiples of 8 or 16."
        }
        KernelClass::Attention => {
            "Shorten the context, quantize the cache, or try another attention backend."
        }
        KernelClass::Other => {
            "Tune this kernel first. Nsight Compute or rocprof-compute shows whether arithmetic or memory limits it."
        }
        _ => {
            "Memory limits such a kernel, so fuse it with its neighbours (in PyTorch, torch.compile) or use smaller types."
        }
    };
    wording(
        &format!("the kernel {name}"),
        format!(
            "{name} takes {} in {}, which is {} of busy time.",
            length(ns),
            counted(launches, "launch", "launches"),
            percent(kernel.share_of_busy)
        ),
        remedy,
    )
}
