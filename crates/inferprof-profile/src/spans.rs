//! The sections that someone named, each with its time on the host.

use borsh::{BorshDeserialize, BorshSerialize};
use serde_json::value::RawValue;

use crate::lanes::LaneId;
use crate::names::NameId;
use crate::paths::PathId;
use crate::time::{Interval, Nanos};

/// Holds a JSON object.
pub type Args = Box<RawValue>;

/// A span is one timed section on the host.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    pub interval: Interval,
    pub path: PathId,
    pub lane: LaneId,
    pub category: NameId,
}

/// Says what a span's statistic is taken from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SpanTime {
    #[default]
    Host,
    /// The GPU passed the span's two events at these times, which are on the host's axis.
    GpuEvent(Interval),
    /// The host's interval counts, and the device was synchronised at both ends.
    GpuSync,
    /// The span asked for GPU time and could not have it.
    HostOnly(HostOnly),
}

/// Says why a section that asked for GPU time has only host time.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    strum::IntoStaticStr,
    BorshSerialize,
    BorshDeserialize,
)]
#[strum(serialize_all = "snake_case")]
pub enum HostOnly {
    NoDriver,
    NoContext,
    Forked,
    GraphCapture,
    Backlog,
    DriverError,
    Unfinished,
}

/// Holds what only a few spans have.
#[derive(Clone, Debug, Default)]
pub struct SpanDetail {
    pub args: Option<Args>,
    /// A decorated coroutine was suspended for this part of its time.
    pub suspended: Nanos,
    pub time: SpanTime,
    /// This is the recorded name, where the path has another so that numbered ranges add up.
    pub full_name: Option<NameId>,
    /// This names the type of the exception that ended the span.
    pub raised: Option<NameId>,
}

/// Holds the spans as columns. The rows are in no particular order.
#[derive(Clone, Debug, Default)]
pub struct Spans {
    pub intervals: Vec<Interval>,
    pub paths: Vec<PathId>,
    pub lanes: Vec<LaneId>,
    pub categories: Vec<NameId>,
    /// The details are in the order of their rows.
    details: Vec<(usize, SpanDetail)>,
}

impl Spans {
    #[inline(always)]
    pub fn push(&mut self, span: Span, detail: Option<SpanDetail>) {
        if let Some(detail) = detail {
            self.details.push((self.len(), detail));
        }
        self.intervals.push(span.interval);
        self.paths.push(span.path);
        self.lanes.push(span.lane);
        self.categories.push(span.category);
    }

    pub fn len(&self) -> usize {
        self.intervals.len()
    }

    pub fn is_empty(&self) -> bool {
        self.intervals.is_empty()
    }

    #[inline]
    pub fn get(&self, row: usize) -> Span {
        Span {
            interval: self.intervals[row],
            path: self.paths[row],
            lane: self.lanes[row],
            category: self.categories[row],
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = Span> {
        (0..self.len()).map(|row| self.get(row))
    }

    /// Keeps the spans that `keep` accepts. It may change their intervals.
    pub fn retain(&mut self, mut keep: impl FnMut(&mut Span) -> bool) {
        self.sift(|span, _| keep(span));
    }

    /// Does the same, and lets `keep` take the detail of a span that it does not accept.
    pub fn sift(&mut self, mut keep: impl FnMut(&mut Span, &mut Option<SpanDetail>) -> bool) {
        let mut details = std::mem::take(&mut self.details).into_iter().peekable();
        let mut kept = 0;
        for row in 0..self.len() {
            let mut span = self.get(row);
            let detail = details.next_if(|(of_row, _)| *of_row == row);
            let mut detail = detail.map(|(_, detail)| detail);
            if !keep(&mut span, &mut detail) {
                continue;
            }
            self.intervals[kept] = span.interval;
            self.paths[kept] = span.path;
            self.lanes[kept] = span.lane;
            self.categories[kept] = span.category;
            self.details.extend(detail.map(|detail| (kept, detail)));
            kept += 1;
        }
        self.truncate(kept);
    }

    pub fn truncate(&mut self, rows: usize) {
        self.intervals.truncate(rows);
        self.paths.truncate(rows);
        self.lanes.truncate(rows);
        self.categories.truncate(rows);
        self.details.retain(|(row, _)| *row < rows);
    }

    /// Moves the rows from `first` on into a table of their own.
    pub fn split_off(&mut self, first: usize) -> Self {
        let mut rest = Self::default();
        for row in first..self.len() {
            rest.push(self.get(row), self.detail(row).cloned());
        }
        self.truncate(first);
        rest
    }

    pub fn append(&mut self, mut later: Self) {
        let rows = self.len();
        self.details.extend(
            later
                .details
                .into_iter()
                .map(|(row, detail)| (rows + row, detail)),
        );
        self.intervals.append(&mut later.intervals);
        self.paths.append(&mut later.paths);
        self.lanes.append(&mut later.lanes);
        self.categories.append(&mut later.categories);
    }

    /// Puts the rows of `earlier` before its own.
    pub fn prepend(&mut self, earlier: Self) {
        for (row, _) in &mut self.details {
            *row += earlier.len();
        }
        self.details.splice(..0, earlier.details);
        self.intervals.splice(..0, earlier.intervals);
        self.paths.splice(..0, earlier.paths);
        self.lanes.splice(..0, earlier.lanes);
        self.categories.splice(..0, earlier.categories);
    }

    /// Visits the details, each with its row, from the row `first` on.
    pub fn details_from(&self, first: usize) -> impl Iterator<Item = (usize, &SpanDetail)> {
        let earlier = self.details.partition_point(|(row, _)| *row < first);
        self.details[earlier..]
            .iter()
            .map(|(row, detail)| (*row, detail))
    }

    fn detail_index(&self, row: usize) -> Option<usize> {
        self.details
            .binary_search_by_key(&row, |(row, _)| *row)
            .ok()
    }

    pub fn detail(&self, row: usize) -> Option<&SpanDetail> {
        Some(&self.details[self.detail_index(row)?].1)
    }

    pub fn detail_mut(&mut self, row: usize) -> Option<&mut SpanDetail> {
        self.detail_index(row)
            .map(|index| &mut self.details[index].1)
    }
}
