//! The requests that a server answered. Their prompts and outputs are never known.

use borsh::{BorshDeserialize, BorshSerialize};

use crate::lanes::LaneId;
use crate::time::{Interval, Time};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Finished,
    Aborted,
}

/// Holds the ends of the first and of the last of some consecutive steps that served a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Stint {
    pub lane: LaneId,
    pub step_ends: Interval,
}

#[derive(Clone, Debug, Default)]
pub struct Request {
    pub id: String,
    pub arrived: Time,
    pub first_token: Option<Time>,
    pub end: Option<(Time, Ending)>,
    pub prompt_tokens: Option<u32>,
    /// This many of the prompt's tokens came from the prefix cache.
    pub cached_tokens: Option<u32>,
    pub output_tokens: Option<u32>,
    pub preemptions: Vec<Time>,
    /// The stints are in order, and all on one lane.
    pub stints: Vec<Stint>,
}
