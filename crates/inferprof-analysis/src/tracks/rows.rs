//! Stacks one track's items into rows, and merges those too short to be worth their bytes.

use std::cmp::Reverse;

use inferprof_profile::{Interval, Nanos, RangeId};
use rustc_hash::FxHashMap;

/// Items that nest more deeply are left out, since a taller track would not fit on a screen.
const MOST_ROWS: usize = 48;
/// A merged slice remembers this many of its labels, which are those with the most time.
const MOST_IN_MIXTURE: usize = 24;

#[derive(Clone, Copy)]
pub struct Item {
    pub interval: Interval,
    pub label: u32,
    pub detail: Option<u32>,
    /// The item is this call into the driver, or work that this call launched.
    pub call: Option<RangeId>,
}

impl Item {
    pub fn new(interval: Interval, label: u32) -> Self {
        Self {
            interval,
            label,
            detail: None,
            call: None,
        }
    }
}

/// A slice is one item, or several short ones under the label that has most of their time.
#[derive(Debug, PartialEq)]
pub struct Slice {
    pub interval: Interval,
    pub label: u32,
    pub detail: Option<u32>,
    pub count: usize,
    pub covered: Nanos,
    /// This is the index of the list of the other labels in it, if it has any.
    pub mixture: Option<u32>,
}

/// Neighbours repeat with each layer and each step, so many merged slices share one list of labels.
#[derive(Default)]
pub struct Mixtures {
    pub all: Vec<Vec<u32>>,
    indexes: FxHashMap<Vec<u32>, u32>,
}

impl Mixtures {
    fn index_of(&mut self, mut labels: Vec<u32>) -> u32 {
        labels.sort_unstable();
        *self.indexes.entry(labels).or_insert_with_key(|labels| {
            self.all.push(labels.clone());
            self.all.len() as u32 - 1
        })
    }
}

/// Puts each item below the deepest one that holds it, on the first row that is free.
pub fn stack(mut items: Vec<Item>, too_deep: &mut usize) -> Vec<Vec<Item>> {
    items.sort_by_key(|item| item.interval.nesting_order());
    let mut rows = Vec::<Vec<Item>>::new();
    for item in items {
        let end = |row: &Vec<Item>| row.last().map(|last| last.interval.end);
        let is_busy = |row: &Vec<Item>| end(row) > Some(item.interval.start);
        let holds_item = |row: &Vec<Item>| is_busy(row) && end(row) >= Some(item.interval.end);
        let below = rows.iter().rposition(holds_item).map_or(0, |row| row + 1);
        let depth = below + rows[below..].iter().take_while(|row| is_busy(row)).count();
        match rows.get_mut(depth) {
            Some(row) => row.push(item),
            None if depth < MOST_ROWS => rows.push(vec![item]),
            None => *too_deep += 1,
        }
    }
    rows
}

/// Cuts a row into runs of neighbours that fit into `grain` together.
pub fn groups(mut rest: &[Item], grain: Option<Nanos>) -> impl Iterator<Item = &[Item]> {
    std::iter::from_fn(move || {
        let start = rest.first()?.interval.start;
        let fits = |item: &&Item| grain.is_some_and(|grain| item.interval.end - start <= grain);
        rest.split_off(..rest.iter().take_while(fits).count().max(1))
    })
}

/// Returns the finest round grain that leaves no more than `most` slices, or `None` if they fit as they are.
pub fn grain(tracks: &[Vec<Vec<Item>>], whole: Nanos, most: usize) -> Option<Nanos> {
    let fits = |grain: Option<Nanos>| {
        let mut slices = tracks.iter().flatten().flat_map(|row| groups(row, grain));
        slices.nth(most).is_none()
    };
    if fits(None) {
        return None;
    }
    let round = (0..18).flat_map(|power| [1, 2, 5].map(|digit| Nanos(digit * 10_i64.pow(power))));
    let mut candidates = round.take_while(|grain| *grain < whole);
    Some(candidates.find(|grain| fits(Some(*grain))).unwrap_or(whole))
}

pub fn merge(row: &[Item], grain: Option<Nanos>, mixtures: &mut Mixtures) -> Vec<Slice> {
    groups(row, grain)
        .map(|group| merge_group(group, mixtures))
        .collect()
}

fn merge_group(group: &[Item], mixtures: &mut Mixtures) -> Slice {
    let mut by_label = FxHashMap::<u32, Nanos>::default();
    for item in group {
        *by_label.entry(item.label).or_default() += item.interval.length();
    }
    let mut by_time = Vec::from_iter(by_label);
    by_time.sort_unstable_by_key(|&(label, time)| Reverse((time, label)));
    let others = by_time[1..]
        .iter()
        .take(MOST_IN_MIXTURE)
        .map(|&(label, _)| label);
    Slice {
        interval: group[0].interval.hull(group[group.len() - 1].interval),
        label: by_time[0].0,
        detail: group[0].detail.filter(|_| group.len() == 1),
        count: group.len(),
        covered: by_time.iter().map(|&(_, time)| time).sum(),
        mixture: (by_time.len() > 1).then(|| mixtures.index_of(others.collect())),
    }
}

#[cfg(test)]
mod tests {
    use inferprof_profile::Time;

    use super::*;

    fn items(times: &[(i64, i64)]) -> Vec<Item> {
        let item = |(label, &(start, end)): (u32, &(i64, i64))| {
            Item::new(Interval::new(Time(start), Time(end)), label)
        };
        (0..).zip(times).map(item).collect()
    }

    #[test]
    fn children_go_below_and_a_chain_of_overlaps_needs_two_rows() {
        let rows = stack(
            items(&[(0, 10), (2, 4), (5, 15), (12, 20), (18, 25), (19, 20)]),
            &mut 0,
        );
        let labels: Vec<Vec<_>> = rows
            .iter()
            .map(|row| row.iter().map(|item| item.label).collect())
            .collect();
        assert_eq!(labels, [vec![0, 3], vec![1, 2, 4], vec![5]]);
    }

    #[test]
    fn merging_keeps_counts_time_and_long_items() {
        let tracks = [vec![items(&[(0, 1), (2, 5), (6, 7), (8, 500), (600, 601)])]];
        assert_eq!(grain(&tracks, Nanos(601), 5), None);
        let mut mixtures = Mixtures::default();
        let slices = merge(&tracks[0][0], grain(&tracks, Nanos(601), 3), &mut mixtures);
        assert_eq!(
            (slices[0].mixture, mixtures.all),
            (Some(0), vec![vec![0, 2]])
        );
        let figures: Vec<_> = slices
            .iter()
            .map(|slice| (slice.label, slice.count, slice.covered.0))
            .collect();
        assert_eq!(figures, [(1, 3, 5), (3, 1, 492), (4, 1, 1)]);
    }
}
