//! The two sides of a comparison.

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Sides<T> {
    pub baseline: T,
    pub new: T,
}

impl<T> From<[T; 2]> for Sides<T> {
    fn from([baseline, new]: [T; 2]) -> Self {
        Self { baseline, new }
    }
}

impl<T> Sides<T> {
    pub(crate) fn map<'a, U>(&'a self, convert: impl Fn(&'a T) -> U) -> Sides<U> {
        Sides {
            baseline: convert(&self.baseline),
            new: convert(&self.new),
        }
    }

    /// Converts both sides, unless `convert` refuses one of them.
    pub(crate) fn try_map<U>(&self, convert: impl Fn(&T) -> Option<U>) -> Option<Sides<U>> {
        Some(Sides {
            baseline: convert(&self.baseline)?,
            new: convert(&self.new)?,
        })
    }

    pub(crate) fn any(&self, test: impl Fn(&T) -> bool) -> bool {
        test(&self.baseline) || test(&self.new)
    }
}

impl<T> Sides<Vec<T>> {
    /// Returns the baseline's items, and then the new ones.
    pub(crate) fn items(&self) -> impl Iterator<Item = &T> {
        self.baseline.iter().chain(&self.new)
    }
}

impl Sides<Vec<f64>> {
    /// A side without values gives zero.
    pub(crate) fn means(&self) -> Sides<f64> {
        self.map(|side| side.iter().sum::<f64>() / side.len().max(1) as f64)
    }
}

impl Sides<f64> {
    pub(crate) fn difference(self) -> f64 {
        self.new - self.baseline
    }

    pub(crate) fn ratio(self) -> f64 {
        self.new / self.baseline
    }
}
