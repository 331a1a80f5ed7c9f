//! Picks the words for each cause, and adds the setting of the engine that ran.

use inferprof_analysis::gpu::{Cause, Finding};
use inferprof_profile::{Nanos, Run};

use super::wording::Wording;
use super::{device, host, trace, xla};

pub fn word(finding: &Finding, run: &Run) -> Wording {
    let mut wording = word_cause(&finding.cause, finding.ns);
    if run.uses_xla
        && let Some(remedy) = xla::remedy(&finding.cause)
    {
        wording.remedy = remedy.to_owned();
    }
    if let Some(engine) = &run.engine
        && let Some(setting) = finding
            .cause
            .fix()
            .and_then(|fix| engine.settings.get(&fix))
    {
        wording.remedy += &format!(" In {}, {setting}.", engine.name);
    }
    wording
}

fn word_cause(cause: &Cause, ns: Nanos) -> Wording {
    match *cause {
        Cause::LaunchBound {
            gaps,
            median_kernel,
            median_gap,
            graph_share,
        } => host::launch_bound(ns, gaps, median_kernel, median_gap, graph_share),
        Cause::HostCode {
            ref range,
            level,
            ref call,
        } => host::host_code(ns, range, level, call.as_ref()),
        Cause::InputPipeline { ref range } => host::input_pipeline(ns, range),
        Cause::ColdStart(start_up) => host::cold_start(ns, start_up),
        Cause::BlockingSync {
            ref place, gaps, ..
        } => host::blocking_sync(ns, place, gaps),
        Cause::Compilation(ref compiler) => host::compilation(ns, compiler),
        Cause::PageableCopies { copies, bytes } => device::pageable_copies(ns, copies, bytes),
        Cause::CopyBound(copies) => device::copy_bound(ns, copies),
        Cause::Communication {
            share_of_busy,
            waiting,
        } => device::communication(ns, share_of_busy, waiting),
        Cause::Fp32Matmul {
            ref kernel,
            lacks_tf32,
        } => device::fp32_matmul(ns, kernel, lacks_tf32),
        Cause::UnfusedAttention {
            count,
            share_of_busy,
        } => device::unfused_attention(ns, count, share_of_busy),
        Cause::DominantKernel {
            ref kernel,
            class,
            count,
        } => device::dominant_kernel(ns, kernel, class, count),
        Cause::IncompleteTrace {
            stalled,
            unknown,
            unjoined,
        } => trace::incomplete_trace(stalled, unknown, unjoined),
        Cause::MissingWork { lost, launches } => trace::missing_work(ns, lost, launches),
        Cause::GrowingTracingCost {
            ref frame,
            first_pause,
            last_pause,
        } => trace::growing_tracing_cost(ns, frame, first_pause, last_pause),
        Cause::StackTracing { frames } => trace::many_traced_calls(ns, frames),
        Cause::ProfilerBookkeeping => trace::profiler_bookkeeping(ns),
    }
}
