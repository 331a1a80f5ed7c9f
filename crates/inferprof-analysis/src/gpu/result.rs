//! The result of the analysis.

use std::sync::Arc;

use inferprof_profile::{Evidence, Run, Warning};
use serde::Serialize;

use super::blame::Attribution;
use super::conclusion::{Caveat, Conclusion, MainCost, NextAction};
use super::device_report::DeviceReport;
use super::efficiency::OperatorEfficiency;
use super::findings::{Cause, Finding};
use super::host_overhead::HostOverhead;
use super::step_report::StepReport;
use super::straggler::Straggler;
use super::thresholds::MAJORITY;
use super::verdict::{Balance, Verdict};
use super::work::Work;

/// The headline describes the device with the largest host share, over its steady steps where it has steps.
#[derive(Clone, Debug, Serialize)]
pub struct Headline {
    pub device: String,
    #[serde(flatten)]
    pub balance: Balance,
    #[serde(flatten)]
    pub attribution: Attribution,
    #[serde(flatten)]
    pub work: Work,
    pub top_operators: Vec<OperatorEfficiency>,
    /// Python calls were traced, which slows the host and not the GPU.
    pub with_stacks: bool,
    pub evidence: Evidence,
}

#[derive(Clone, Debug)]
pub struct Analysis {
    pub run: Run,
    pub headline: Option<Headline>,
    /// The finding to act on comes first.
    pub findings: Vec<Finding>,
    /// For each finding, this is how many times as fast a replay says that its remedy makes a step.
    pub predicted_speedups: Vec<Option<f64>>,
    pub caveats: Vec<Caveat>,
    pub devices: Arc<Vec<DeviceReport>>,
    pub steps: Option<StepReport>,
    pub straggler: Option<Straggler>,
    pub host_overhead: Option<HostOverhead>,
    /// The host made calls to a GPU, even if there is no GPU data.
    pub saw_gpu_calls: bool,
    pub warnings: Vec<Warning>,
}

impl Analysis {
    pub fn verdict(&self) -> Verdict {
        match &self.headline {
            Some(headline) => headline.balance.verdict,
            None if self.run.unread_device.is_some() => Verdict::Inconclusive,
            None => Verdict::NoGpuData,
        }
    }

    pub fn conclusion(&self) -> Conclusion {
        let Some(headline) = &self.headline else {
            return Conclusion::Inconclusive;
        };
        let may_lack_work = self
            .caveats
            .iter()
            .any(|caveat| matches!(caveat, Caveat::MissingWork));
        match headline.balance.verdict {
            Verdict::HostBound if self.profiler_overhead().is_some() => {
                Conclusion::HostBoundPerhapsByProfiler
            }
            Verdict::HostBound if may_lack_work => Conclusion::HostBoundPerhapsByMissingWork,
            Verdict::HostBound => Conclusion::HostBound,
            Verdict::Mixed => Conclusion::Mixed,
            Verdict::GpuBound if headline.work.copy_share > MAJORITY => {
                Conclusion::GpuBoundByCopies
            }
            Verdict::GpuBound => Conclusion::GpuBound,
            Verdict::Inconclusive | Verdict::NoGpuData => Conclusion::Inconclusive,
        }
    }

    /// The first step of a trace lacks the wait before its work. A replay leaves it out, and so may find a higher bound.
    pub(super) fn widen_bound(&mut self, bound: Option<f64>) {
        let headline = self
            .headline
            .iter_mut()
            .map(|headline| &mut headline.balance);
        for balance in headline.chain(
            self.steps
                .iter_mut()
                .flat_map(|steps| &mut steps.steady.balance),
        ) {
            balance.speedup_bound = balance
                .speedup_bound
                .map(|own| own.max(bound.unwrap_or(own)));
        }
    }

    pub fn predicted_speedup(&self, finding: &Finding) -> Option<f64> {
        let position = self
            .findings
            .iter()
            .position(|listed| std::ptr::eq(listed, finding))?;
        *self.predicted_speedups.get(position)?
    }

    /// Returns the finding by which the profiler itself may have caused the verdict.
    pub fn profiler_overhead(&self) -> Option<&Finding> {
        self.caveats.iter().find_map(|caveat| match caveat {
            Caveat::ProfilerOverhead(finding) => Some(finding),
            _ => None,
        })
    }

    /// Says whether the findings already tell the reader about the profiler's own cost.
    pub fn lists_profiler_overhead(&self) -> bool {
        self.findings
            .iter()
            .any(|finding| finding.cause.is_profilers_own())
    }

    /// Start-up that lies before the steady steps is passed over, since the headline does not measure it.
    pub fn main_cost(&self) -> Option<MainCost<'_>> {
        if self.verdict() == Verdict::Inconclusive {
            return None;
        }
        let mut findings = self.findings.iter();
        let is_start_up = |finding: &&Finding| finding.cause.lies_before_steady_state();
        let finding = findings.clone().find(|finding| !is_start_up(finding))?;
        let is_on_host = |other: &&Finding| !other.cause.is_gpus_own() && !is_start_up(other);
        let needs_host = finding.cause.is_gpus_own() && self.verdict().blames_host();
        Some(MainCost {
            finding,
            on_host: findings.clone().find(is_on_host).filter(|_| needs_host),
            follows_long_start_up: findings
                .find(is_start_up)
                .is_some_and(|start_up| start_up.ns > finding.ns),
        })
    }

    /// Returns the findings in the order in which to act on them. Start-up is paid only once, so it comes last.
    pub fn findings_by_urgency(&self) -> Vec<&Finding> {
        let mut findings = Vec::from_iter(&self.findings);
        findings.sort_by_key(|finding| matches!(finding.cause, Cause::ColdStart { .. }));
        findings
    }

    /// `has_baseline` says that the user has just compared this run with an earlier one.
    pub fn next_action(&self, has_baseline: bool) -> NextAction {
        let Some(headline) = &self.headline else {
            // If there really was no GPU, the host's lines are all that is left to look at.
            return if self.run.capabilities.knows_gpu_absence {
                NextAction::DrillDown
            } else {
                NextAction::ReportSections
            };
        };
        if headline.evidence == Evidence::EventPairs {
            return NextAction::TraceKernels;
        }
        if headline.balance.verdict == Verdict::Inconclusive {
            return NextAction::RecordAgain;
        }
        match self.findings.first().map(|finding| &finding.cause) {
            Some(cause) if cause.is_profilers_own() => NextAction::CompareWithoutProfiler,
            Some(Cause::HostCode { .. }) if headline.with_stacks => NextAction::BlameFrames,
            Some(_) if !has_baseline => NextAction::CompareAfterChange,
            _ => NextAction::DrawTimeline,
        }
    }
}
