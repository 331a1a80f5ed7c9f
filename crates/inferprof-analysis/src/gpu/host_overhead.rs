//! Gives TensorRT-LLM's host-overhead metrics M1 to M5 and its verdict, under its own JSON keys.
//!
//! Unlike its scripts, this counts every kind of launch call, counts copies as work, keeps devices apart,
//! leaves out warm-up, sums a phase over its own steps, and gives M1 and M4, which are one fact, one vote.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use inferprof_profile::{CallKind, DECODE, Nanos, PREFILL, Role};
use serde::Serialize;

use super::devices::StudiedDevice;
use super::thresholds::{
    COLLECTIVES_CAVEAT, GENERATION_GPU_IDLE, GENERATION_GPU_UTILIZATION, OverheadThresholds,
    PREPARATION_EXPOSED, PREPARATION_IMPACT, PREPARATION_SHARE_OF_IDLE, SIGNS_FOR_HOST_OVERHEAD,
};
use super::work::graph_share;
use crate::interval_set::IntervalSet;
use crate::steps::{Step, Steps};
use crate::timeline::Timeline;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "UPPERCASE")]
#[strum(serialize_all = "UPPERCASE")]
pub enum HasOverhead {
    Yes,
    No,
}

#[derive(Clone, Debug, Serialize)]
pub struct Metrics {
    pub gpu_idle_ratio: f64,
    pub launch_overhead_ratio: f64,
    pub host_prep_exposed_ratio: Option<f64>,
    pub host_prep_perf_impact: Option<f64>,
    pub host_prep_idle_attribution: Option<f64>,
    pub gpu_utilization: f64,
    pub nccl_ratio: f64,
}

#[derive(Clone, Debug, Serialize)]
pub struct Vote {
    pub verdict: HasOverhead,
    pub crossed_count: usize,
    pub applicable_count: usize,
    pub host_prep_confirmed: bool,
    pub crossed_details: BTreeMap<&'static str, bool>,
}

#[derive(Clone, Debug, Serialize)]
pub struct PhaseOverhead {
    pub iteration_count: usize,
    #[serde(flatten)]
    pub vote: Vote,
    pub metrics: Metrics,
    pub cuda_graphs_detected: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct HostOverhead {
    /// The verdict is yes if that of the aggregate or of either phase is.
    #[serde(flatten)]
    pub vote: Vote,
    pub aggregate_metrics: Metrics,
    pub nccl_caveat: bool,
    pub phases: BTreeMap<&'static str, PhaseOverhead>,
    pub preparation_range: Option<&'static str>,
    pub thresholds: OverheadThresholds,
}

/// Returns the name that a phase has under those keys.
pub fn phase_key(phase: &str) -> &str {
    match phase {
        PREFILL => "context",
        DECODE => "generation",
        other => other,
    }
}

impl HostOverhead {
    pub(super) fn new(device: &StudiedDevice, thresholds: OverheadThresholds) -> Self {
        let times = Times::new(&device.timeline);
        let for_generation = OverheadThresholds {
            gpu_idle: GENERATION_GPU_IDLE,
            gpu_utilization: GENERATION_GPU_UTILIZATION,
            ..thresholds
        };
        let mut phases = BTreeMap::new();
        for (phase, thresholds) in [(PREFILL, thresholds), (DECODE, for_generation)] {
            let key = phase_key(phase);
            let steady = device.steps.iter().flat_map(Steps::steady);
            let steps: Vec<_> = steady
                .filter(|step| phase_key(&step.phase) == key)
                .collect();
            if !steps.is_empty() {
                phases.insert(key, times.of_phase(&steps, thresholds));
            }
        }
        let aggregate_metrics = times.metrics(&device.scope);
        let mut vote = Vote::new(&aggregate_metrics, thresholds);
        if phases
            .values()
            .any(|phase| phase.vote.verdict == HasOverhead::Yes)
        {
            vote.verdict = HasOverhead::Yes;
        }
        Self {
            vote,
            nccl_caveat: aggregate_metrics.nccl_ratio > COLLECTIVES_CAVEAT,
            aggregate_metrics,
            phases,
            preparation_range: times.preparation.map(|found| found.function),
            thresholds,
        }
    }
}

/// The metrics are taken from these times.
struct Times<'a> {
    timeline: &'a Timeline<'a>,
    launching: IntervalSet,
    collectives: IntervalSet,
    preparation: Option<Preparation>,
}

impl<'a> Times<'a> {
    fn new(timeline: &'a Timeline) -> Self {
        Self {
            timeline,
            launching: timeline
                .time_in_ranges(|range| range.kind.call().is_some_and(CallKind::is_launch)),
            collectives: timeline.time_in_activities(|activity| activity.kind.is_collective()),
            preparation: Preparation::find(timeline),
        }
    }

    fn of_phase(&self, steps: &[&Step], thresholds: OverheadThresholds) -> PhaseOverhead {
        let scope: IntervalSet = steps.iter().map(|step| step.window).collect();
        let metrics = self.metrics(&scope);
        PhaseOverhead {
            iteration_count: steps.len(),
            vote: Vote::new(&metrics, thresholds),
            metrics,
            cuda_graphs_detected: graph_share(self.timeline.activities_in(&scope)) > 0.0,
        }
    }

    fn metrics(&self, scope: &IntervalSet) -> Metrics {
        let window = scope.length();
        let idle = scope.subtract(&self.timeline.busy);
        let busy = window - idle.length();
        let mut metrics = Metrics {
            gpu_idle_ratio: ratio(idle.length(), window),
            launch_overhead_ratio: ratio(self.launching.intersect(scope).length(), window),
            host_prep_exposed_ratio: None,
            host_prep_perf_impact: None,
            host_prep_idle_attribution: None,
            gpu_utilization: ratio(busy, window),
            nccl_ratio: ratio(self.collectives.intersect(scope).length(), busy),
        };
        if let Some(preparation) = &self.preparation {
            let all = preparation.time.intersect(scope).length();
            let exposed = preparation.time.intersect(&idle).length();
            metrics.host_prep_exposed_ratio = Some(ratio(exposed, all));
            metrics.host_prep_perf_impact = Some(ratio(exposed, window));
            metrics.host_prep_idle_attribution = Some(ratio(exposed, idle.length()));
        }
        metrics
    }
}

/// Rounds to four decimals.
fn ratio(part: Nanos, whole: Nanos) -> f64 {
    (part.share_of(whole) * 1e4).round() / 1e4
}

/// This is the function that prepares a step's inputs, with the time in it.
struct Preparation {
    function: &'static str,
    time: IntervalSet,
}

impl Preparation {
    /// Of several such functions, the one with the most specific name counts.
    fn find(timeline: &Timeline) -> Option<Self> {
        let mut functions = Vec::new();
        for role in timeline.profile.meanings.all_roles() {
            if let Role::InputPreparation(function) = role {
                functions.push(*function);
            }
        }
        functions.sort_by_key(|&function| (Reverse(function.len()), function));
        functions.dedup();
        functions.into_iter().find_map(|function| {
            let role = Role::InputPreparation(function);
            let mut time = timeline.time_in_sections(&role);
            if time.pieces().is_empty() {
                time = timeline.time_in_frames(&role);
            }
            (!time.pieces().is_empty()).then_some(Self { function, time })
        })
    }
}

impl Vote {
    fn new(metrics: &Metrics, thresholds: OverheadThresholds) -> Self {
        let exceeds = |ratio: Option<f64>, limit: f64| Some(ratio? > limit);
        let launch = metrics.launch_overhead_ratio > thresholds.launch;
        let exposed = exceeds(metrics.host_prep_exposed_ratio, PREPARATION_EXPOSED);
        let impact = exceeds(metrics.host_prep_perf_impact, PREPARATION_IMPACT);
        let share_of_idle = exceeds(
            metrics.host_prep_idle_attribution,
            PREPARATION_SHARE_OF_IDLE,
        );
        let mut signs = BTreeMap::from([("launch_overhead_ratio", launch)]);
        signs.extend(exposed.map(|crossed| ("host_prep_exposed_ratio", crossed)));
        signs.extend(impact.map(|crossed| ("host_prep_perf_impact", crossed)));
        signs.extend(share_of_idle.map(|crossed| ("host_prep_idle_attribution", crossed)));

        // Idle time and low utilisation are one fact, so they have one vote between them.
        let is_idle = metrics.gpu_idle_ratio > thresholds.gpu_idle;
        let is_underused = metrics.gpu_utilization < thresholds.gpu_utilization;
        let other_votes = signs.values().filter(|crossed| **crossed).count();
        let crossed_count = other_votes + usize::from(is_idle || is_underused);
        let applicable_count = signs.len() + 1;
        signs.insert("gpu_idle_ratio", is_idle);
        signs.insert("gpu_utilization", is_underused);
        Self {
            verdict: if crossed_count >= SIGNS_FOR_HOST_OVERHEAD {
                HasOverhead::Yes
            } else {
                HasOverhead::No
            },
            crossed_count,
            applicable_count,
            host_prep_confirmed: impact == Some(true) && share_of_idle == Some(true),
            crossed_details: signs,
        }
    }
}
