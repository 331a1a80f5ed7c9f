//! The table of host ranges. Most of a large trace is these, so a row takes only 16 bytes.

use std::hash::{Hash, Hasher};

use rustc_hash::FxHashMap;

use crate::lanes::LaneId;
use crate::names::NameId;
use crate::ranges::{HostRange, RangeId, RangeKind};
use crate::time::{Interval, Nanos, Time};

#[derive(Clone, Copy, Debug)]
struct Row {
    start: Time,
    /// These are the low 32 bits of its length, which is all of it up to four seconds.
    length: u32,
    label: u32,
}

/// A label holds what many ranges have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Label {
    lane: LaneId,
    name: NameId,
    kind: RangeKind,
    length_high_bits: u32,
}

impl Hash for Label {
    /// The name nearly always decides the kind.
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(
            u64::from(self.lane.0 ^ self.length_high_bits.rotate_left(16)) << 32
                | u64::from(self.name.0),
        );
    }
}

#[derive(Clone, Debug, Default)]
pub struct Ranges {
    rows: Vec<Row>,
    labels: Vec<Label>,
    label_ids: FxHashMap<Label, u32>,
}

impl Ranges {
    #[inline]
    pub fn push(&mut self, range: HostRange) -> RangeId {
        let row = self.pack(range);
        self.rows.push(row);
        RangeId::new(self.rows.len() - 1)
    }

    #[inline]
    fn pack(&mut self, range: HostRange) -> Row {
        let length = range.interval.length().0.max(0);
        let label = Label {
            lane: range.lane,
            name: range.name,
            kind: range.kind,
            length_high_bits: (length >> 32) as u32,
        };
        let label = *self.label_ids.entry(label).or_insert_with(|| {
            self.labels.push(label);
            self.labels.len() as u32 - 1
        });
        Row {
            start: range.interval.start,
            length: length as u32,
            label,
        }
    }

    #[inline]
    fn unpack(&self, row: Row) -> HostRange {
        let label = self.labels[row.label as usize];
        let length = Nanos(i64::from(label.length_high_bits) << 32 | i64::from(row.length));
        HostRange {
            interval: Interval {
                start: row.start,
                end: row.start + length,
            },
            lane: label.lane,
            name: label.name,
            kind: label.kind,
        }
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// Returns about how much memory it takes.
    pub fn bytes(&self) -> usize {
        size_of_val(&self.rows[..]) + 3 * size_of_val(&self.labels[..])
    }

    #[inline]
    pub fn get(&self, id: RangeId) -> HostRange {
        self.unpack(self.rows[id.index()])
    }

    #[inline]
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = HostRange> + ExactSizeIterator + Clone {
        self.iter_from(0)
    }

    #[inline]
    pub fn iter_from(
        &self,
        first: usize,
    ) -> impl DoubleEndedIterator<Item = HostRange> + ExactSizeIterator + Clone {
        self.rows[first..].iter().map(|&row| self.unpack(row))
    }

    pub fn ids_where(
        &self,
        is_wanted: impl Fn(&HostRange) -> bool,
    ) -> impl Iterator<Item = RangeId> {
        let rows = self.iter().enumerate();
        rows.filter(move |(_, range)| is_wanted(range))
            .map(|(row, _)| RangeId::new(row))
    }

    /// Sorts by lane, and then each range before those inside it. Ids take an eighth of the room that copies would.
    pub fn sort_for_nesting(&self, ids: &mut [RangeId]) {
        ids.sort_by_key(|&id| {
            let range = self.get(id);
            (range.lane, range.interval.nesting_order())
        });
    }

    /// Moves the ranges from the row `first` on later by `offset`.
    pub fn shift_from(&mut self, first: usize, offset: Nanos) {
        for row in &mut self.rows[first..] {
            row.start = row.start + offset;
        }
    }

    /// Keeps the ranges that `keep` accepts. It may change them.
    pub(crate) fn retain(&mut self, mut keep: impl FnMut(&mut HostRange) -> bool) {
        let mut rows = std::mem::take(&mut self.rows);
        rows.retain_mut(|row| {
            let mut range = self.unpack(*row);
            let is_kept = keep(&mut range);
            if is_kept {
                *row = self.pack(range);
            }
            is_kept
        });
        self.rows = rows;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_of_any_length_comes_back_as_it_was() {
        let mut ranges = Ranges::default();
        for length in [0, 1, u32::MAX.into(), 1 << 32, 86_400_000_000_123, i64::MAX] {
            let interval = Interval::new(Time(-5), Time(-5) + Nanos(length));
            let id = ranges.push(HostRange {
                interval,
                lane: LaneId(3),
                name: NameId(4),
                kind: RangeKind::Operator,
            });
            assert_eq!(ranges.get(id).interval, interval);
        }
    }
}
