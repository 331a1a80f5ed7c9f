//! Things that happen at one moment.

use borsh::{BorshDeserialize, BorshSerialize};

use crate::clues::Usage;
use crate::lanes::LaneId;
use crate::names::NameId;
use crate::spans::Args;
use crate::time::{Nanos, Time};

/// Says which way a metric improves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub enum Better {
    Higher,
    Lower,
}

/// Records a call of `step()`, or a step that a preset found.
#[derive(Clone, Copy, Debug, Default)]
pub struct StepEnd {
    pub time: Time,
    pub lane: LaneId,
    pub phase: NameId,
    /// Without a length, the step began where the one before it on its thread ended.
    pub length: Option<Nanos>,
    /// The step is the program's own, and its length was worked out from its neighbours.
    pub has_derived_length: bool,
    pub batch: Option<u32>,
    pub tokens: Option<u32>,
    pub usage: Option<Usage>,
}

impl StepEnd {
    pub fn new(time: Time, lane: LaneId, phase: NameId) -> Self {
        Self {
            time,
            lane,
            phase,
            ..Self::default()
        }
    }

    /// Only a preset records the lengths of its steps.
    pub fn is_presets(&self) -> bool {
        self.length.is_some() && !self.has_derived_length
    }

    pub fn start(&self) -> Option<Time> {
        self.length.map(|length| self.time + (Nanos::ZERO - length))
    }
}

#[derive(Clone, Debug)]
pub struct Mark {
    pub time: Time,
    pub lane: LaneId,
    pub name: NameId,
    pub args: Option<Args>,
}

#[derive(Clone, Copy, Debug)]
pub struct MetricSample {
    pub time: Time,
    pub name: NameId,
    pub value: f64,
    pub better: Option<Better>,
}
