//! Completes the events that have been read, at the end of each stretch and of the log.

use inferprof_profile::Time;

use super::gpu::{OnGpu, add_activities};
use super::records::{RecordReader, Remainder};
use super::stretch::Stretches;
use super::survey::identify;
use crate::Cause;

impl RecordReader<'_> {
    /// Ends a stretch if it is long enough, and fails if what stays would not fit into memory.
    pub fn make_room(&mut self) -> Result<(), Cause> {
        if let Some(mut stretches) = self.stretches.take() {
            if stretches.is_due(self.waiting_events()) {
                self.try_to_end_stretch(&mut stretches);
                stretches.postpone(self.waiting_events(), &self.builder.profile);
            }
            self.stretches = Some(stretches);
        }
        let waiting = self.steps.len() + self.rest.requests.events.len();
        self.builder.check_memory(waiting)
    }

    fn waiting_events(&self) -> usize {
        let profile = &self.builder.profile;
        profile.spans.len() + profile.marks.len() + profile.metrics.len() + self.steps.len()
    }

    /// The spans from the first that still lacks its path or its GPU time stay for the next stretch.
    fn try_to_end_stretch(&mut self, stretches: &mut Stretches) {
        let spans = &self.builder.profile.spans;
        let mut ready = spans.len();
        if stretches.can_wait(self.waiting_events()) {
            let undefined = self.paths.first_undefined(&spans.paths);
            ready = undefined
                .into_iter()
                .chain(self.gpu.first_unfinished())
                .fold(ready, usize::min);
        }
        // A workflow's step gets its path from its run, which may end in any later stretch.
        if (ready == 0 && !spans.is_empty()) || self.paths.has_workflow_steps(self.builder) {
            return;
        }
        let later = self.builder.profile.spans.split_off(ready);
        let until = later.intervals.first().map(|span| span.end);
        self.complete_events(until);
        stretches.hand_on(
            &mut self.builder.profile,
            false,
            self.steps.serve_requests(),
        );
        self.builder.profile.spans.prepend(later);
    }

    /// Gives the spans their paths and GPU times, and adds the steps that ended before `until`.
    fn complete_events(&mut self, until: Option<Time>) -> Vec<OnGpu> {
        let profile = &mut self.builder.profile;
        identify(&mut profile.processes[self.process]);
        self.paths.resolve(profile, self.first_span);
        profile.step_ends.extend(self.steps.take_ended(until));
        let starts = profile.spans.intervals[self.first_span..].iter();
        self.rest.latest_start = starts
            .map(|span| span.start)
            .max()
            .max(self.rest.latest_start);
        self.gpu.resolve(profile, self.process, &mut self.ticks)
    }

    pub fn finish(mut self) -> Remainder {
        let on_gpu = self.complete_events(None);
        if let Some(stretches) = &mut self.stretches {
            self.builder.name_workflow_steps();
            stretches.hand_on(&mut self.builder.profile, true, self.steps.serve_requests());
        } else {
            add_activities(&mut self.builder.profile, on_gpu);
        }
        self.rest.requests.stints = self.steps.into_stints();
        self.rest
    }
}
