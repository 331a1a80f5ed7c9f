//! Keeps each step together with its sections, where a log is read in stretches.

use inferprof_profile::{Profile, Spans, StepEnd};

use super::loops::MainLoops;

/// A thread that has stopped stepping would have all its sections wait for ever.
const MOST_WAITING_SPANS: usize = 1 << 20;

/// Holds the last step of each thread, and the sections that may belong to that or to the next.
///
/// The last step waits too, because a section that holds the call of `step()` is recorded after it.
#[derive(Default)]
pub struct Seam {
    spans: Spans,
    steps: Vec<StepEnd>,
}

impl Seam {
    /// Gives a stretch what the one before it left, and takes from it what has to wait for the next.
    pub fn join(&mut self, stretch: &mut Profile, is_last: bool) {
        stretch.spans.prepend(std::mem::take(&mut self.spans));
        stretch.step_ends.splice(..0, self.steps.drain(..));
        if is_last || stretch.step_ends.is_empty() || stretch.spans.len() > MOST_WAITING_SPANS {
            return;
        }
        let loops = MainLoops::of(stretch);
        self.spans = stretch.spans.extract(|span| {
            let Some(index) = loops.index_of(span.lane) else {
                return false;
            };
            let [ref finished @ .., _] = loops.all[index].steps[..] else {
                return false;
            };
            let is_in_finished = || {
                let around = loops.step_around(span.lane, span.interval);
                around.is_some_and(|(_, step)| step < finished.len())
            };
            finished
                .last()
                .is_none_or(|last| span.interval.end > last.interval.end && !is_in_finished())
        });
        stretch.step_ends.clear();
        for main_loop in &loops.all {
            stretch
                .step_ends
                .extend(main_loop.steps.iter().map(|step| step.standing_alone()));
            self.steps.extend(stretch.step_ends.pop());
        }
    }
}
