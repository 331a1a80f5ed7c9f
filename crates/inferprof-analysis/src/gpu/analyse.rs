//! Puts the analysis together from its parts.

use inferprof_profile::{Evidence, Nanos, RangeClass, Time, Warning};

use super::blame::{Blame, Stacks};
use super::cluster::{Cluster, DeviceSummary, RankSummary};
use super::conclusion::Caveat;
use super::device_report::DeviceReport;
use super::devices::StudiedDevice;
use super::efficiency::top_operators;
use super::findings::{Cause, Finding, RuleInput, apply_rules};
use super::host_overhead::HostOverhead;
use super::replay::{Replayer, remedy_for};
use super::result::{Analysis, Headline};
use super::rounds::Rounds;
use super::study::Study;
use super::thresholds::{LULL, MAJORITY, MOST_FINDINGS, NOTABLE_TAIL};
use super::verdict::{Balance, Verdict};
use super::work::Work;
use crate::interval_set::IntervalSet;
use crate::steps::StepSource;

impl Study<'_> {
    pub fn analyse(&self) -> Analysis {
        let mut analysis = self.analyse_without_replay();
        let findings = analysis.findings.iter();
        if !self.options.skips_replay
            && findings
                .clone()
                .any(|finding| remedy_for(&finding.cause).is_some())
            && let Some(replayer) = Replayer::new(self)
        {
            analysis.predicted_speedups = findings
                .map(|finding| replayer.speedup_of(&finding.cause))
                .collect();
            analysis.widen_bound(replayer.speedup_bound());
        }
        analysis
    }

    pub fn analyse_without_replay(&self) -> Analysis {
        let stacks = self.stacks();
        let mut whole_blame = None;
        let alone;
        let cluster = match self.cluster {
            Some(cluster) => cluster,
            None => {
                alone = Cluster::new(vec![self.summarise_with(&stacks, &mut whole_blame)]);
                &alone
            }
        };
        let mut analysis = Analysis {
            run: self.profile.run.clone(),
            headline: None,
            findings: Vec::new(),
            predicted_speedups: Vec::new(),
            caveats: Vec::new(),
            devices: cluster.devices.clone(),
            steps: self.step_report(),
            straggler: cluster.straggler.clone(),
            host_overhead: self.host_overhead(),
            saw_gpu_calls: cluster.saw_gpu_calls,
            warnings: self.warnings(cluster),
        };
        let Some(device) = self.main_device() else {
            return analysis;
        };
        // Blame is the slowest part, so it is worked out again only where it would differ.
        let blame =
            whole_blame.filter(|_| device.scope.pieces() == device.timeline.whole().pieces());
        let blame = blame.unwrap_or_else(|| {
            Blame::new(&stacks, &device.timeline, &device.scope, self.options.by)
        });
        let headline = headline(device, &blame, self.origin());
        let mut findings = self.findings(device, &stacks, blame, cluster.waiting_of(&device.id));
        analysis.caveats = Caveat::all(device.steady.verdict, &findings, headline.with_stacks);
        // A caveat holds even if its finding is too small to be listed.
        findings.truncate(MOST_FINDINGS);
        analysis.warnings.extend(warn_of_lulls(device, &findings));
        analysis.findings = findings;
        analysis.headline = Some(headline);
        analysis
    }

    /// Returns what a [`Cluster`] needs of this profile.
    pub fn summarise(&self) -> RankSummary {
        self.summarise_with(&self.stacks(), &mut None)
    }

    /// The blame over the deciding device's whole window is left in `main_blame`.
    fn summarise_with<'a>(
        &'a self,
        stacks: &'a Stacks,
        main_blame: &mut Option<Blame<'a>>,
    ) -> RankSummary {
        let origin = self.origin();
        let main = self.main_device();
        let mut devices = Vec::new();
        for device in &self.devices {
            let timeline = &device.timeline;
            let blame = Blame::new(stacks, timeline, &timeline.whole(), self.options.by);
            devices.push(DeviceSummary {
                report: self.device_report(device, &blame, origin),
                rounds: Rounds::of(device),
                lost: timeline.lost.lost,
                launches: timeline.lost.launches,
            });
            if main.is_some_and(|main| main.id == device.id) {
                *main_blame = Some(blame);
            }
        }
        let mut ranges = self.profile.ranges.iter();
        RankSummary {
            devices,
            origin,
            saw_gpu_calls: ranges.any(|range| range.kind.class() == RangeClass::Call),
        }
    }

    /// What concerns the other ranks is left for the cluster to fill in.
    fn device_report(&self, device: &StudiedDevice, blame: &Blame, origin: Time) -> DeviceReport {
        let timeline = &device.timeline;
        let whole = timeline.whole();
        DeviceReport {
            collective_wait_ns: None,
            collective_transfer_ns: None,
            id: device.id.clone(),
            device: timeline.device.clone(),
            figures: timeline.figures.clone(),
            balance: Balance::new(timeline, &whole, &self.options.thresholds),
            steady: device.steady,
            attribution: blame.attribution(),
            work: Work::new(timeline, &whole, blame, origin),
        }
    }

    fn findings<'a>(
        &self,
        device: &'a StudiedDevice,
        stacks: &'a Stacks,
        mut blame: Blame<'a>,
        waiting_for_ranks: Option<&IntervalSet>,
    ) -> Vec<Finding> {
        // What is wrong does not depend on the level at which the user asked to see it.
        if self.options.by.is_some() {
            blame = Blame::new(stacks, &device.timeline, &device.scope, None);
        }
        apply_rules(&RuleInput {
            timeline: &device.timeline,
            steps: device.steps.as_ref(),
            scope: &device.scope,
            balance: &device.steady,
            blame: &blame,
            waiting_for_ranks,
        })
    }

    fn host_overhead(&self) -> Option<HostOverhead> {
        let main = self.main_device()?;
        let knows_idle_time = main.timeline.device.evidence != Evidence::EventPairs;
        knows_idle_time.then(|| HostOverhead::new(main, self.options.overhead_thresholds))
    }

    fn warnings(&self, cluster: &Cluster) -> Vec<Warning> {
        let mut warnings = self.profile.warnings.clone();
        let source = self.steps().map(|steps| &steps.source);
        if let Some(pattern) = &self.options.step
            && !matches!(source, Some(StepSource::Pattern(_)))
        {
            warnings.push(Warning::StepPatternUnmatched {
                pattern: pattern.to_string(),
            });
        }
        warnings.extend(cluster.warnings.iter().cloned());
        warnings.extend(self.main_device().and_then(warn_of_tail));
        warnings
    }
}

fn headline(device: &StudiedDevice, blame: &Blame, origin: Time) -> Headline {
    let timeline = &device.timeline;
    Headline {
        device: device.id.clone(),
        balance: device.steady,
        attribution: blame.attribution(),
        work: Work::new(timeline, &device.scope, blame, origin),
        top_operators: top_operators(timeline, &device.scope),
        with_stacks: timeline.ranges(RangeClass::Frame).next().is_some(),
        evidence: timeline.device.evidence,
    }
}

/// A server that waits for requests looks host-bound. A compiler and a data loader make such pauses too.
fn warn_of_lulls(device: &StudiedDevice, findings: &[Finding]) -> Option<Warning> {
    let first_cause = findings.first().map(|finding| &finding.cause);
    if let Some(
        Cause::Compilation { .. } | Cause::InputPipeline { .. } | Cause::MissingWork { .. },
    ) = first_cause
    {
        return None;
    }
    let lulls = device.timeline.gaps.iter().filter(|gap| gap.host >= LULL);
    let time: Nanos = lulls
        .map(|gap| device.scope.length_within(gap.interval))
        .sum();
    let is_most = time.share_of(device.steady.host_ns) > MAJORITY;
    (is_most && device.steady.verdict != Verdict::GpuBound).then_some(Warning::MostlyPauses)
}

fn warn_of_tail(device: &StudiedDevice) -> Option<Warning> {
    let [_, .., last] = &device.steps.as_ref()?.all[..] else {
        return None;
    };
    let window = device.timeline.window;
    let share = (window.end - last.window.end).share_of(window.length());
    (share >= NOTABLE_TAIL).then_some(Warning::TailAfterSteps { share })
}
