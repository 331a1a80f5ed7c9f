//! Several files can go into one profile, each with its own zero of time.

use crate::profile::Profile;
use crate::time::Nanos;

/// Says where the rows of the next file will begin.
#[derive(Clone, Copy, Debug)]
pub struct TableLengths {
    pub lanes: usize,
    spans: usize,
    pub ranges: usize,
    pub activities: usize,
    configurations: usize,
    waits: usize,
    marks: usize,
    step_ends: usize,
    metrics: usize,
}

impl Profile {
    pub fn table_lengths(&self) -> TableLengths {
        TableLengths {
            lanes: self.lanes.len(),
            spans: self.spans.len(),
            ranges: self.ranges.len(),
            activities: self.activities.len(),
            configurations: self.configurations.len(),
            waits: self.waits.len(),
            marks: self.marks.len(),
            step_ends: self.step_ends.len(),
            metrics: self.metrics.len(),
        }
    }

    /// Moves all that was added since `start` later by `offset`.
    pub fn shift_since(&mut self, start: TableLengths, offset: Nanos) {
        for interval in &mut self.spans.intervals[start.spans..] {
            interval.shift(offset);
        }
        self.ranges.shift_from(start.ranges, offset);
        for activity in &mut self.activities[start.activities..] {
            activity.interval.shift(offset);
            if let Some(launch) = &mut activity.launch {
                launch.interval.shift(offset);
            }
        }
        for configuration in &mut self.configurations[start.configurations..] {
            configuration.start = configuration.start + offset;
        }
        for wait in &mut self.waits[start.waits..] {
            wait.interval.shift(offset);
        }
        for mark in &mut self.marks[start.marks..] {
            mark.time = mark.time + offset;
        }
        for step in &mut self.step_ends[start.step_ends..] {
            step.time = step.time + offset;
        }
        for sample in &mut self.metrics[start.metrics..] {
            sample.time = sample.time + offset;
        }
    }
}
