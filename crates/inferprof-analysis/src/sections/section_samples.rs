//! The durations of one section.

use std::collections::BTreeMap;

use borsh::{BorshDeserialize, BorshSerialize};
use inferprof_profile::{HostOnly, Nanos, SpanDetail, SpanTime, Summary};
use serde::Serialize;

use crate::distribution::Distribution;
use crate::durations::Durations;

/// A clock is the way in which a section was timed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Clock {
    Host,
    GpuEvent,
    GpuSync,
}

/// This says how often one rank ran a section, and for how long in all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct RankTotal {
    pub count: usize,
    pub total: Nanos,
}

impl RankTotal {
    pub(super) fn add(&mut self, other: Self) {
        self.count += other.count;
        self.total += other.total;
    }

    /// Returns the mean in nanoseconds.
    pub fn mean(&self) -> f64 {
        self.total.as_f64() / self.count as f64
    }
}

#[derive(Debug, Default, BorshSerialize, BorshDeserialize)]
pub struct SectionSamples {
    /// Every span has its time on the host here, however it was timed.
    pub durations: Durations,
    /// The spans that were timed with GPU events have the GPU's time here.
    pub event_durations: Durations,
    /// The spans that synchronised the GPU at both ends have their time here too.
    pub sync_durations: Durations,
    /// This counts the spans that asked for GPU time and got none, by reason.
    pub host_only: BTreeMap<HostOnly, usize>,
    /// An input without samples gives a summary in their place.
    pub summary: Option<Summary>,
    pub self_time: Nanos,
    pub suspended: Nanos,
    /// The map is empty unless there are several ranks.
    pub by_rank: BTreeMap<u32, RankTotal>,
}

impl SectionSamples {
    /// Returns the clock that the section's statistics use, which is the GPU's if any span has GPU time.
    pub fn clock(&self) -> Clock {
        if !self.event_durations.is_empty() {
            Clock::GpuEvent
        } else if !self.sync_durations.is_empty() {
            Clock::GpuSync
        } else {
            Clock::Host
        }
    }

    /// Returns the durations by that clock. Those of different clocks are never mixed.
    pub fn timed(&self) -> &Durations {
        match self.clock() {
            Clock::Host => &self.durations,
            Clock::GpuEvent => &self.event_durations,
            Clock::GpuSync => &self.sync_durations,
        }
    }

    pub fn total(&self) -> Nanos {
        match self.summary {
            Some(summary) => Distribution::from_summary(summary).total,
            None => self.timed().total(),
        }
    }

    pub(super) fn condense(&mut self) {
        self.durations.condense();
        self.event_durations.condense();
        self.sync_durations.condense();
    }

    /// Adds the samples of `later`. Of two summaries, the later one stays.
    pub(super) fn append(&mut self, later: Self) {
        self.durations.append(later.durations);
        self.event_durations.append(later.event_durations);
        self.sync_durations.append(later.sync_durations);
        for (reason, count) in later.host_only {
            *self.host_only.entry(reason).or_default() += count;
        }
        for (rank, total) in later.by_rank {
            self.by_rank.entry(rank).or_default().add(total);
        }
        self.summary = later.summary.or(self.summary);
        self.self_time += later.self_time;
        self.suspended += later.suspended;
    }

    /// Adds one span, of which its children left `self_time`.
    #[inline]
    pub(super) fn add_span(&mut self, length: Nanos, self_time: Nanos) {
        self.durations.push(length);
        self.self_time += self_time;
    }

    /// Adds what else is known of that span.
    #[inline]
    pub(super) fn add_extras(
        &mut self,
        length: Nanos,
        detail: Option<&SpanDetail>,
        rank: Option<u32>,
    ) {
        let total = detail.map_or(length, |detail| self.add_detail(length, detail));
        if let Some(rank) = rank {
            self.by_rank
                .entry(rank)
                .or_default()
                .add(RankTotal { count: 1, total });
        }
    }

    /// Returns the span's time by its own clock.
    fn add_detail(&mut self, length: Nanos, detail: &SpanDetail) -> Nanos {
        self.suspended += detail.suspended;
        match detail.time {
            SpanTime::Host => {}
            SpanTime::GpuEvent(on_gpu) => {
                self.event_durations.push(on_gpu.length());
                return on_gpu.length();
            }
            SpanTime::GpuSync => self.sync_durations.push(length),
            SpanTime::HostOnly(reason) => *self.host_only.entry(reason).or_default() += 1,
        }
        length
    }

    /// Adds durations that have no start times, and that were all timed in the same way.
    pub(super) fn add_untimed(&mut self, durations: &[Nanos], time: SpanTime) {
        self.durations.extend(durations.iter().copied());
        match time {
            SpanTime::GpuEvent(_) => self.event_durations.extend(durations.iter().copied()),
            SpanTime::GpuSync => self.sync_durations.extend(durations.iter().copied()),
            SpanTime::Host | SpanTime::HostOnly(_) => {}
        }
    }
}
