//! What the categories and arguments of PyTorch's profiler mean, from 2021 on, for CUDA, ROCm and MTIA.

use inferprof_profile::{ActivityClass, Arithmetic, Profile, RangeClass, RangeId};

use super::event::{Event, integer};
use crate::classify::without_version;
use crate::file_ids::Part;
use crate::operands;
use crate::waits::{EventRecord, SyncKind, WaitRecord, WaitRecords, valid_id};

/// Kineto files its overhead under a process with this id.
pub const OVERHEAD_PID: i64 = -1;
/// Our export gives this category to the slices of requests, which are no work of the host's.
pub const REQUEST_CATEGORY: &str = "inferprof.request";
pub const MODULE_PREFIX: &str = "nn.Module: ";
/// PyTorch itself makes annotations whose names start like this.
const OWN_ANNOTATIONS: [&str; 3] = ["ProfilerStep", "enumerate(DataLoader)", "Optimizer."];
const CAPTURE_NOTES: [&str; 3] = ["[memory]", "Iteration Start: ", "Record Window End"];

pub enum Meaning<'a> {
    Gpu(ActivityClass),
    /// The event is a range with this name.
    Range(RangeClass, &'a str),
    Annotation,
    Wait,
    GpuEvent,
    /// The event repeats others, or is about the capture itself.
    Nothing,
    /// The event is work on a device whose rows we do not understand.
    UnreadDevice,
    /// The category is not Kineto's.
    Unknown,
}

pub fn meaning<'a>(category: &str, name: &'a str) -> Meaning<'a> {
    match category {
        "python_function" => match name.strip_prefix(MODULE_PREFIX) {
            Some(module) => Meaning::Range(RangeClass::Module, without_instance_number(module)),
            None => Meaning::Range(RangeClass::Frame, without_address(name)),
        },
        "cpu_op" | "Operator" if is_old_annotation(category, name) => Meaning::Annotation,
        "cpu_op" | "Operator" => Meaning::Range(RangeClass::Operator, name),
        "cuda_runtime"
        | "cuda_driver"
        | "Runtime"
        | "xpu_runtime"
        | "xpu_driver"
        | "mtia_runtime"
        | "privateuse1_driver"
        | "privateuse1_runtime" => Meaning::Range(RangeClass::Call, without_version(name)),
        "kernel" | "Kernel" => Meaning::Gpu(ActivityClass::Kernel),
        "gpu_memcpy" | "Memcpy" => Meaning::Gpu(ActivityClass::Memcpy),
        "gpu_memset" | "Memset" => Meaning::Gpu(ActivityClass::Memset),
        "gpu_graph" => Meaning::Gpu(ActivityClass::Graph),
        "mtia_ccp_events" => match name {
            "event_wait" | "event_record" => Meaning::Nothing,
            "dma_request" => Meaning::Gpu(ActivityClass::Memcpy),
            _ => Meaning::Gpu(ActivityClass::Kernel),
        },
        "user_annotation" => Meaning::Annotation,
        "overhead" => Meaning::Range(RangeClass::Overhead, name),
        "cuda_sync" => Meaning::Wait,
        "cuda_event" => Meaning::GpuEvent,
        "gpu_user_annotation"
        | "cuda_profiler_range"
        | "graph_event_node"
        | "graph_host_node"
        | "mtia_insight" => Meaning::Nothing,
        "Trace" if name.starts_with("PyTorch Profiler") => Meaning::Nothing,
        "hpu_op" => Meaning::UnreadDevice,
        _ => Meaning::Unknown,
    }
}

/// Until 2022 annotations had the operators' category.
fn is_old_annotation(category: &str, name: &str) -> bool {
    let is_operator = || name.contains("::") || name.contains("Backward") || name.ends_with('_');
    OWN_ANNOTATIONS.iter().any(|start| name.starts_with(start))
        || (category == "Operator" && !is_operator())
}

/// The number in `Linear_3` only tells the instances of a class apart.
fn without_instance_number(module: &str) -> &str {
    match module.rsplit_once('_') {
        Some((class, number)) if number.parse::<u32>().is_ok() => class,
        _ => module,
    }
}

/// `<built-in method add of Tensor object at 0x7f…>` would be a new name for each tensor.
fn without_address(name: &str) -> &str {
    let described = || {
        let (before_address, _) = name.strip_prefix('<')?.rsplit_once(' ')?;
        before_address.strip_suffix(" object at")
    };
    described().unwrap_or(name)
}

pub fn is_capture_note(category: &str, name: &str) -> bool {
    category == "cpu_instant_event" || CAPTURE_NOTES.iter().any(|note| name.starts_with(note))
}

/// Adds the operands of an operator that was recorded with `record_shapes=True`.
pub fn add_operands(profile: &mut Profile, event: &Event, operator: RangeId) {
    let keys = ["Input Dims", "Input dims", "Input type", "Concrete Inputs"];
    let [shapes, old_shapes, types, values] = event.args(keys);
    if let Some(shapes) = shapes.or(old_shapes) {
        operands::add_operands(profile, operator, shapes.0, types.map(|types| types.0));
    }
    let arithmetic = profile
        .meanings
        .arithmetic(profile.ranges.get(operator).name);
    if let Some((Arithmetic::Attention { is_causal }, values)) = arithmetic.zip(values) {
        operands::add_flag(profile, operator, values.0, is_causal);
    }
}

pub fn add_sequence_number(profile: &mut Profile, event: &Event, operator: RangeId) {
    let number = valid_id(integer(event.arg("Sequence number")));
    profile
        .sequence_numbers
        .extend(number.map(|number| (operator, number)));
}

pub fn add_wait(event: &Event, part: Part, records: &mut WaitRecords<i64>) {
    let Some(interval) = event.interval() else {
        return;
    };
    let keys = [
        "device",
        "stream",
        "correlation",
        "wait_on_stream",
        "wait_on_cuda_event_record_corr_id",
        "wait_on_cuda_event_id",
    ];
    let [device, stream, call, event_stream, event_call, event_id] =
        event.args(keys).map(|value| valid_id(integer(value)));
    let device = part.qualify(device.unwrap_or(event.thread().pid));
    let [call, event_call] = [call, event_call].map(|id| id.map(|id| part.qualify(id)));
    let kind = match &*event.name {
        "Context Sync" => SyncKind::HostWaitsForDevice,
        "Stream Sync" => SyncKind::HostWaitsForStream,
        "Event Sync" => SyncKind::HostWaitsForEvent,
        "Stream Wait Event" => SyncKind::StreamWaitsForEvent,
        _ => SyncKind::implied_by(stream, event_id),
    };
    records.waits.push(WaitRecord {
        interval,
        kind,
        device,
        stream,
        call,
        event_call,
    });
    if let Some((call, stream)) = event_call.zip(event_stream) {
        records.mentioned_events.push(EventRecord {
            call,
            device,
            stream,
        });
    }
}

pub fn add_gpu_event(event: &Event, part: Part, records: &mut WaitRecords<i64>) {
    let ids = event.args(["device", "stream", "correlation"]);
    if let [Some(device), Some(stream), Some(call)] = ids.map(|value| valid_id(integer(value))) {
        records.events.push(EventRecord {
            call: part.qualify(call),
            device: part.qualify(device),
            stream,
        });
    }
}
