//! Durations without start times, as in Reactor's files and in baselines.

use borsh::{BorshDeserialize, BorshSerialize};

use crate::paths::PathId;
use crate::spans::SpanTime;
use crate::time::Nanos;

/// Under this key, a baseline's metadata says how many warm-up samples have already been left out.
pub const APPLIED_SKIP_KEY: &str = "steady_state_skip";

#[derive(Clone, Debug)]
pub struct Untimed {
    pub path: PathId,
    /// Only the variant counts, and not the interval in it.
    pub time: SpanTime,
    /// The durations are in the order in which they happened.
    pub durations: Vec<Nanos>,
}

/// Holds all that a CSV keeps of a section, over all its runs. Times are in nanoseconds.
#[derive(Clone, Copy, Debug, BorshSerialize, BorshDeserialize)]
pub struct Summary {
    pub path: PathId,
    pub count: usize,
    pub mean: f64,
    pub p50: f64,
    pub p90: f64,
    pub p99: f64,
    pub max: f64,
}
