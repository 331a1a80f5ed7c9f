//! Says whether the GPU waits for the host.

use borsh::{BorshDeserialize, BorshSerialize};
use inferprof_profile::{Evidence, Nanos};
use serde::Serialize;

use super::thresholds::{MAJORITY, Thresholds};
use crate::interval_set::IntervalSet;
use crate::timeline::Timeline;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display, BorshSerialize, BorshDeserialize,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Verdict {
    NoGpuData,
    Inconclusive,
    HostBound,
    Mixed,
    GpuBound,
}

impl Verdict {
    fn of_shares(host: f64, unexplained: f64, evidence: Evidence, thresholds: &Thresholds) -> Self {
        if unexplained > thresholds.unexplained && host < thresholds.decisive_host {
            Self::Inconclusive
        } else if host >= thresholds.host_bound {
            Self::HostBound
        } else if host >= thresholds.mixed {
            Self::Mixed
        } else if evidence == Evidence::EventPairs {
            // A pair of events hides the idle time inside it.
            Self::Inconclusive
        } else {
            Self::GpuBound
        }
    }

    pub fn blames_host(self) -> bool {
        matches!(self, Self::HostBound | Self::Mixed)
    }
}

/// A balance says how one device spent some part of its window.
#[derive(Clone, Copy, Debug, Serialize, BorshSerialize, BorshDeserialize)]
pub struct Balance {
    pub verdict: Verdict,
    pub window_ns: Nanos,
    pub busy_ns: Nanos,
    pub host_ns: Nanos,
    pub unexplained_ns: Nanos,
    /// Work that the trace has lost may have run in this part of `host_ns`, so the verdict takes it as unexplained.
    pub doubtful_ns: Nanos,
    /// This is the window over the window without its host time. It is no bound, since a graph closes other gaps too.
    pub max_speedup: Option<f64>,
    /// While the activities, their durations and their streams stay the same, nothing makes the work faster than this.
    pub speedup_bound: Option<f64>,
}

impl Balance {
    pub(super) fn new(timeline: &Timeline, scope: &IntervalSet, thresholds: &Thresholds) -> Self {
        let window_ns = scope.length();
        let host_ns = scope.common_length(&timeline.host);
        let unexplained_ns = scope.common_length(&timeline.unexplained);
        let evidence = timeline.device.evidence;
        let knows_speedup = host_ns < window_ns && evidence != Evidence::EventPairs;
        let doubtful_ns = scope.common_length(&timeline.doubtful);
        let verdict = if timeline.lost.share() > MAJORITY {
            Verdict::Inconclusive
        } else {
            let host = (host_ns - doubtful_ns).share_of(window_ns);
            let unexplained = (unexplained_ns + doubtful_ns).share_of(window_ns);
            Verdict::of_shares(host, unexplained, evidence, thresholds)
        };
        let least = timeline.busiest_stream(scope);
        let knows_bound = least > Nanos::ZERO && evidence != Evidence::EventPairs;
        Self {
            verdict,
            speedup_bound: knows_bound.then(|| window_ns.share_of(least)),
            doubtful_ns,
            window_ns,
            busy_ns: timeline.busy.intersect(scope).length(),
            host_ns,
            unexplained_ns,
            max_speedup: knows_speedup.then(|| window_ns.share_of(window_ns - host_ns)),
        }
    }

    pub fn host_share(&self) -> f64 {
        self.host_ns.share_of(self.window_ns)
    }

    pub fn busy_share(&self) -> f64 {
        self.busy_ns.share_of(self.window_ns)
    }
}
