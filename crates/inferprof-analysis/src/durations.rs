//! Some durations, which are kept one by one until there are too many for that.

use borsh::{BorshDeserialize, BorshSerialize};
use inferprof_profile::Nanos;

use crate::distribution::Distribution;
use crate::sketch::Sketch;

/// Percentiles are exact up to this many samples in one result, which take 80 MB.
pub const MOST_EXACT: usize = 10_000_000;
/// Fewer durations take no more room than a sketch does, so they always stay as they are.
const FEWEST_SKETCHED: usize = 4096;
const FIRST_KEPT: usize = 2048;

#[derive(Clone, Debug, Default, BorshSerialize, BorshDeserialize)]
pub struct Durations {
    /// These came after those in the sketch.
    lengths: Vec<Nanos>,
    sketch: Option<Box<Sketch>>,
    /// The first of those in the sketch are kept too, since they may be a warm-up.
    first: Vec<Nanos>,
}

impl Durations {
    #[inline]
    pub fn push(&mut self, length: Nanos) {
        self.lengths.push(length);
    }

    pub fn len(&self) -> usize {
        self.lengths.len() + self.sketch.as_ref().map_or(0, |sketch| sketch.all.count)
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn total(&self) -> Nanos {
        let sketched = self.sketch.iter().map(|sketch| sketch.all.total);
        self.lengths.iter().copied().chain(sketched).sum()
    }

    /// Returns the durations in their order. That is all of them unless they have been condensed.
    pub fn exact(&self) -> &[Nanos] {
        &self.lengths
    }

    /// Returns the sketch, which has all the durations just after they have been condensed.
    pub fn sketch(&self) -> Option<&Sketch> {
        self.sketch.as_deref()
    }

    /// Moves the durations into the sketch, unless they are only a few.
    pub fn condense(&mut self) {
        if self.len() >= FEWEST_SKETCHED {
            self.keep_first();
            self.sketch.get_or_insert_default().add(&self.lengths);
            self.lengths.clear();
            self.lengths.shrink_to(FEWEST_SKETCHED / 8);
        }
    }

    fn keep_first(&mut self) {
        if self.sketch.is_none() {
            self.first = self.lengths[..self.lengths.len().min(FIRST_KEPT)].to_vec();
        }
    }

    /// Returns the earliest of the durations in the sketch.
    pub fn first_sketched(&self) -> &[Nanos] {
        &self.first
    }

    /// Condenses a list that is too long by itself.
    pub fn condense_if_long(&mut self) {
        if self.len() > MOST_EXACT {
            self.condense();
        }
    }

    pub fn append(&mut self, mut later: Self) {
        if self.is_empty() {
            *self = later;
            return;
        }
        if let Some(theirs) = &later.sketch {
            self.keep_first();
            let sketch = self.sketch.get_or_insert_default();
            sketch.add(&std::mem::take(&mut self.lengths));
            sketch.merge(theirs);
        }
        self.lengths.append(&mut later.lengths);
    }

    /// Returns None if there are no durations. It may reorder them, which saves a copy.
    pub fn distribution(&mut self) -> Option<Distribution> {
        if self.sketch.is_none() {
            return Distribution::of(&mut self.lengths);
        }
        self.condense();
        self.sketch().map(Distribution::from_sketch)
    }
}

impl Extend<Nanos> for Durations {
    fn extend<I: IntoIterator<Item = Nanos>>(&mut self, lengths: I) {
        self.lengths.extend(lengths);
    }
}
