//! Begin and end events, which are paired once they can be put in order of time.

use std::collections::BTreeMap;

use inferprof_profile::{LaneId, NameSet, Profile, Time};

use crate::nesting::NamedRange;
use crate::roboflow;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Begin,
    End,
}

struct Edge {
    side: Side,
    /// The range has no length, and lies at the event's time.
    range: NamedRange,
}

#[derive(Default)]
pub struct Edges {
    by_lane: BTreeMap<LaneId, Vec<Edge>>,
    count: usize,
}

#[derive(Default)]
pub struct Pairs {
    pub ranges: Vec<NamedRange>,
    /// This many begin events had no end.
    pub unclosed: usize,
    /// This many end events had no beginning.
    pub unopened: usize,
    /// The workflow runs at these indexes of `ranges` had no end.
    failed_runs: Vec<usize>,
}

impl Edges {
    pub fn add(&mut self, side: Side, range: NamedRange) {
        let edges = self.by_lane.entry(range.lane).or_default();
        edges.push(Edge { side, range });
        self.count += 1;
    }

    pub fn len(&self) -> usize {
        self.count
    }

    /// Pairs the edges. A range without an end lasts until the last of them, or of the trace's `other_ends`.
    pub fn pair(self, profile: &Profile, other_ends: impl Iterator<Item = Time>) -> Pairs {
        let mut pairs = Pairs::default();
        if self.by_lane.is_empty() {
            return pairs;
        }
        let times = self
            .by_lane
            .values()
            .flatten()
            .map(|edge| edge.range.interval.end);
        let trace_end = times.chain(other_ends).max().unwrap_or_default();
        let run_names = roboflow::run_names(&profile.names);
        for mut edges in self.by_lane.into_values() {
            edges.sort_by_key(|edge| edge.range.interval.start);
            pairs.add_lane(edges, trace_end, &run_names);
        }
        pairs.end_failed_runs(profile);
        pairs
    }
}

impl Pairs {
    fn add_lane(&mut self, edges: Vec<Edge>, trace_end: Time, run_names: &NameSet) {
        let mut open: Vec<usize> = Vec::new();
        for Edge { side, mut range } in edges {
            if side == Side::End {
                self.close(open.pop(), range);
                continue;
            }
            let is_run = |index: &mut usize| run_names.contains(self.ranges[*index].name);
            if run_names.contains(range.name)
                && let Some(failed) = open.pop_if(is_run)
            {
                self.ranges[failed].interval.end = range.interval.start;
                self.failed_runs.push(failed);
                self.unclosed += 1;
            }
            open.push(self.ranges.len());
            range.interval.end = trace_end;
            self.ranges.push(range);
        }
        self.unclosed += open.len();
        open.retain(|&index| run_names.contains(self.ranges[index].name));
        self.failed_runs.extend(open);
    }

    fn close(&mut self, innermost: Option<usize>, end: NamedRange) {
        let Some(index) = innermost else {
            self.unopened += 1;
            return;
        };
        let range = &mut self.ranges[index];
        range.interval.end = end.interval.end;
        range.args = range.args.take().or(end.args);
    }

    fn end_failed_runs(&mut self, profile: &Profile) {
        self.failed_runs.sort_unstable();
        let has_failed = |index: usize| self.failed_runs.binary_search(&index).is_ok();
        let ranges = self.ranges.iter_mut().enumerate();
        let runs = ranges.filter_map(|(index, range)| has_failed(index).then_some(range));
        roboflow::end_at_their_errors(profile, runs);
    }
}
