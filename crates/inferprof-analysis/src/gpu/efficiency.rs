//! Says how close the largest matmul and attention operators come to what the device can do.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use inferprof_profile::{
    Activity, Arithmetic, DataType, KernelClass, NameId, Nanos, Operand, Peaks,
};
use serde::Serialize;

use crate::interval_set::IntervalSet;
use crate::timeline::Timeline;

const LISTED: usize = 10;

/// Adds up the calls of one operator with one set of shapes.
#[derive(Clone, Debug, Serialize)]
pub struct OperatorEfficiency {
    pub name: String,
    pub shapes: Vec<Box<[u64]>>,
    pub data_type: &'static str,
    pub count: usize,
    /// The kernels that the calls launched ran for this long.
    pub ns: Nanos,
    pub flops_per_s: f64,
    /// This counts each input and the output once, which is the least that any kernel must move.
    pub bytes_per_s: f64,
    pub share_of_peak_flops: Option<f64>,
    pub share_of_peak_bytes: Option<f64>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Signature<'a> {
    name: NameId,
    /// A matmul has no third input.
    shapes: [&'a [u64]; 3],
    data_type: DataType,
    is_causal: bool,
}

/// Holds what one call has to do.
#[derive(Clone, Copy)]
struct Cost {
    flops: f64,
    elements: f64,
}

struct Total {
    cost: Cost,
    count: usize,
    ns: Nanos,
    uses_tensor_cores: bool,
}

/// The operator with the most time comes first. The list is empty for a trace without shapes.
pub fn top_operators(timeline: &Timeline, scope: &IntervalSet) -> Vec<OperatorEfficiency> {
    let profile = timeline.profile;
    if profile.operands.is_empty() {
        return Vec::new();
    }
    let launched = timeline
        .activities_in(scope)
        .filter(|activity| activity.kind.runs_kernels());
    let mut launched: Vec<_> = launched
        .filter_map(|kernel| Some(((kernel.launch?.lane, kernel.launch?.interval.start), kernel)))
        .collect();
    launched.sort_by_key(|(when, _)| *when);

    let mut totals = BTreeMap::<Signature, Total>::new();
    for operands in profile.operands.chunk_by(|a, b| a.operator == b.operator) {
        let operator = profile.ranges.get(operands[0].operator);
        let described = profile
            .meanings
            .arithmetic(operator.name)
            .and_then(|arithmetic| describe(operator.name, arithmetic, operands));
        let first_from = |time| launched.partition_point(|(when, _)| *when < (operator.lane, time));
        let kernels =
            &launched[first_from(operator.interval.start)..first_from(operator.interval.end)];
        if let Some((signature, cost)) = described.filter(|_| !kernels.is_empty()) {
            let empty = Total {
                cost,
                count: 0,
                ns: Nanos::ZERO,
                uses_tensor_cores: true,
            };
            totals
                .entry(signature)
                .or_insert(empty)
                .add(kernels.iter().map(|(_, kernel)| *kernel));
        }
    }
    totals.retain(|_, total| total.ns > Nanos::ZERO);
    let mut totals = Vec::from_iter(totals);
    totals.sort_by_key(|(_, total)| Reverse(total.ns));
    totals
        .iter()
        .take(LISTED)
        .map(|(signature, total)| total.report(signature, timeline))
        .collect()
}

impl Total {
    fn add<'a>(&mut self, kernels: impl Iterator<Item = &'a Activity>) {
        self.count += 1;
        for kernel in kernels {
            self.ns += kernel.interval.length();
            self.uses_tensor_cores &=
                kernel.kind.kernel_class() != Some(KernelClass::PlainFp32Matmul);
        }
    }

    fn report(&self, signature: &Signature, timeline: &Timeline) -> OperatorEfficiency {
        let calls_per_s = self.count as f64 / self.ns.seconds();
        let flops_per_s = self.cost.flops * calls_per_s;
        let bytes_per_s = self.cost.elements * f64::from(signature.data_type.bytes()) * calls_per_s;
        let peaks = timeline.device.peaks;
        let peak_flops = peaks.and_then(|peaks| self.peak_flops(peaks, signature.data_type));
        let shapes = signature
            .shapes
            .into_iter()
            .filter(|shape| !shape.is_empty());
        OperatorEfficiency {
            name: timeline.profile.names[signature.name].to_owned(),
            shapes: shapes.map(Box::from).collect(),
            data_type: signature.data_type.into(),
            count: self.count,
            ns: self.ns,
            flops_per_s,
            bytes_per_s,
            share_of_peak_flops: peak_flops.map(|peak| flops_per_s / peak),
            share_of_peak_bytes: peaks.map(|peaks| bytes_per_s / peaks.memory),
        }
    }

    fn peak_flops(&self, peaks: Peaks, data_type: DataType) -> Option<f64> {
        match data_type {
            DataType::Float32 => Some(
                peaks
                    .tf32
                    .filter(|_| self.uses_tensor_cores)
                    .unwrap_or(peaks.fp32),
            ),
            DataType::Float16 | DataType::BFloat16 => Some(peaks.half),
            DataType::Float8E4M3 | DataType::Float8E5M2 => peaks.fp8,
            _ => None,
        }
    }
}

fn describe(
    name: NameId,
    arithmetic: Arithmetic,
    operands: &[Operand],
) -> Option<(Signature<'_>, Cost)> {
    let at = |position: u32| operands.iter().find(|operand| operand.position == position);
    let (first, shapes, is_causal, cost) = match arithmetic {
        Arithmetic::Matmul { left, right } => {
            let shapes = [&*at(left)?.shape, &*at(right)?.shape, &[]];
            (at(left)?, shapes, false, matmul_cost(shapes[0], shapes[1])?)
        }
        Arithmetic::Attention { is_causal } => {
            let shapes = [&*at(0)?.shape, &*at(1)?.shape, &*at(2)?.shape];
            let is_causal = at(is_causal).is_some();
            (
                at(0)?,
                shapes,
                is_causal,
                attention_cost(shapes, is_causal)?,
            )
        }
    };
    Some((
        Signature {
            name,
            shapes,
            data_type: first.data_type?,
            is_causal,
        },
        cost,
    ))
}

fn elements(shape: &[u64]) -> f64 {
    shape.iter().map(|&size| size as f64).product()
}

fn matmul_cost(left: &[u64], right: &[u64]) -> Option<Cost> {
    let (_, rows) = left.split_last()?;
    let columns = *right.last()? as f64;
    Some(Cost {
        flops: 2.0 * elements(left) * columns,
        elements: elements(left) + elements(right) + elements(rows) * columns,
    })
}

/// Each shape ends with a length and a width. A causal mask lets a kernel skip half of a square of scores.
fn attention_cost([queries, keys, values]: [&[u64]; 3], is_causal: bool) -> Option<Cost> {
    let (&width, rows) = queries.split_last()?;
    let &[length, value_width] = values.last_chunk()?;
    let computed = if is_causal && rows.last() == Some(&length) {
        0.5
    } else {
        1.0
    };
    let scores = computed * elements(rows) * length as f64;
    Some(Cost {
        flops: 2.0 * scores * (width as f64 + value_width as f64),
        elements: elements(queries)
            + elements(keys)
            + elements(values)
            + elements(rows) * value_width as f64,
    })
}
