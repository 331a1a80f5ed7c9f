//! Flattens nested ranges into the stretches in which each is the innermost.

use inferprof_profile::{Interval, MOST_DEPTH, NameId, PathId, Paths, Time};

#[derive(Clone)]
pub struct NamedInterval {
    pub interval: Interval,
    pub name: NameId,
}

/// During a segment, one path of a level stays the innermost.
pub struct Segment {
    pub interval: Interval,
    pub path: PathId,
}

/// Turns ranges, which are in nesting order, into consecutive segments.
pub fn flatten(ranges: impl Iterator<Item = NamedInterval>, paths: &mut Paths) -> Vec<Segment> {
    let mut segments = Vec::new();
    let mut open = Vec::new();
    let mut now = Time(i64::MIN);
    for NamedInterval { interval, name } in ranges {
        add_segments(&mut segments, &mut open, now, interval.start);
        now = interval.start;
        let parent = open
            .get(MOST_DEPTH - 2)
            .or(open.last())
            .map_or(PathId::ROOT, |outer| outer.path);
        open.push(Segment {
            interval,
            path: paths.child(parent, name),
        });
    }
    add_segments(&mut segments, &mut open, now, Time(i64::MAX));
    segments
}

/// Adds the segments from `now` to `until`, in which no range begins, and closes the ranges that end by then.
fn add_segments(segments: &mut Vec<Segment>, open: &mut Vec<Segment>, mut now: Time, until: Time) {
    while let Some(innermost) = open.last() {
        let end = innermost.interval.end.min(until);
        if now < end {
            segments.push(Segment {
                interval: Interval { start: now, end },
                path: innermost.path,
            });
            now = end;
        }
        if innermost.interval.end > until {
            break;
        }
        open.pop();
    }
}
