//! Round 0: testing, measuring and profiling the untouched code.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use inferprof::internal::Settings;
use inferprof_analysis::blamed::Suspects;
use inferprof_analysis::compare::WALL_TIME;
use inferprof_analysis::gpu::replay::Replayer;
use inferprof_analysis::gpu::{Analysis, Options, Verdict};
use inferprof_analysis::lines::LineReport;
use inferprof_analysis::optimize::{Metric, Round, Sample, Stop};
use inferprof_formats::{BenchmarkResult, Catalog};
use inferprof_profile::Warning;
use inferprof_query::gpu_run::GpuRequest;

use super::edits::UNTRIED;
use super::figures::check_work;
use super::guard::Judges;
use super::harness::Harness;
use super::session::Session;
use super::shell::RunError;
use super::survey::Usage;
use super::trees::Tree;
use crate::line_profiling::Start;
use crate::{Context, Error, recording};

const LABEL: &str = "round0_baseline";
const TESTS_FAIL: &str = "the tests fail on the untouched code";
const BENCHMARK_FAILS: &str = "the benchmark fails on the untouched code";
const TESTS_MAY_MISS_CHANGES: &str = "the tests started no Python that keeps our PYTHONPATH; make sure that they import \
                                      the code from their working directory, or they will pass whatever is changed";

/// What was found out about the untouched code.
struct Baseline {
    judges: Judges,
    metric: Metric,
    values: Sample,
    gpu_summary: Option<String>,
    /// There are no line timings if the GPU is the bottleneck.
    lines: Option<LineReport>,
    start: Start,
    warnings: Vec<String>,
}

impl Session {
    /// If this fails there is nothing to go on from, so nothing is left behind.
    pub(super) fn take_baseline(&mut self, context: &Context) -> Result<(), Error> {
        let taken = self
            .measure_baseline(context)
            .and_then(|baseline| self.adopt_baseline(baseline, context));
        if let Err(error) = taken {
            self.abandon(context)?;
            return Err(error);
        }
        match self.journal.stop_reason {
            Some(reason) => self.finish(reason, context),
            None => self.save(),
        }
    }

    fn measure_baseline(&self, context: &Context) -> Result<Baseline, Error> {
        self.trees.check_out(Tree::New, &self.base, context)?;
        let harness = self.harness(context)?;
        context.note(format!(
            "{LABEL}: testing, measuring and profiling the code as it is"
        ));
        let tests = self.trees.tests_for(&self.base, &[], &[])?;
        let (tested, uses) = harness.startup.watching_files(|| harness.test(&tests))?;
        require(tested, TESTS_FAIL, context)?;
        let of_tests = Usage::new(&self.plan.test, uses, &self.trees);
        let tests_are_redirected = harness.startup.take_loaded();

        let run = recording::new_run(&self.trees.recordings(), LABEL);
        let bench = || harness.bench(Tree::New, &run, self.plan.gpu_trace.as_deref());
        let (figures, uses) = harness.startup.watching_files(bench)?;
        let figures = require(figures, BENCHMARK_FAILS, context)?;
        let alone = std::slice::from_ref(&figures);
        require(check_work([alone, alone], true), BENCHMARK_FAILS, context)?;
        let of_benchmark = Usage::new(&self.plan.bench, uses, &self.trees);
        let metric = figures.deciding_metric(self.plan.metric.as_deref())?;
        let benchmark_is_redirected = harness.startup.take_loaded();
        let mut warnings = Vec::from_iter(harness.startup.check_imports()?);
        warnings.extend(self.guessed_direction(&metric));
        if !tests_are_redirected {
            warnings.push(TESTS_MAY_MISS_CHANGES.to_owned());
        }

        let traces = match &self.plan.trace {
            Some(trace) => vec![trace.clone()],
            None => recording::logs(&run),
        };
        let (gpu, suspects) = analyse_gpu(&traces, context)?.unzip();
        let mut start = self.start_of_drill_down(suspects.unwrap_or_default(), &metric, &run)?;
        let is_gpu_bound = gpu
            .as_ref()
            .is_some_and(|gpu| gpu.verdict() == Verdict::GpuBound);
        let mut lines = None;
        if !is_gpu_bound {
            let report = require(
                drill_down(&harness, &run.folder, &mut start),
                BENCHMARK_FAILS,
                context,
            )?;
            if !benchmark_is_redirected {
                self.check_runs_from_worktree(&report)?;
            }
            lines = Some(report);
        }
        let started = self.started.unwrap_or_else(SystemTime::now);
        let usages = [of_tests, of_benchmark];
        Ok(Baseline {
            judges: Judges::find(&self.plan, &self.trees, &self.base, usages, started)?,
            metric,
            values: figures.values(),
            gpu_summary: gpu.as_ref().map(inferprof_report::gpu::answer),
            lines,
            start,
            warnings,
        })
    }

    fn guessed_direction(&self, metric: &Metric) -> Option<String> {
        let name = &metric.name;
        let is_guessed = BenchmarkResult::direction_of(name).is_none() && !metric.higher_is_better;
        (self.plan.metric_file.is_some() && is_guessed).then(|| {
            format!(
                "{name} is taken to be better when lower; if it is not, use --metric {name}:higher"
            )
        })
    }

    fn start_of_drill_down(
        &self,
        suspects: Suspects,
        metric: &Metric,
        run: &Settings,
    ) -> Result<Start, Error> {
        let ranges = suspects.starting_points();
        let is_open = ranges.is_empty() && self.plan.lines.is_empty();
        // Start-up counts towards the wall time, but seldom towards a metric of the benchmark's own.
        let in_engine = is_open && metric.name != WALL_TIME && has_presets_steps(run)?;
        Ok(Start { ranges, in_engine })
    }

    fn check_runs_from_worktree(&self, report: &LineReport) -> Result<(), Error> {
        let mut files = report.functions.iter().map(|function| &function.timed.file);
        match files.find(|file| self.trees.is_users_own(file, &self.base)) {
            Some(file) => Err(Error::Usage(format!(
                "the benchmark runs {file} from your own checkout, where no change can reach it; have it keep \
                 PYTHONPATH, and not use python -I or -E"
            ))),
            None => Ok(()),
        }
    }

    fn adopt_baseline(&mut self, baseline: Baseline, context: &Context) -> Result<(), Error> {
        self.start = baseline.start;
        self.judges = baseline.judges;
        let journal = &mut self.journal;
        journal.metric = baseline.metric;
        journal.baseline = baseline.values;
        journal.warnings = baseline.warnings;
        journal.gpu_summary = baseline.gpu_summary;
        journal.rounds.push(Round {
            label: LABEL.into(),
            is_over: true,
            ..Round::default()
        });
        match &baseline.lines {
            Some(report) => {
                for warning in &report.warnings {
                    if !matches!(warning, Warning::AlreadyRunning { .. }) {
                        journal.warnings.push(warning.to_string());
                    }
                }
                self.note_affinity(report);
                self.adopt_profile(report);
            }
            None => journal.stop_reason = Some(Stop::GpuBound),
        }
        self.reset_work_tree(&self.base.clone(), UNTRIED, context)
    }
}

/// Turns the failure of a command that must work on the untouched code into an error, and shows the end of its output.
fn require<T>(result: Result<T, RunError>, complaint: &str, context: &Context) -> Result<T, Error> {
    let failure = match result {
        Ok(value) => return Ok(value),
        Err(RunError::Own(error)) => return Err(error),
        Err(RunError::Failed(failure)) => failure,
    };
    let mut lines = failure.detail.lines();
    let ending = lines.next().unwrap_or_default();
    for line in lines {
        context.note(format!("| {line}"));
    }
    Err(Error::Usage(format!("{complaint}: {ending}")))
}

fn has_presets_steps(run: &Settings) -> Result<bool, Error> {
    let profile = recording::load_run(run)?;
    Ok(profile.is_some_and(|profile| profile.step_ends.iter().any(|step| step.is_presets())))
}

/// Drills down from `start`. If that leads to no hotspot, it is cleared, and drill-down finds its own start.
fn drill_down(harness: &Harness, folder: &Path, start: &mut Start) -> Result<LineReport, RunError> {
    let report = harness.profile(folder, LABEL, start, Vec::new())?;
    if *start == Start::default() || !report.hotspots.is_empty() {
        return Ok(report);
    }
    *start = Start::default();
    harness.profile(folder, LABEL, start, Vec::new())
}

/// Returns None if `paths` hold no GPU data.
fn analyse_gpu(
    paths: &[PathBuf],
    context: &Context,
) -> Result<Option<(Analysis, Suspects)>, Error> {
    if paths.is_empty() {
        return Ok(None);
    }
    let run = GpuRequest::usual(&Options::default()).latest(&Catalog::discover(paths)?, context)?;
    let study = run.study();
    let analysis = study.analyse();
    let mut suspects = Suspects::of(&analysis);
    if let Some(replayer) = Replayer::new(&study) {
        suspects.weigh_by_replay(&replayer);
    }
    Ok((analysis.verdict() != Verdict::NoGpuData).then_some((analysis, suspects)))
}
