//! The answer for a run that has GPU data.

use std::cmp::Reverse;

use inferprof_analysis::AnalyzeResult;
use inferprof_analysis::gpu::{Conclusion, Finding, Headline, NextAction, Verdict};
use inferprof_profile::Nanos;

use super::parts::{Answer, COSTS, Cost, Next, Share, Tone};
use crate::document::Target;
use crate::gpu;
use crate::html::links::Linker;
use crate::units::{counted, length, percent};

const REMEDIES: usize = 2;
const ADVICE_WHEN_GPU_BOUND: &str = "Give the GPU less to do: try a lower precision, fused kernels \
    (torch.compile) or larger batches. Faster host code would gain next to nothing.";
/// These parts of a kernel's name tell nothing apart.
const NOISE_IN_NAMES: [&str; 5] = [
    "void ",
    "at::native::",
    "c10::",
    "std::",
    "(anonymous namespace)::",
];

pub fn of_gpu(linker: &Linker, headline: &Headline) -> Answer {
    let result = &linker.page.outcome;
    let balance = &headline.balance;
    let share = |part: Nanos| part.share_of(balance.window_ns);
    let other_idle = balance.window_ns - balance.busy_ns - balance.host_ns;
    let conclusion = result.analysis.conclusion();
    let (costs_heading, costs) = match balance.verdict {
        Verdict::GpuBound => ("What the GPU spends most on", gpu_costs(headline, linker)),
        _ => ("What the GPU waits for", host_costs(headline, linker)),
    };
    Answer {
        verdict: gpu::heading(conclusion).into(),
        tone: tone(conclusion),
        summary: gpu::answer(&result.analysis),
        split: vec![
            Share("GPU busy", "gpu", share(balance.busy_ns)),
            Share("Waiting for the host", "c0", share(balance.host_ns)),
            Share("Other idle time", "plain", share(other_idle)),
        ],
        costs_heading,
        costs_scope: gpu::scope(&result.analysis),
        costs,
        next: next_steps(result),
        ..Answer::default()
    }
}

fn tone(conclusion: Conclusion) -> Tone {
    match conclusion {
        Conclusion::HostBound => Tone::Bad,
        Conclusion::GpuBound | Conclusion::GpuBoundByCopies => Tone::Good,
        _ => Tone::Plain,
    }
}

/// The shares are of the wait, as those of `analyze` are.
fn host_costs(headline: &Headline, linker: &Linker) -> Vec<Cost> {
    let ranges = headline.attribution.host_by_range.iter().take(COSTS);
    let costs = ranges.map(|range| {
        let wait = headline.balance.host_ns;
        let figure = percent(range.ns.share_of(wait));
        let detail = format!(
            "{} of the {} that the GPU waits",
            length(range.ns),
            length(wait)
        );
        let (name, level) = (range.name.clone(), range.kind);
        let link = linker.link(&Target::Blamed { name, level });
        Cost::unlinked(range.name.clone(), figure, detail).leading_to(link)
    });
    costs.collect()
}

struct GpuWork {
    ns: Nanos,
    name: String,
    how_often: String,
    target: Target,
}

/// The shares are of the busy time, as those of `analyze` are.
fn gpu_costs(headline: &Headline, linker: &Linker) -> Vec<Cost> {
    let kernels = headline.work.top_kernels.iter().map(|kernel| GpuWork {
        ns: kernel.ns,
        name: kernel_name(&kernel.name),
        how_often: counted(kernel.count, "launch", "launches"),
        target: Target::Kernels(kernel.name.clone()),
    });
    let classes = headline.work.kernel_classes.iter();
    let copies = classes
        .filter(|total| total.class == "copy")
        .map(|total| GpuWork {
            ns: total.ns,
            name: "Copies".into(),
            how_often: counted(total.count, "copy", "copies"),
            target: Target::Class(total.class.clone()),
        });
    let mut all: Vec<_> = kernels.chain(copies).collect();
    all.sort_by_key(|work| Reverse(work.ns));
    let costs = all.into_iter().take(COSTS).map(|work| {
        let busy = headline.balance.busy_ns;
        let figure = percent(work.ns.share_of(busy));
        let detail = format!(
            "{} of the {} that it is busy, in {}",
            length(work.ns),
            length(busy),
            work.how_often
        );
        Cost::unlinked(work.name, figure, detail).leading_to(linker.link(&work.target))
    });
    costs.collect()
}

/// The name keeps its template's arguments, which are all that tells many of torch's kernels apart.
fn kernel_name(full_name: &str) -> String {
    let mut name = full_name.to_owned();
    for noise in NOISE_IN_NAMES {
        name = name.replace(noise, "");
    }
    name
}

fn next_steps(result: &AnalyzeResult) -> Vec<Next> {
    let analysis = &result.analysis;
    let mut steps = Vec::new();
    let is_start_up = |finding: &Finding| finding.cause.lies_before_steady_state();
    if analysis.verdict() == Verdict::GpuBound && analysis.findings.iter().all(is_start_up) {
        steps.push(Next::advice(ADVICE_WHEN_GPU_BOUND.to_owned()));
    }
    for finding in analysis.findings_by_urgency().into_iter().take(REMEDIES) {
        let wording = gpu::word(finding, &analysis.run);
        steps.push(Next {
            lead: Some(wording.summary),
            ..Next::advice(wording.remedy)
        });
    }
    steps.extend(gpu::unlisted_qualification(analysis).map(Next::advice));
    let action = match result.next_action() {
        // The page has a timeline of its own.
        NextAction::DrawTimeline => NextAction::CompareAfterChange,
        action => action,
    };
    let next = gpu::next_command(action, result);
    steps.push(Next::command(next.purpose, next.command));
    steps
}
