//! Gives the named ranges of a trace their paths, by which of them lie inside which.

use inferprof_profile::{
    Args, Interval, LaneId, MOST_DEPTH, NameId, Nanos, PathId, Profile, RangeKind, Span,
    SpanDetail, Spans, Warning,
};
use rustc_hash::FxHashMap;

/// Times are rounded when they are written, so a child may seem to end just after its parent.
const ROUNDING: Nanos = Nanos(1_000);
/// An operator that stands in for a section has this category, as it does in an export.
const OPERATOR_CATEGORY: &str = "cpu_op";

/// This is a span that has no path yet.
#[derive(Debug)]
pub struct NamedRange {
    pub interval: Interval,
    pub lane: LaneId,
    pub name: NameId,
    pub category: NameId,
    pub args: Option<Args>,
}

/// Returns whether `inner`, which starts no earlier than `outer`, is a part of it.
fn holds(outer: &Span, inner: &NamedRange) -> bool {
    let inside = outer.interval.end - inner.interval.start;
    let overhang = inner.interval.end - outer.interval.end;
    outer.lane == inner.lane && inside > Nanos::ZERO && overhang <= ROUNDING.min(inside)
}

/// Adds `ranges` as spans. Their names must have their roles already.
pub fn add_nested_sections(profile: &mut Profile, mut ranges: Vec<NamedRange>) {
    ranges.sort_by_key(|range| (range.lane, range.interval.nesting_order()));
    let mut section_names = FxHashMap::default();
    let mut open: Vec<Span> = Vec::new();
    let mut too_deep = 0;
    for range in ranges {
        while open.pop_if(|outer| !holds(outer, &range)).is_some() {}
        let section_name = *section_names
            .entry(range.name)
            .or_insert_with(|| section_name(profile, range.name));
        too_deep += usize::from(open.len() >= MOST_DEPTH);
        let parent = open
            .get(MOST_DEPTH - 2)
            .or(open.last())
            .map_or(PathId::ROOT, |outer| outer.path);
        let span = Span {
            interval: range.interval,
            path: profile.paths.child(parent, section_name),
            lane: range.lane,
            category: range.category,
        };
        open.push(span);
        let full_name = (section_name != range.name).then_some(range.name);
        let has_detail = range.args.is_some() || full_name.is_some();
        let detail = has_detail.then(|| SpanDetail {
            args: range.args,
            full_name,
            ..SpanDetail::default()
        });
        profile.spans.push(span, detail);
    }
    if too_deep > 0 {
        profile
            .warnings
            .push(Warning::NestedTooDeeply { count: too_deep });
    }
}

/// Returns the name under which a range stands in a path. The step markers of one kind share a name.
fn section_name(profile: &mut Profile, name: NameId) -> NameId {
    match profile.meanings.step_marker(name) {
        Some(marker) => profile.names.intern(&marker.section_name()),
        None => name,
    }
}

/// Returns whether `profile` has sections other than step markers.
pub fn has_named_sections(profile: &Profile) -> bool {
    let markers = profile.meanings.step_markers();
    (0..profile.spans.len()).any(|row| !markers.contains(profile.span_name(row)))
}

/// Adds the operators as sections, for a trace in which nobody named anything but the steps.
///
/// An engine's markers tell the phases apart, so the operators go under those. A generic marker says nothing
/// about them, and stays beside them.
pub fn use_operators_as_sections(profile: &mut Profile) {
    let category = profile.names.intern(OPERATOR_CATEGORY);
    let ranges = profile.ranges.iter();
    let operators = ranges.filter(|range| range.kind == RangeKind::Operator);
    let named = operators.map(|operator| NamedRange {
        interval: operator.interval,
        lane: operator.lane,
        name: operator.name,
        category,
        args: None,
    });
    let operators: Vec<_> = named.collect();
    let is_engines = |row| {
        let marker = profile.meanings.step_marker(profile.span_name(row));
        marker.is_some_and(|marker| !marker.is_generic)
    };
    let mut ranges = Vec::new();
    if (0..profile.spans.len()).any(is_engines) {
        ranges = take_sections(profile);
    }
    ranges.extend(operators);
    add_nested_sections(profile, ranges);
}

fn take_sections(profile: &mut Profile) -> Vec<NamedRange> {
    let spans = profile.spans.iter().enumerate();
    let ranges = spans.map(|(row, span)| NamedRange {
        interval: span.interval,
        lane: span.lane,
        name: profile.span_name(row),
        category: span.category,
        args: profile
            .spans
            .detail(row)
            .and_then(|detail| detail.args.clone()),
    });
    let ranges = ranges.collect();
    profile.spans = Spans::default();
    ranges
}
