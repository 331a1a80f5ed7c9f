//! Keeps each step together with its sections, where a log is read in stretches.

use std::collections::{BTreeMap, BTreeSet};

use inferprof_profile::{Profile, Span, Spans, StepEnd};

use super::loops::{MainLoops, Thread, thread_of};

/// A thread that has stopped stepping would have all its sections wait for ever.
const MOST_WAITING_SPANS: usize = 1 << 20;
/// Nothing says when a thread has ended, so past this many, those that stepped longest ago are let go.
const MOST_WAITING_THREADS: usize = 4096;

/// Holds the last step of a thread, and the sections that may belong to that or to the next.
///
/// The last step waits too, because a section that holds the call of `step()` is recorded after it.
#[derive(Default)]
struct Waiting {
    step: StepEnd,
    spans: Spans,
}

#[derive(Default)]
pub struct Seam(BTreeMap<Thread, Waiting>);

impl Seam {
    /// Gives a stretch what has waited for its steps, and takes from it what has to wait for later ones.
    pub fn join(&mut self, stretch: &mut Profile, is_last: bool) {
        let steps = stretch.step_ends.iter();
        let stepping: BTreeSet<_> = steps.map(|step| thread_of(stretch, step.lane)).collect();
        let given_up = if is_last {
            self.0.keys().copied().collect()
        } else {
            self.overdue()
        };
        self.give_back(stepping.union(&given_up), stretch);
        if !is_last && (!stepping.is_empty() || !self.0.is_empty()) {
            self.hold_back(&stepping, stretch);
        }
    }

    fn overdue(&self) -> BTreeSet<Thread> {
        let mut threads = Vec::from_iter(&self.0);
        threads.sort_by_key(|(_, waiting)| waiting.step.time);
        let mut overdue = threads[..threads.len().saturating_sub(MOST_WAITING_THREADS)].to_vec();
        let spans = |(_, waiting): &&(&Thread, &Waiting)| waiting.spans.len();
        if threads.iter().map(|thread| spans(&thread)).sum::<usize>() > MOST_WAITING_SPANS {
            overdue.extend(threads.iter().max_by_key(spans));
        }
        overdue.into_iter().map(|(&thread, _)| thread).collect()
    }

    fn give_back<'a>(&mut self, threads: impl Iterator<Item = &'a Thread>, stretch: &mut Profile) {
        let mut spans = Spans::default();
        let mut steps = Vec::new();
        for waiting in threads.filter_map(|thread| self.0.remove(thread)) {
            steps.push(waiting.step);
            spans.append(waiting.spans);
        }
        stretch.spans.prepend(spans);
        stretch.step_ends.splice(..0, steps);
    }

    fn hold_back(&mut self, stepping: &BTreeSet<Thread>, stretch: &mut Profile) {
        let loops = MainLoops::of(stretch);
        stretch.step_ends.clear();
        for main_loop in &loops.all {
            let thread = main_loop.thread(stretch);
            stretch
                .step_ends
                .extend(main_loop.steps.iter().map(|step| step.standing_alone()));
            if stepping.contains(&thread) {
                self.0.entry(thread).or_default().step =
                    stretch.step_ends.pop().unwrap_or_default();
            }
        }
        let mut spans = std::mem::take(&mut stretch.spans);
        spans.sift(|span, detail| {
            let waiting =
                (!is_settled(span, &loops)).then(|| self.0.get_mut(&thread_of(stretch, span.lane)));
            let Some(waiting) = waiting.flatten() else {
                return true;
            };
            waiting.spans.push(*span, detail.take());
            false
        });
        stretch.spans = spans;
    }
}

/// Returns whether a span belongs to a step before its thread's last, or ended before that one began.
fn is_settled(span: &Span, loops: &MainLoops) -> bool {
    let Some([.., last_finished, _]) = loops
        .index_of(span.lane)
        .map(|index| &loops.all[index].steps[..])
    else {
        return false;
    };
    let is_in_finished = |(index, step): (usize, usize)| step + 1 < loops.all[index].steps.len();
    span.interval.end <= last_finished.interval.end
        || loops
            .step_around(span.lane, span.interval)
            .is_some_and(is_in_finished)
}
