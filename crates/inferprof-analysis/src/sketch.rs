//! A summary of very many durations, of a bounded size, that can be merged with others.
//!
//! Durations are counted in buckets, of which each doubling has 128. A percentile is the middle of its bucket, so
//! it is off by at most [`SKETCH_ERROR`]. The count, the total, the minimum and the maximum are exact.

use borsh::{BorshDeserialize, BorshSerialize};
use inferprof_profile::Nanos;

const BUCKET_BITS: u32 = 7;
/// A percentile from a sketch differs from the true one by at most this share of it.
pub const SKETCH_ERROR: f64 = 0.5 / (1 << BUCKET_BITS) as f64;
/// The exponent of a float and the first bits of its fraction are just the number of such a bucket.
const DROPPED_BITS: u32 = f64::MANTISSA_DIGITS - 1 - BUCKET_BITS;
const BUCKET_OF_ZERO: u64 = (1f64.to_bits() >> DROPPED_BITS) - 1;
/// The course keeps between half of this many groups and this many.
const MOST_GROUPS: usize = 400;

/// A group stands for some consecutive durations.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Group {
    pub count: usize,
    pub total: Nanos,
    pub max: Nanos,
}

impl Group {
    pub fn of(lengths: &[Nanos]) -> Self {
        Self {
            count: lengths.len(),
            total: lengths.iter().copied().sum(),
            max: lengths.iter().copied().max().unwrap_or_default(),
        }
    }

    pub fn join(self, other: Self) -> Self {
        Self {
            count: self.count + other.count,
            total: self.total + other.total,
            max: self.max.max(other.max),
        }
    }
}

#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub struct Sketch {
    pub min: Nanos,
    pub all: Group,
    /// The groups are in the order in which the durations came.
    pub course: Vec<Group>,
    /// The first of `counts` is that of this bucket.
    first_bucket: usize,
    counts: Vec<u64>,
}

impl Default for Sketch {
    fn default() -> Self {
        Self {
            min: Nanos(i64::MAX),
            all: Group::default(),
            course: Vec::new(),
            first_bucket: 0,
            counts: Vec::new(),
        }
    }
}

fn bucket_of(length: Nanos) -> usize {
    (length.as_f64().max(0.0).to_bits() >> DROPPED_BITS).saturating_sub(BUCKET_OF_ZERO) as usize
}

fn middle_of(bucket: usize) -> f64 {
    if bucket == 0 {
        return 0.0;
    }
    f64::from_bits((bucket as u64 + BUCKET_OF_ZERO) << DROPPED_BITS | 1 << (DROPPED_BITS - 1))
}

impl Sketch {
    pub fn add(&mut self, lengths: &[Nanos]) {
        let Some(&min) = lengths.iter().min() else {
            return;
        };
        let group_size = ((self.all.count + lengths.len()) / MOST_GROUPS).max(1);
        for chunk in lengths.chunks(group_size) {
            self.add_group(Group::of(chunk), group_size);
        }
        self.min = self.min.min(min);
        self.widen();
        for &length in lengths {
            self.counts[bucket_of(length) - self.first_bucket] += 1;
        }
    }

    /// Adds the durations of `later` after its own.
    pub fn merge(&mut self, later: &Self) {
        let group_size = (self.all.count + later.all.count) / MOST_GROUPS;
        for &group in &later.course {
            self.add_group(group, group_size);
        }
        self.min = self.min.min(later.min);
        self.widen();
        for (bucket, count) in (later.first_bucket..).zip(&later.counts) {
            self.counts[bucket - self.first_bucket] += count;
        }
    }

    fn add_group(&mut self, group: Group, group_size: usize) {
        self.all = self.all.join(group);
        match self.course.last_mut() {
            Some(last) if last.count < group_size => *last = last.join(group),
            _ => self.course.push(group),
        }
        if self.course.len() > MOST_GROUPS {
            self.course = regroup(&self.course, MOST_GROUPS / 2);
        }
    }

    /// Makes room for the buckets from the minimum to the maximum.
    fn widen(&mut self) {
        let first = bucket_of(self.min);
        if !self.counts.is_empty() && first < self.first_bucket {
            self.counts
                .splice(..0, std::iter::repeat_n(0, self.first_bucket - first));
        }
        self.first_bucket = first;
        self.counts
            .resize((bucket_of(self.all.max) + 1).saturating_sub(first), 0);
    }

    /// Visits the buckets in order, each as the duration that stands for it and its count.
    pub fn buckets(&self) -> impl Iterator<Item = (f64, usize)> {
        let within_range = |time: f64| time.clamp(self.min.as_f64(), self.all.max.as_f64());
        let buckets = (self.first_bucket..).zip(&self.counts);
        buckets.map(move |(bucket, &count)| (within_range(middle_of(bucket)), count as usize))
    }

    /// Interpolates between neighbours, as the exact percentiles do.
    pub fn percentile(&self, fraction: f64) -> f64 {
        let position = fraction * self.all.count.saturating_sub(1) as f64;
        let low = self.at_rank(position as usize);
        low + (self.at_rank(position as usize + 1) - low) * position.fract()
    }

    fn at_rank(&self, rank: usize) -> f64 {
        if rank == 0 {
            return self.min.as_f64();
        }
        let mut seen = 0;
        let found = self.buckets().find(|(_, count)| {
            seen += count;
            seen > rank
        });
        let below_maximum = found.filter(|_| rank + 1 < self.all.count);
        below_maximum.map_or(self.all.max.as_f64(), |(time, _)| time)
    }
}

/// Joins neighbours into at most `most` groups of about equal counts.
pub fn regroup(groups: &[Group], most: usize) -> Vec<Group> {
    let count: usize = groups.iter().map(|group| group.count).sum();
    let size = count.div_ceil(most);
    let mut joined = Vec::<Group>::new();
    for &group in groups {
        match joined.last_mut() {
            Some(last) if last.count < size => *last = last.join(group),
            _ => joined.push(group),
        }
    }
    joined
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::{ProptestConfig, Strategy, prop_assert, prop_assert_eq, proptest};
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::percentiles::percentiles;

    fn length() -> impl Strategy<Value = Nanos> {
        (0..40, 0..1i64 << 40).prop_map(|(shift, value)| Nanos(value >> shift))
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), cases: 64, ..ProptestConfig::default() })]

        #[test]
        fn merged_sketches_keep_the_stated_error(parts in vec(vec(length(), 1..700), 1..5)) {
            let mut sketch = Sketch::default();
            for part in &parts {
                let mut of_part = Sketch::default();
                let (first, second) = part.split_at(part.len() / 2);
                of_part.add(first);
                of_part.add(second);
                sketch.merge(&of_part);
            }
            let mut all = parts.concat();
            prop_assert_eq!(sketch.all, Group::of(&all));
            prop_assert_eq!(sketch.course.iter().copied().reduce(Group::join), Some(sketch.all));
            prop_assert!(sketch.course.len() <= MOST_GROUPS);
            let fractions = [0.0, 0.01, 0.5, 0.9, 0.99, 1.0];
            for (fraction, exact) in fractions.into_iter().zip(percentiles(&mut all, fractions)) {
                prop_assert!((sketch.percentile(fraction) - exact).abs() <= SKETCH_ERROR * exact);
            }
        }
    }
}
