//! The statistics of one section.

use inferprof_profile::Nanos;

use super::section_samples::{Clock, SectionSamples};
use super::thresholds::REGULAR_SHARE_OF_STEPS;
use crate::distribution::Distribution;

/// A section whose name contains one of these makes one frame of video each time. Only its own name counts,
/// since the stages inside a frame have no frame rate.
const FRAME_NAMES: [&str; 2] = ["frame_pipeline", "emit_block"];

#[derive(Clone, Copy, Debug)]
pub struct SectionStatistics {
    pub clock: Clock,
    /// This covers the spans that were timed with `clock`, and no others.
    pub time: Distribution,
    /// This covers the host's time in all spans.
    pub host: Distribution,
    pub self_time: Nanos,
    pub suspended: Nanos,
    pub fps: Option<f64>,
}

impl SectionStatistics {
    /// Returns the statistics of the section called `name`, unless it never ended. The samples are consumed,
    /// so that they can be reordered in place and freed.
    pub(super) fn of(mut section: SectionSamples, name: &str) -> Option<Self> {
        let clock = section.clock();
        let summarised = section.summary.map(Distribution::from_summary);
        let host = section.durations.distribution().or(summarised)?;
        let time = match clock {
            Clock::Host => host,
            Clock::GpuEvent => section.event_durations.distribution()?,
            Clock::GpuSync => section.sync_durations.distribution()?,
        };
        let is_frame = FRAME_NAMES.iter().any(|frame| name.contains(frame));
        Some(Self {
            clock,
            time,
            host,
            self_time: section.self_time,
            suspended: section.suspended,
            fps: (is_frame && time.mean > 0.0).then(|| 1e9 / time.mean),
        })
    }

    /// Returns the self time without the part in which the section was suspended at an `await`.
    ///
    /// The suspended time also covers the awaits inside its children, which are no part of the self time. So it is
    /// taken from the total, as is the time for which the `children_ran`. Children in other tasks run while it is
    /// suspended, and for their sake no more than the suspended time ever comes off.
    pub(super) fn own_cost(&self, children_ran: Nanos) -> Nanos {
        let least = (self.self_time - self.suspended).max(Nanos::ZERO);
        let left = self.host.total - self.suspended - children_ran;
        left.min(self.self_time).max(least)
    }

    /// Returns the nanoseconds that the section adds to each of `steps`, if it ran in enough of them.
    pub fn time_per_step(&self, steps: usize) -> Option<f64> {
        let is_regular = self.time.count as f64 >= REGULAR_SHARE_OF_STEPS * steps as f64;
        is_regular.then(|| self.time.total.as_f64() / steps as f64)
    }
}
