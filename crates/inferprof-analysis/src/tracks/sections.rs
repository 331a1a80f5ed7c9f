//! Joins the timeline to the rows of a report, which may pool other runs too, or leave out some calls.

use std::collections::BTreeMap;

use inferprof_profile::{Interval, LaneId, Nanos, PathId, Profile, SpanTime, escape_name};
use rustc_hash::{FxHashMap, FxHashSet};

use super::layout::Tracks;
use crate::sections::{Clock, SectionReport};

/// A log that is read in stretches turns its ticks into slightly other times than one that is read whole.
const TOLERANCE: f64 = 1e-4;

#[derive(Clone, Copy, Debug)]
pub struct LongestCall {
    pub interval: Interval,
    pub lane: LaneId,
    /// This is its time by the section's clock.
    pub time: Nanos,
    /// The row's maximum is this call. If not, that one lies outside the timeline.
    pub is_maximum: bool,
    /// It ran in an asynchronous task.
    pub is_in_task: bool,
}

/// All paths here are the report's.
#[derive(Default)]
pub struct SectionLinks {
    /// This has, for each label, the section that it stands for or lies in.
    pub of_label: Vec<Option<PathId>>,
    pub longest_calls: BTreeMap<PathId, LongestCall>,
}

impl SectionLinks {
    /// `profile` is the one in the timeline.
    pub fn new(profile: &Profile, tracks: &Tracks, report: &SectionReport) -> Self {
        let finder = Finder::new(profile, report);
        Self {
            of_label: tracks
                .labels
                .iter()
                .map(|label| finder.find(&label.path))
                .collect(),
            longest_calls: longest_calls(profile, report, &finder),
        }
    }
}

/// A call that is longer than the row's maximum was left out as warm-up, and is passed over.
fn longest_calls(
    profile: &Profile,
    report: &SectionReport,
    finder: &Finder,
) -> BTreeMap<PathId, LongestCall> {
    let statistics: FxHashMap<_, _> = report.sections().collect();
    let mut sections = FxHashMap::default();
    let mut longest = BTreeMap::<PathId, LongestCall>::new();
    for (row, span) in profile.spans.iter().enumerate() {
        let section = sections.entry(span.path).or_insert_with(|| {
            let text = profile.paths.text(span.path, &profile.names);
            let path = finder.find(&text)?;
            // A step marker that the report lacks is found as the section around it, but is no call of that.
            let is_itself = report.name(path) == &profile.names[profile.paths.name(span.path)];
            Some((path, *statistics.get(&path)?)).filter(|_| is_itself)
        });
        let Some((path, section)) = *section else {
            continue;
        };
        let time = match profile.spans.detail(row).map(|detail| detail.time) {
            Some(SpanTime::GpuEvent(on_gpu)) if section.clock == Clock::GpuEvent => on_gpu.length(),
            _ => span.interval.length(),
        };
        let excess = time.as_f64() - section.time.max;
        let is_maximum = excess.abs() <= 2.0 + TOLERANCE * section.time.max;
        let is_better =
            |known: &LongestCall| excess.abs() < (known.time.as_f64() - section.time.max).abs();
        if (excess < 0.0 || is_maximum) && longest.get(&path).is_none_or(is_better) {
            let call = LongestCall {
                interval: span.interval,
                lane: span.lane,
                time,
                is_maximum,
                is_in_task: !profile.names[profile.lane(span.lane).task_name].is_empty(),
            };
            longest.insert(path, call);
        }
    }
    longest
}

/// Finds the report's section for a path of the timeline. All names here are escaped, as they are in a path.
struct Finder {
    children: FxHashMap<String, BTreeMap<PathId, PathId>>,
    markers: FxHashSet<String>,
}

impl Finder {
    fn new(profile: &Profile, report: &SectionReport) -> Self {
        let mut children = FxHashMap::<_, BTreeMap<_, _>>::default();
        for (path, parent) in report.all_paths() {
            let name = escape_name(report.name(path)).into_owned();
            children.entry(name).or_default().insert(parent, path);
        }
        let names = profile.names.ids();
        let markers = names.filter_map(|name| profile.meanings.step_marker(name));
        let markers = markers.map(|marker| escape_name(&marker.section_name()).into_owned());
        Self {
            children,
            markers: markers.collect(),
        }
    }

    /// A kernel trace lacks the sections that were open before it began, and a task's gap knows only its own part of
    /// a path. Such a path is found if only one section ends in it.
    fn find(&self, path: &str) -> Option<PathId> {
        let names = names_in(path);
        if let Some(exact) = self.descend(PathId::ROOT, &names) {
            return (exact != PathId::ROOT).then_some(exact);
        }
        let first = names
            .iter()
            .position(|name| !self.markers.contains(*name))?;
        let starts = self.children.get(names[first])?.values();
        let mut found = starts.filter_map(|&start| self.descend(start, &names[first + 1..]));
        found.next().filter(|_| found.next().is_none())
    }

    /// A kernel trace has step markers that its recording lacks, so those may be passed over.
    fn descend(&self, start: PathId, names: &[&str]) -> Option<PathId> {
        names.iter().try_fold(start, |parent, &name| {
            let child = self
                .children
                .get(name)
                .and_then(|by_parent| by_parent.get(&parent));
            child
                .copied()
                .or(self.markers.contains(name).then_some(parent))
        })
    }
}

/// Splits a path at the slashes that are not escaped.
fn names_in(path: &str) -> Vec<&str> {
    let mut is_escaped = false;
    let is_separator = |c: char| {
        let separates = c == '/' && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        separates
    };
    path.split_terminator(is_separator).collect()
}
