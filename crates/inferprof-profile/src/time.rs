//! Times are integer nanoseconds. Arithmetic saturates, since the numbers come from files that may be damaged.

use std::iter::Sum;
use std::ops::{Add, AddAssign, Sub};

use borsh::{BorshDeserialize, BorshSerialize};
use serde::{Deserialize, Serialize};

/// Holds a moment. Recordings count from the Unix epoch, and other formats from wherever they like.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, BorshDeserialize,
)]
// Times stand beside 32-bit ids in tables of millions of rows, where padding would cost an eighth more.
#[repr(Rust, packed(4))]
pub struct Time(pub i64);

// The derived code would take a reference to the packed field.
impl BorshSerialize for Time {
    fn serialize<W: std::io::Write>(&self, out: &mut W) -> std::io::Result<()> {
        BorshSerialize::serialize(&{ self.0 }, out)
    }
}

/// Holds a length of time.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    BorshSerialize,
    BorshDeserialize,
)]
pub struct Nanos(pub i64);

impl Nanos {
    pub const ZERO: Self = Self(0);

    #[inline]
    pub fn as_f64(self) -> f64 {
        self.0 as f64
    }

    #[inline]
    pub fn seconds(self) -> f64 {
        self.as_f64() / 1e9
    }

    /// Returns zero when `whole` is zero.
    #[inline]
    pub fn share_of(self, whole: Self) -> f64 {
        if whole.0 == 0 {
            0.0
        } else {
            self.as_f64() / whole.as_f64()
        }
    }
}

impl Sub for Time {
    type Output = Nanos;
    #[inline]
    fn sub(self, earlier: Self) -> Nanos {
        Nanos(self.0.saturating_sub(earlier.0))
    }
}

impl Add<Nanos> for Time {
    type Output = Self;
    #[inline]
    fn add(self, length: Nanos) -> Self {
        Self(self.0.saturating_add(length.0))
    }
}

impl Add for Nanos {
    type Output = Self;
    #[inline]
    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl Sub for Nanos {
    type Output = Self;
    #[inline]
    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl AddAssign for Nanos {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sum for Nanos {
    fn sum<I: Iterator<Item = Self>>(lengths: I) -> Self {
        lengths.fold(Self::ZERO, Add::add)
    }
}

/// An interval lasts from `start` up to, and not including, `end`.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    BorshSerialize,
    BorshDeserialize,
)]
pub struct Interval {
    pub start: Time,
    pub end: Time,
}

impl Interval {
    #[inline]
    pub fn new(start: Time, end: Time) -> Self {
        Self {
            start,
            end: end.max(start),
        }
    }

    #[inline]
    pub fn length(self) -> Nanos {
        self.end - self.start
    }

    /// Returns the smallest interval that holds both.
    #[inline]
    pub fn hull(self, other: Self) -> Self {
        Self {
            start: self.start.min(other.start),
            end: self.end.max(other.end),
        }
    }

    /// Returns what both cover, which may be nothing.
    #[inline]
    pub fn overlap(self, other: Self) -> Self {
        Self::new(self.start.max(other.start), self.end.min(other.end))
    }

    #[inline]
    pub fn contains(self, time: Time) -> bool {
        self.start <= time && time < self.end
    }

    /// Moves the interval later by `offset`.
    #[inline]
    pub fn shift(&mut self, offset: Nanos) {
        *self = Self::new(self.start + offset, self.end + offset);
    }

    /// Returns a key that sorts outer intervals before those inside them.
    #[inline]
    pub fn nesting_order(self) -> (Time, std::cmp::Reverse<Time>) {
        (self.start, std::cmp::Reverse(self.end))
    }
}
