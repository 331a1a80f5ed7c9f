//! The union of intervals, with set operations, so that what overlaps never counts twice.

use std::cell::OnceCell;
use std::sync::Arc;

use inferprof_profile::{Interval, Nanos, Time};

/// A search with a hint looks at this many pieces before it looks at all of them.
const NEARBY_PIECES: usize = 16;

/// Returns what follows the leading `items` that pass `is_past`. It gallops, so it is quick when those are few.
pub fn skip_sorted<T>(items: &[T], is_past: impl Fn(&T) -> bool) -> &[T] {
    let mut reach = 1;
    while items.get(reach).is_some_and(&is_past) {
        reach *= 2;
    }
    let candidates = &items[..reach.min(items.len())];
    &items[candidates.partition_point(is_past)..]
}

/// This is the time that any of some intervals covers.
#[derive(Clone, Debug, Default)]
pub struct IntervalSet {
    /// The pieces are sorted, and have gaps between them. Copies of a set share them.
    pieces: Arc<Vec<Interval>>,
    /// Each entry is the length of all the pieces before one. Most sets never need these.
    running_totals: OnceCell<Vec<Nanos>>,
}

impl FromIterator<Interval> for IntervalSet {
    fn from_iter<I: IntoIterator<Item = Interval>>(intervals: I) -> Self {
        let mut pieces: Vec<_> = intervals
            .into_iter()
            .filter(|piece| piece.start < piece.end)
            .collect();
        // The stable sort takes linear time on what is mostly sorted already.
        pieces.sort_by_key(|piece| piece.start);
        pieces.dedup_by(|next, kept| {
            let joins = next.start <= kept.end;
            if joins {
                kept.end = kept.end.max(next.end);
            }
            joins
        });
        pieces.shrink_to_fit();
        Self {
            pieces: Arc::new(pieces),
            running_totals: OnceCell::new(),
        }
    }
}

impl IntervalSet {
    pub fn pieces(&self) -> &[Interval] {
        &self.pieces
    }

    /// Returns all the time from its first moment to its last.
    pub fn hull(&self) -> Self {
        let ends = self.pieces.first().zip(self.pieces.last());
        ends.map(|(first, &last)| first.hull(last))
            .into_iter()
            .collect()
    }

    pub fn union(&self, other: &Self) -> Self {
        self.pieces.iter().chain(other.pieces()).copied().collect()
    }

    pub fn intersect(&self, other: &Self) -> Self {
        // It is quicker to walk the smaller set and to gallop through the larger.
        if self.pieces.len() > other.pieces.len() {
            return other.intersect(self);
        }
        if let ([around], [first, .., last]) = (self.pieces(), other.pieces())
            && around.start <= first.start
            && last.end <= around.end
        {
            return other.clone();
        }
        let mut remaining = other.pieces();
        let overlaps = self.pieces.iter().flat_map(|&piece| {
            remaining = skip_sorted(remaining, |theirs| theirs.end <= piece.start);
            remaining
                .iter()
                .take_while(move |theirs| theirs.start < piece.end)
                .map(move |theirs| theirs.overlap(piece))
        });
        overlaps.collect()
    }

    pub fn subtract(&self, other: &Self) -> Self {
        if other.pieces.is_empty() {
            return self.clone();
        }
        let mut left = Vec::new();
        let mut remaining = other.pieces();
        for &piece in self.pieces() {
            remaining = skip_sorted(remaining, |theirs| theirs.end <= piece.start);
            let mut start = piece.start;
            for theirs in remaining
                .iter()
                .take_while(|theirs| theirs.start < piece.end)
            {
                left.extend((start < theirs.start).then_some(Interval::new(start, theirs.start)));
                start = theirs.end;
            }
            left.extend((start < piece.end).then_some(Interval::new(start, piece.end)));
        }
        Self::from_iter(left)
    }

    /// Returns how much time the two sets have in common, without making a set of that.
    pub fn common_length(&self, other: &Self) -> Nanos {
        let mut hint = 0;
        self.pieces
            .iter()
            .map(|&piece| other.length_within_next(piece, &mut hint))
            .sum()
    }

    pub fn length(&self) -> Nanos {
        self.pieces.iter().map(|piece| piece.length()).sum()
    }

    /// Returns how much of `interval` the set covers.
    pub fn length_within(&self, interval: Interval) -> Nanos {
        self.length_within_near(interval, &mut 0)
    }

    /// Does the same in constant time when each interval is close to the one before. `hint` starts at zero.
    pub fn length_within_near(&self, interval: Interval, hint: &mut usize) -> Nanos {
        let before_start = self.length_before(interval.start, hint);
        self.length_before(interval.end, hint) - before_start
    }

    /// Does the same by adding up the pieces, which is quicker for intervals that follow each other without overlapping.
    #[inline]
    pub fn length_within_next(&self, interval: Interval, hint: &mut usize) -> Nanos {
        if self.pieces.is_empty() {
            return Nanos::ZERO;
        }
        let is_past = |piece: &Interval| piece.end <= interval.start;
        if self.pieces[..*hint]
            .last()
            .is_some_and(|before| !is_past(before))
        {
            return self.length_within(interval);
        }
        let mut length = Nanos::ZERO;
        for &piece in &self.pieces[*hint..] {
            length += piece.overlap(interval).length();
            if piece.end > interval.end {
                break;
            }
            *hint += 1;
        }
        length
    }

    fn length_before(&self, time: Time, hint: &mut usize) -> Nanos {
        let Some(last) = self.count_begun(time, *hint).checked_sub(1) else {
            return Nanos::ZERO;
        };
        *hint = last;
        let piece = self.pieces[last];
        self.running_totals()[last] + (time.min(piece.end) - piece.start)
    }

    /// Returns how many pieces have begun by `time`. It looks first at those from `hint` on.
    fn count_begun(&self, time: Time, hint: usize) -> usize {
        let has_begun = |piece: &Interval| piece.start <= time;
        let nearby = &self.pieces[hint..self.pieces.len().min(hint + NEARBY_PIECES)];
        match nearby {
            [first, .., last] if has_begun(first) && !has_begun(last) => {
                hint + nearby.partition_point(has_begun)
            }
            _ => self.pieces.partition_point(has_begun),
        }
    }

    fn running_totals(&self) -> &[Nanos] {
        self.running_totals.get_or_init(|| {
            let mut totals = Vec::with_capacity(self.pieces.len());
            let mut total = Nanos::ZERO;
            for piece in self.pieces() {
                totals.push(total);
                total += piece.length();
            }
            totals
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::{ProptestConfig, Strategy, prop_assert_eq, proptest};
    use proptest::test_runner::RngSeed;

    use super::*;

    fn interval() -> impl Strategy<Value = Interval> {
        (0..300i64, 0..12i64)
            .prop_map(|(start, length)| Interval::new(Time(start), Time(start + length)))
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn set_operations_add_up(a in vec(interval(), 0..40), b in vec(interval(), 0..40)) {
            let a = IntervalSet::from_iter(a);
            let b = IntervalSet::from_iter(b);
            let shared: Nanos = b.pieces().iter().map(|&piece| a.length_within(piece)).sum();
            prop_assert_eq!(a.intersect(&b).length(), shared);
            prop_assert_eq!(a.common_length(&b), shared);
            prop_assert_eq!(a.subtract(&b).length(), a.length() - shared);
            prop_assert_eq!(a.union(&b).length(), a.length() + b.length() - shared);
        }

        #[test]
        fn agrees_with_counting_each_nanosecond(
            intervals in vec(interval(), 0..60),
            queries in vec(interval(), 1..20),
        ) {
            let set = IntervalSet::from_iter(intervals.iter().copied());
            let [mut hint, mut next] = [0, 0];
            for query in queries {
                let covered = |&t: &i64| intervals.iter().any(|i| i.start.0 <= t && t < i.end.0);
                let expected = (query.start.0..query.end.0).filter(covered).count();
                prop_assert_eq!(set.length_within_near(query, &mut hint), Nanos(expected as i64));
                prop_assert_eq!(set.length_within_next(query, &mut next), Nanos(expected as i64));
            }
        }
    }
}
