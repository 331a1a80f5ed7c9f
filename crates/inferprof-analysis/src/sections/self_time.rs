//! Self time is the part of a span that none of its children covers.
//!
//! Children in tasks that run side by side overlap, so their union is taken, never their sum.

use inferprof_profile::{Interval, LaneId, Nanos, PathId, Paths, Profile, Time};
use rustc_hash::FxHashMap;

use super::nested_time::{self, Place, Waiting};
use crate::interval_set::IntervalSet;

/// Of the children of a span that is still open, this many stay apart. The earlier ones only keep their total.
const MOST_WAITING_CHILDREN: usize = 256;
/// The children of this many open spans are remembered. Nothing says when a task has ended, so the oldest are dropped.
const MOST_WAITING_PARENTS: usize = 1 << 17;

/// A family holds the spans of one path on one lane, as the parents of others.
struct Family {
    place: Place,
    /// This is the end of its last span, if it has any.
    last_end: Option<Time>,
    /// Its spans are the children of the family with this index.
    parent: Option<u32>,
    /// They may also be the children of a span on their own lane that is still open.
    possible_parent: Option<u32>,
    children: Vec<Interval>,
}

/// Works out self times, also where a span is in a later stretch of a log than its children.
#[derive(Default)]
pub struct SelfTimes {
    waiting: Waiting,
}

impl SelfTimes {
    /// Returns the self time of each span, by row.
    pub fn of(&mut self, profile: &Profile) -> Vec<Nanos> {
        let times = nested_time::self_times(profile, &mut self.waiting);
        let times = times.unwrap_or_else(|| self.of_any(profile));
        self.forget_oldest();
        times
    }

    /// Does the same for spans in any order, which may overlap and lie on other lanes than their parents.
    fn of_any(&mut self, profile: &Profile) -> Vec<Nanos> {
        let intervals = &profile.spans.intervals;
        let mut families = Families::default();
        let family_of_row = families.sort_spans(profile);
        families.link(profile);
        let mut families = families.all;
        for family in &mut families {
            family.children = self.waiting.remove(&family.place).unwrap_or_default();
        }
        for (&own, &interval) in family_of_row.iter().zip(intervals) {
            let Family {
                parent,
                possible_parent,
                ..
            } = families[own as usize];
            if let Some(parent) = parent {
                families[parent as usize].children.push(interval);
            }
            if let Some(parent) = possible_parent {
                families[parent as usize].children.push(interval);
            }
        }

        let mut covers: Vec<_> = families
            .into_iter()
            .map(|family| (self.cover_of(family), 0))
            .collect();
        let self_time = |(&own, &interval): (&u32, &Interval)| {
            let (covered, hint) = &mut covers[own as usize];
            interval.length() - covered.length_within_next(interval, hint)
        };
        family_of_row.iter().zip(intervals).map(self_time).collect()
    }

    /// Returns the time of the family's children, and remembers those that come after its last span.
    fn cover_of(&mut self, family: Family) -> IntervalSet {
        let covered = IntervalSet::from_iter(family.children);
        let pieces = covered.pieces();
        let unclaimed =
            &pieces[pieces.partition_point(|piece| Some(piece.end) <= family.last_end)..];
        if !unclaimed.is_empty() {
            self.waiting.insert(family.place, squeeze(unclaimed));
        }
        covered
    }

    fn forget_oldest(&mut self) {
        if self.waiting.len() <= MOST_WAITING_PARENTS {
            return;
        }
        let last_end = |pieces: &Vec<Interval>| pieces.last().map(|last| last.end);
        let mut ends: Vec<_> = self.waiting.values().map(last_end).collect();
        let (_, &mut middle, _) = ends.select_nth_unstable(MOST_WAITING_PARENTS / 2);
        self.waiting.retain(|_, pieces| last_end(pieces) > middle);
    }
}

/// Replaces the earlier of many pieces with one of the same length, which lies in the same parent.
fn squeeze(pieces: &[Interval]) -> Vec<Interval> {
    let (earlier, recent) = pieces.split_at(pieces.len().saturating_sub(MOST_WAITING_CHILDREN));
    let length: Nanos = earlier.iter().map(|piece| piece.length()).sum();
    let squeezed = earlier
        .last()
        .map(|last| Interval::new(last.end + (Nanos::ZERO - length), last.end));
    squeezed.into_iter().chain(recent.iter().copied()).collect()
}

#[derive(Default)]
struct Families {
    all: Vec<Family>,
    indexes: FxHashMap<Place, u32>,
}

impl Families {
    fn index_of(&mut self, place: Place) -> u32 {
        *self.indexes.entry(place).or_insert_with(|| {
            self.all.push(Family {
                place,
                last_end: None,
                parent: None,
                possible_parent: None,
                children: Vec::new(),
            });
            self.all.len() as u32 - 1
        })
    }

    /// Returns the index of each span's family.
    fn sort_spans(&mut self, profile: &Profile) -> Vec<u32> {
        let spans = &profile.spans;
        let sort = |((&lane, &path), interval): ((&LaneId, &PathId), &Interval)| {
            let index = self.index_of((lane, path));
            let last_end = &mut self.all[index as usize].last_end;
            *last_end = (*last_end).max(Some(interval.end));
            index
        };
        spans
            .lanes
            .iter()
            .zip(&spans.paths)
            .zip(&spans.intervals)
            .map(sort)
            .collect()
    }

    fn link(&mut self, profile: &Profile) {
        for index in 0..self.all.len() {
            let (lane, path) = self.all[index].place;
            let outer = profile.paths.parent(path);
            if outer == PathId::ROOT {
                continue;
            }
            let on_own_lane = self.index_of((lane, outer));
            self.all[index].parent = Some(on_own_lane);
            // A task's outermost sections belong to a span on the lane that created the task.
            if let Some(creator) = profile.lane(lane).parent
                && self.all[on_own_lane as usize].last_end.is_none()
            {
                self.all[index].parent = Some(self.index_of((creator, outer)));
                self.all[index].possible_parent = Some(on_own_lane);
            }
        }
    }
}

/// Returns the self time of sections that have no start times, which is what the totals of their children
/// leave. Both `totals` and the result are indexed by path.
pub fn left_by_children(paths: &Paths, totals: &[Nanos]) -> Vec<Nanos> {
    let mut left = totals.to_vec();
    for path in paths.ids() {
        let parent = paths.parent(path).index();
        left[parent] = left[parent] - totals[path.index()];
    }
    left.into_iter().map(|time| time.max(Nanos::ZERO)).collect()
}
