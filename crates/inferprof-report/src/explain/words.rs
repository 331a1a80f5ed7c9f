//! The answers and the remedies for slow steps, in words.

use inferprof_analysis::slow_steps::{
    Cause, Creep, Evidence, ExplainedRequest, Explanation, JudgedStep, SlowSpell,
};
use inferprof_profile::ProcessId;
use inferprof_profile::clues::Place;

use crate::units::{count, counted, length, percent};

const MOST_STEPS_IN_ANSWER: usize = 2;
pub const OUTSIDE_SECTIONS: &str = "(no section)";

pub fn place(place: &Place) -> String {
    if place.file.contains("/inferprof/_lines/") {
        return "inferprof's own line profiler, which was adding or removing its probes".into();
    }
    let file = place.file.rsplit('/').next().unwrap_or_default();
    format!("{file}:{} in {}", place.line, place.function)
}

pub fn evidence(step: &JudgedStep) -> Option<String> {
    let diagnosis = step.diagnosis.as_ref()?;
    let text = super::evidence::describe(&diagnosis.evidence);
    Some(match (&diagnosis.evidence, &diagnosis.place) {
        (Evidence::SampledAwaitingGil(_), Some(holder)) => {
            format!("{text} Another thread held it at {}.", place(holder))
        }
        _ => text,
    })
}

pub fn remedy(cause: Cause) -> &'static str {
    match cause {
        Cause::Gc => {
            "Call gc.freeze() after warm-up, so that collections skip the model and the caches. If that is not enough, raise gc.set_threshold(), or collect while idle."
        }
        Cause::Blocked => {
            "Move the sleep, the I/O or the lock off the step's thread. If it is the wait for requests, put a section named idle around it."
        }
        Cause::Gil => {
            "Move the other thread's work into a process of its own, or into code that releases the GIL. A shorter sys.setswitchinterval() shortens each wait."
        }
        Cause::CpuStarved => {
            "Give the step's thread a core of its own: raise the CPU limit, pin the process, or run fewer threads (OMP_NUM_THREADS) beside it."
        }
        Cause::PageFaults => {
            "Touch or lock the memory at start-up, reuse large buffers, and keep the machine from swapping."
        }
        Cause::Compilation => {
            "Warm up with every shape that will be served, pad to a few sizes, or mark the changing dimension as dynamic. TORCH_LOGS=recompiles says more."
        }
        Cause::Gpu => {
            "Take a kernel trace with inferprof trace, and look for other users of the GPU. After allocator retries, leave more memory free or set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True."
        }
        Cause::Straggler => "Fix the cause in the process that was waited for.",
        Cause::Code => {
            "Spread the extra work over steps, or move it off this thread; inferprof drill times its lines. If it is the step's load, pass the phase, batch and tokens to step()."
        }
        Cause::Unknown => {
            "inferprof doctor lists the evidence that this machine lacks. More sections, and gpu=\"event\" on those that use the GPU, narrow it down."
        }
    }
}

/// Returns the name of a process, or nothing where the run has only one.
pub fn process(explanation: &Explanation, process: ProcessId) -> Option<String> {
    let all = &explanation.processes;
    (all.len() > 1).then(|| all[process.index()].label())
}

pub fn creep(explanation: &Explanation, creep: &Creep) -> String {
    let section = creep
        .section
        .as_deref()
        .unwrap_or("The time outside all sections");
    let phase = if creep.phase.is_empty() {
        String::new()
    } else {
        format!(" in {}", creep.phase)
    };
    let process = process(explanation, creep.process)
        .map(|name| format!(" of {name}"))
        .unwrap_or_default();
    format!(
        "{section}{phase}{process} has grown from {} to {} at equal load, over {}.",
        length(creep.early),
        length(creep.late),
        length(creep.over)
    )
}

pub fn spell(explanation: &Explanation, spell: &SlowSpell) -> String {
    let step = &spell.typical;
    let process = process(explanation, step.process)
        .map(|name| format!(" of {name}"))
        .unwrap_or_default();
    format!(
        "From about step {} to {}{process}, a step took {} where {} is usual, mostly in {} ({}). {}",
        spell.steps[0],
        spell.steps[1],
        length(step.interval.length()),
        length(step.expected),
        step.section().unwrap_or(OUTSIDE_SECTIONS),
        step.cause().unwrap_or(Cause::Unknown).name(),
        evidence(step).unwrap_or_default(),
    )
}

pub fn answer(explanation: &Explanation) -> String {
    if let Some(request) = &explanation.request {
        return answer_for_request(request, explanation);
    }
    if let Some(steps) = &explanation.asked_steps {
        if steps.len() > MOST_STEPS_IN_ANSWER {
            let slow = count(explanation.slow_steps.len());
            return format!(
                "{} threads have a step {}, and it was slow on {slow}.",
                count(steps.len()),
                steps[0].index
            );
        }
        let answers: Vec<_> = steps
            .iter()
            .map(|step| answer_for_step(step, explanation))
            .collect();
        return answers.join(" ");
    }
    let mut sentences = vec![answer_for_run(explanation)];
    if !explanation.slow_spells.is_empty() {
        sentences.push(format!(
            "In {}, all steps were slow.",
            counted(explanation.slow_spells.len(), "spell", "spells")
        ));
    }
    if let Some((longest, step)) = explanation.longest_unjudged {
        sentences.push(format!("Some phases have too few steps to judge; of those, step {step} is the longest, with {}.", length(longest)));
    }
    sentences.join(" ")
}

fn answer_for_run(explanation: &Explanation) -> String {
    let Some(largest) = explanation.causes.first() else {
        return match explanation.judged {
            0 => "No phase has enough steps to say what is usual.".to_owned(),
            judged => format!("None of {} steps was slow for its load.", count(judged)),
        };
    };
    let slow = explanation.slow_steps.len();
    format!(
        "{} of {} steps {} slow for the load, which cost {} ({} of all steps' time). The largest cause is {}{}.",
        count(slow),
        count(explanation.judged),
        if slow == 1 { "was" } else { "were" },
        length(explanation.excess()),
        percent(explanation.excess().share_of(explanation.judged_time)),
        largest.cause.name(),
        largest
            .place
            .as_ref()
            .map(|found| format!(", at {}", place(found)))
            .unwrap_or_default(),
    )
}

fn answer_for_step(step: &JudgedStep, explanation: &Explanation) -> String {
    let process = process(explanation, step.process)
        .map(|name| format!(" of {name}"))
        .unwrap_or_default();
    let times = format!(
        "Step {}{process} took {}, where {} was expected",
        step.index,
        length(step.interval.length()),
        length(step.expected)
    );
    match step.cause() {
        Some(cause) => format!("{times}. The cause is {}.", cause.name()),
        None => format!("{times}, so it was not slow for its load."),
    }
}

fn answer_for_request(request: &ExplainedRequest, explanation: &Explanation) -> String {
    let mut text = match &request.times {
        Some(times) => format!("Request {} took {}.", request.id, length(times.end_to_end)),
        None => format!("Request {} has not finished.", request.id),
    };
    if let Some(parts) = request.times.as_ref().and_then(|times| times.parts) {
        text += &format!(
            " It queued for {}, having arrived while {} being served and {} waiting. Then its prefill took {}, decoding {}, and other requests' prefills {}.",
            length(parts.queueing),
            counted(request.served_at_arrival, "other was", "others were"),
            count(request.queued_at_arrival),
            length(parts.prefill),
            length(parts.decode),
            length(parts.behind_prefills),
        );
    }
    match explanation.causes.first() {
        None => text + " No slow step delayed it.",
        Some(largest) => format!(
            "{text} Of its time, {} went to {}. The largest cause is {}.",
            length(request.lost_to_slow_steps),
            counted(explanation.slow_steps.len(), "slow step", "slow steps"),
            largest.cause.name()
        ),
    }
}
