//! Predictions, their assumptions and refusals, in words.

use inferprof_analysis::gpu::replay::{
    Assumption, Change, PathPart, Prediction, Refusal, Stage, WhatIf,
};

use crate::gpu::times;
use crate::shell;
use crate::units::{count, counted, length, percent, signed_percent};

/// Returns the flag that asks for a change, safe to paste.
pub fn flag(change: &Change) -> String {
    let with = |flag: &str, value: &str| format!("{flag}={}", shell::shell_word(value));
    match change {
        Change::Graph(None) => "--graph".to_owned(),
        Change::Graph(Some(range)) => with("--graph", range),
        Change::GraphPieces => "--graph-pieces".to_owned(),
        Change::NoSync(None) => "--no-sync".to_owned(),
        Change::NoSync(Some(name)) => with("--no-sync", name),
        Change::Pinned => "--pinned".to_owned(),
        Change::Overlap(range) => with("--overlap", range),
        Change::Faster(name, factor) => with("--faster", &format!("{name}={factor}")),
        Change::NoProfiler => "--no-profiler".to_owned(),
    }
}

/// Says what a change is, for a reader who has not typed its flag.
pub fn meaning(change: &Change) -> String {
    let what = match change {
        Change::Graph(range) => {
            format!(
                "replays {} as one CUDA graph",
                range.as_deref().unwrap_or("each step")
            )
        }
        Change::GraphPieces => {
            "replays each stretch between two syncs as one CUDA graph".to_owned()
        }
        Change::NoSync(_) => "removes the calls that wait for the GPU".to_owned(),
        Change::Pinned => "copies to and from pinned memory, without blocking".to_owned(),
        Change::Overlap(range) => format!("runs {range} while the GPU works on the step before"),
        Change::Faster(name, factor) => format!("makes {name} {factor} times as fast"),
        Change::NoProfiler => "takes the profiler's cost out".to_owned(),
    };
    format!("{} {what}.", flag(change))
}

pub fn part(part: &PathPart) -> String {
    match (part.stage, &part.name) {
        (Stage::Host, Some(name)) => format!("host code in {name}"),
        (Stage::Host, None) => "host code".to_owned(),
        (Stage::Calls, _) => "runtime calls".to_owned(),
        (Stage::Overlapped, _) => "the overlapped host code".to_owned(),
        (Stage::Kernels, _) => "the GPU's kernels".to_owned(),
        (Stage::Copies, _) => "copies".to_owned(),
        (Stage::Collectives, _) => "collectives".to_owned(),
        (Stage::EarlierWork, _) => "work from before the trace".to_owned(),
        (Stage::Gaps, _) => "gaps between kernels".to_owned(),
    }
}

pub fn range(prediction: &Prediction) -> String {
    let [least, most] = prediction.interval.map(length);
    format!("{least} to {most}")
}

pub fn answer(result: &WhatIf) -> String {
    let prediction = match &result.prediction {
        Ok(prediction) => prediction,
        Err(reason) => return format!("There is no prediction, because {}.", refusal(reason)),
    };
    let subject = if result.steps == 0 {
        "the trace"
    } else {
        "a step"
    };
    let before = length(result.before);
    let bottleneck = prediction
        .bottleneck()
        .map(part)
        .unwrap_or("unknown".to_owned());
    if prediction.changes.is_empty() {
        return format!(
            "No fix that replay can try gains 1%: {subject} takes {before}, and its bottleneck is {bottleneck}."
        );
    }
    let flags = Vec::from_iter(prediction.changes.iter().map(flag)).join(" ");
    let outcome = match prediction.after {
        None => format!("{}, and no single figure can be given", range(prediction)),
        Some(after) => format!(
            "{} (likely {}), which is {} as fast{}",
            length(after),
            range(prediction),
            times(result.before.share_of(after)),
            if prediction.is_estimate {
                "; this is an estimate"
            } else {
                ""
            }
        ),
    };
    format!(
        "With {flags}, {subject} goes from {before} to {outcome}. The bottleneck is then {bottleneck}."
    )
}

pub fn basis(result: &WhatIf) -> String {
    let scope = match (result.steps, result.spread) {
        (0, _) => "the whole window".to_owned(),
        (steps, Some(spread)) => format!(
            "{} steady steps, which vary by {}",
            count(steps),
            percent(spread)
        ),
        (_, None) => "one steady step".to_owned(),
    };
    let bound = result.speedup_bound.map(|bound| {
        format!(" With the same work on the GPU, nothing takes less than {}, or is more than {} as fast.", length(result.floor), times(bound))
    });
    format!(
        "This rests on {scope}, on GPU {}. Replayed unchanged, it is off by {}.{}",
        result.device,
        signed_percent(result.error),
        bound.unwrap_or_default()
    )
}

pub fn refusal(refusal: &Refusal) -> String {
    match refusal {
        Refusal::UnknownName { name, .. } => format!("nothing in the trace is named {name}"),
        Refusal::NoLaunches => "the trace does not say which call launched which work; record with torch.profiler's CPU and CUDA activities, with Nsight Systems, or with --gpu-trace".to_owned(),
        Refusal::LostWork(share) => format!("{} of the work that was launched is not in the trace", percent(*share)),
        Refusal::Unexplained(share) => format!("for {} of the time the GPU waits for something that is not in the trace", percent(*share)),
        Refusal::ReplayError(error) => format!("a replay of the unchanged trace is off by {}, so the trace lacks some of its dependencies", signed_percent(*error)),
        Refusal::NoSteps => "no steps were found to capture; name them with --step, or give --graph a range".to_owned(),
        Refusal::SyncInGraph { range: Some(range), call } => format!("{range} synchronises, in {call}, which a graph cannot hold; add --no-sync or --pinned, or choose a smaller range"),
        Refusal::SyncInGraph { range: None, call } => format!("a step synchronises between its kernels, in {call}, which a graph cannot hold; add --no-sync or --pinned, give a range, or use --graph-pieces"),
        Refusal::NoLaunchIn(range) => format!("{range} launches no work that a graph could hold"),
        Refusal::NoSyncIn(Some(name)) => format!("there is no sync in {name}"),
        Refusal::NoSyncIn(None) => "the trace has no sync between its first and its last activity".to_owned(),
        Refusal::NoPageableCopies => "the trace shows no copy to or from pageable memory".to_owned(),
        Refusal::NotOnDrivingThread(name) => format!("{name} runs on no thread that drives a GPU, and a trace does not say who waits for it"),
        Refusal::NotARange(name) => format!("{name} is not a range on the host; for a kernel, use --faster"),
        Refusal::RunsOnce(range) => format!("{range} runs only once, so there is no previous step to overlap it with"),
        Refusal::NoOperators => "the trace has no operators or Python calls, and what tracing runtime calls alone costs has not been measured".to_owned(),
    }
}

pub fn assumption(assumption: &Assumption) -> String {
    match assumption {
        Assumption::SameDurations => "Kernels and copies keep their durations and their streams.".to_owned(),
        Assumption::StaticGraph => "All host work in a graph can be captured: shapes and addresses stay the same, and no inputs have to be copied in.".to_owned(),
        Assumption::BackwardInGraph => "The range's backward operators become a graph too, and each graph's wrapper costs 100 µs.".to_owned(),
        Assumption::ResultsCanWait => "The host can go on without the results that it now waits for. No real pair of traces has tested this estimate.".to_owned(),
        Assumption::PinnedCopiesDoNotBlock => "Pinned copies are non-blocking, take as long as they do now, and pinning costs nothing. No real pair of traces has tested this estimate.".to_owned(),
        Assumption::OverlapIsIndependent => "The overlapped range needs no result of the step that it runs beside, and does not compete for the GIL.".to_owned(),
        Assumption::HostTimeOnly(name) => format!("Only the host's time in {name} changes, and not its waiting or its kernels."),
        Assumption::FasterKernel(name) => format!("A change to {name} leaves the other kernels as they are. No real pair of traces has tested this estimate."),
        Assumption::ProfilerCost => "Each traced event costs the host 1 to 4.4 µs.".to_owned(),
        Assumption::StacksTraced => "The host stays as slow as it was with Python stacks traced; without them the gain is smaller.".to_owned(),
        Assumption::HeldStreams(streams) => format!("The first wait of {}, for work from before the trace, stays as it is.", counted(*streams, "stream", "streams")),
        Assumption::LoneCollectives => "Collectives whose other ranks are not in the trace keep their waiting, as if all ranks changed alike.".to_owned(),
        Assumption::GuessedWaits => "Where the trace does not say which stream or event a call waits for, it is the latest that fits; a wrong guess understates the gain.".to_owned(),
        Assumption::ThreadsTakeTurns => "The threads of a process take turns, as autograd's does with its caller; for independent threads the gain is overstated.".to_owned(),
        Assumption::PartOfTrace(activities) => format!("The first {} activities of the steady state stand for the rest.", count(*activities)),
    }
}
