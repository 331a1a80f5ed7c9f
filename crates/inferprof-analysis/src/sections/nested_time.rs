//! Self times in one quick pass, for spans that nest on their own lanes and come in the order of their ends.
//!
//! That is how a thread records them. No child then overlaps another, so their sum is the time that they cover.

use inferprof_profile::{Interval, LaneId, Nanos, PathId, Profile, Time};
use rustc_hash::FxHashMap;

/// A place is a path on a lane.
pub type Place = (LaneId, PathId);
/// Holds the time of the children whose parent has not ended yet, by the place of that parent.
pub type Waiting = FxHashMap<Place, Vec<Interval>>;

/// Holds the children of the span that is open at one place.
struct Open {
    covered: Nanos,
    /// The first child began at this time.
    since: Time,
    /// The last child ended at this time, or else the span before this one did.
    until: Time,
}

const NO_CHILD: Time = Time(i64::MAX);

/// Returns the self time of each span by row. If the spans are of another kind, it returns None and changes nothing.
pub fn self_times(profile: &Profile, waiting: &mut Waiting) -> Option<Vec<Nanos>> {
    let spans = &profile.spans;
    let mut places = Places {
        waiting,
        indexes: FxHashMap::default(),
        open: Vec::new(),
    };
    // A path is mostly on the same lane as the last time, which saves looking up its place and its parent's.
    let mut recent = vec![None; profile.paths.table_len()];
    let mut times = Vec::with_capacity(spans.len());
    for ((&lane, &path), &span) in spans.lanes.iter().zip(&spans.paths).zip(&spans.intervals) {
        let (own, parent) = match recent[path.index()] {
            Some((known, indexes)) if known == lane => indexes,
            _ => {
                recent[path.index()]
                    .insert((lane, places.find(profile, lane, path)?))
                    .1
            }
        };
        let own = &mut places.open[own as usize];
        if own.since < span.start || own.until > span.end {
            return None;
        }
        let length = span.length();
        times.push(length - std::mem::take(&mut own.covered));
        own.since = NO_CHILD;
        own.until = span.end;

        let parent = &mut places.open[parent as usize];
        if span.start < parent.until {
            return None;
        }
        parent.covered += length;
        parent.since = parent.since.min(span.start);
        parent.until = span.end;
    }
    let Places { indexes, open, .. } = places;
    for (place, index) in indexes {
        let Open { covered, until, .. } = open[index as usize];
        waiting.remove(&place);
        if covered > Nanos::ZERO && place.1 != PathId::ROOT {
            waiting.insert(
                place,
                vec![Interval::new(until + (Nanos::ZERO - covered), until)],
            );
        }
    }
    Some(times)
}

struct Places<'a> {
    waiting: &'a Waiting,
    indexes: FxHashMap<Place, u32>,
    open: Vec<Open>,
}

impl Places<'_> {
    /// Returns the indexes of a place and of its parent, unless its spans may belong to those of another lane.
    #[cold]
    fn find(&mut self, profile: &Profile, lane: LaneId, path: PathId) -> Option<(u32, u32)> {
        let is_alone = profile.lane(lane).parent.is_none();
        is_alone.then(|| {
            (
                self.index_of((lane, path)),
                self.index_of((lane, profile.paths.parent(path))),
            )
        })
    }

    fn index_of(&mut self, place: Place) -> u32 {
        *self.indexes.entry(place).or_insert_with(|| {
            let children = self.waiting.get(&place).map_or(&[][..], Vec::as_slice);
            self.open.push(Open {
                covered: children.iter().map(|child| child.length()).sum(),
                since: children.first().map_or(NO_CHILD, |first| first.start),
                until: children.last().map_or(Time(i64::MIN), |last| last.end),
            });
            self.open.len() as u32 - 1
        })
    }
}
