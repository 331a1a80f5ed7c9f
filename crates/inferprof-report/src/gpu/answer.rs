//! Words the answer and its qualification. The terminal, the JSON and the page all take them from here.

use inferprof_analysis::gpu::{
    Analysis, Caveat, Conclusion, Headline, MainCost, StepSource, Verdict,
};
use inferprof_profile::{Evidence, FileFlaw, Format, Nanos, Run, Warning};

use super::findings::word;
use crate::units::{counted, length, percent};

/// Returns the conclusion in a few words.
pub fn heading(conclusion: Conclusion) -> &'static str {
    match conclusion {
        Conclusion::HostBound => "Host-bound",
        Conclusion::HostBoundPerhapsByMissingWork => "Host-bound, or GPU work is missing",
        Conclusion::HostBoundPerhapsByProfiler => "Host-bound, perhaps by the profiler",
        Conclusion::Mixed => "Partly host-bound",
        Conclusion::GpuBound | Conclusion::GpuBoundByCopies => "GPU-bound",
        Conclusion::Inconclusive => "Inconclusive",
    }
}

fn statement(conclusion: Conclusion) -> &'static str {
    match conclusion {
        Conclusion::HostBound => "The host is the bottleneck",
        Conclusion::HostBoundPerhapsByProfiler => {
            "This looks host-bound, but the profiler itself may be the cause"
        }
        Conclusion::HostBoundPerhapsByMissingWork => {
            "This looks host-bound, but the trace may lack GPU work"
        }
        Conclusion::Mixed => "The GPU is the main bottleneck, but the host holds it back too",
        Conclusion::GpuBound => "The GPU is the bottleneck",
        Conclusion::GpuBoundByCopies => {
            "The GPU is the bottleneck, and it mostly copies rather than computes"
        }
        Conclusion::Inconclusive => {
            "This trace cannot tell whether the host or the GPU is the bottleneck"
        }
    }
}

/// Returns the answer in a few sentences.
pub fn answer(analysis: &Analysis) -> String {
    let Some(headline) = &analysis.headline else {
        return no_gpu_data(analysis);
    };
    let statement = statement(analysis.conclusion());
    let mut sentences = vec![format!("{statement}: {}.", shares(analysis, headline))];
    sentences.extend(
        analysis
            .main_cost()
            .map(|cost| main_cost(&cost, &analysis.run)),
    );
    let predicted = analysis
        .main_cost()
        .and_then(|cost| analysis.predicted_speedup(cost.finding));
    sentences.extend(
        predicted.map(|speedup| format!("Replay predicts {} from fixing that.", times(speedup))),
    );
    sentences.extend(gain(headline));
    sentences.join(" ")
}

/// Returns the words that say over which time, and of which device, the headline's figures are.
pub fn scope(analysis: &Analysis) -> String {
    let time = match &analysis.steps {
        Some(steps) if steps.count() > 1 => {
            counted(steps.steady.count, "steady step", "steady steps")
        }
        _ => "the whole trace".to_owned(),
    };
    let Some(headline) = &analysis.headline else {
        return format!("over {time}");
    };
    let window = length(headline.balance.window_ns);
    match analysis.devices.len() {
        1 => format!("over {time} ({window} on the GPU)"),
        _ => format!("over {time} ({window} on GPU {})", headline.device),
    }
}

fn shares(analysis: &Analysis, headline: &Headline) -> String {
    let scope = match &analysis.steps {
        Some(steps) if steps.source == StepSource::SinglePass => {
            "the whole trace, which holds a single pass".to_owned()
        }
        Some(steps) if steps.count() == 1 => "the whole trace, which has only one step".to_owned(),
        Some(steps) => counted(steps.steady.count, "steady step", "steady steps"),
        None => "the whole trace".to_owned(),
    };
    let gpu = match analysis.devices.len() {
        1 => "the GPU".to_owned(),
        _ => format!("GPU {}", headline.device),
    };
    let working = match headline.evidence {
        Evidence::EventPairs => "inside timed sections",
        Evidence::Launches | Evidence::Spans => "busy",
    };
    let busy = percent(headline.balance.busy_share());
    let host = percent(headline.balance.host_share());
    format!("over {scope}, {gpu} is {working} {busy} of the time and waits for the host {host}")
}

fn main_cost(cost: &MainCost, run: &Run) -> String {
    let mut summary = word(cost.finding, run).summary;
    if let Some(on_host) = cost.on_host {
        summary += &format!(", and on the host it is {}", word(on_host, run).summary);
    }
    if cost.follows_long_start_up {
        format!("After a long start-up, the largest cost is {summary}.")
    } else {
        format!("The largest cost is {summary}.")
    }
}

/// Says the most that a faster host could gain, or why that cannot be said.
fn gain(headline: &Headline) -> Option<String> {
    let balance = &headline.balance;
    if headline.evidence == Evidence::EventPairs {
        let limit = "This rests on event pairs, which hide the idle time inside them and miss GPU work \
                     outside them; --gpu-trace shows both.";
        return Some(limit.to_owned());
    }
    if balance.verdict == Verdict::Inconclusive {
        let unexplained = balance.unexplained_ns + balance.doubtful_ns;
        if unexplained == Nanos::ZERO {
            return Some("Most of the work that was launched is not in the trace.".to_owned());
        }
        let unexplained = percent(unexplained.share_of(balance.window_ns));
        return Some(format!(
            "For {unexplained} of the time it seems idle for no recorded reason, so the trace probably \
             lacks some GPU work or launches."
        ));
    }
    let speedup = times(balance.speedup_bound?);
    Some(format!(
        "With the same work on the GPU, it can be at most {speedup} faster."
    ))
}

pub fn times(speedup: f64) -> String {
    if speedup < 2.0 {
        format!("{speedup:.2}×")
    } else {
        format!("{speedup:.1}×")
    }
}

/// Each tracer loses the GPU's work in its own ways, so the advice goes by the format.
fn no_gpu_data(analysis: &Analysis) -> String {
    if let Some(device) = &analysis.run.unread_device {
        return format!(
            "This trace has work on a device that inferprof does not know ({device}), so nothing can be said about \
             whether that waits for the host. To have it analysed, convert its events to PyTorch's form: the category \
             \"kernel\" for work and \"cuda_runtime\" for launches, joined by the argument \"correlation\"."
        );
    }
    let is_truncated = |warning: &Warning| {
        matches!(
            warning,
            Warning::InFile {
                flaw: FileFlaw::Truncated,
                ..
            }
        )
    };
    let advice = match analysis.run.format {
        _ if analysis.warnings.iter().any(is_truncated) => {
            "The file is cut short, and the GPU's work may be in the part that is missing. Copy it again, or let the \
             profiler finish writing it."
        }
        Format::Rocprof | Format::Rocprofv3 => {
            "If the program did use one, record with rocprofv3 --runtime-trace."
        }
        Format::Xplane => {
            "If the program did use one, JAX's profiler could not load CUPTI or ROCm's tracer; its log says why."
        }
        Format::Nsys => {
            "If the program did use one, trace CUDA (nsys profile -t cuda,nvtx); if its workers are forked, add \
             --trace-fork-before-exec=true; and let it exit normally, so that the buffers are flushed."
        }
        Format::Kineto if analysis.saw_gpu_calls => {
            "The host did call the GPU, so the kernels were lost: another profiler may have held CUPTI, it may have \
             lacked permission, or the capture ended before the GPU's work."
        }
        Format::Recording => {
            "That needs a machine with CUDA, and there either sections with gpu=\"event\" or inferprof run --gpu-trace 10:15."
        }
        _ => {
            "Record with torch.profiler and ProfilerActivity.CUDA, in the process that runs the model, or with Nsight Systems."
        }
    };
    format!(
        "There is no GPU data here, so nothing can be said about whether the GPU waits for the host. {advice}"
    )
}

/// Says why the verdict may not hold without the profiler.
pub fn qualification(analysis: &Analysis) -> Option<String> {
    if let Some(finding) = analysis.profiler_overhead() {
        let wording = word(finding, &analysis.run);
        return Some(format!(
            "The wait may come from {}. {}",
            wording.summary, wording.remedy
        ));
    }
    let has_stacks = analysis
        .caveats
        .iter()
        .any(|caveat| matches!(caveat, Caveat::StacksTraced));
    let setting = if analysis.run.uses_xla {
        "python_tracer_level=0"
    } else {
        "with_stack=False"
    };
    has_stacks.then(|| {
        format!(
            "Python stacks were traced, which slows the host and not the GPU. For exact shares, \
             record again with {setting}."
        )
    })
}

/// Returns the qualification for a place that also shows the findings, unless those would repeat it.
pub fn unlisted_qualification(analysis: &Analysis) -> Option<String> {
    qualification(analysis).filter(|_| !analysis.lists_profiler_overhead())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_qualified_conclusion_never_reads_as_a_plain_one() {
        for qualified in [
            Conclusion::HostBoundPerhapsByProfiler,
            Conclusion::HostBoundPerhapsByMissingWork,
        ] {
            assert_ne!(heading(qualified), heading(Conclusion::HostBound));
            assert_ne!(statement(qualified), statement(Conclusion::HostBound));
        }
    }
}
