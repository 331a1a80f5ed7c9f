//! Running the benchmark and the tests in one of the loop's trees.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::process::Command;

use inferprof::internal::{Settings, fold_dead_processes, variables};
use inferprof_analysis::compare::{RunFigures, WALL_TIME, samples_to_judge};
use inferprof_analysis::lines::LineReport;
use inferprof_analysis::optimize::{Measurement, Metric, RoundResult};
use inferprof_analysis::sections::PathFilter;
use inferprof_profile::Better;
use inferprof_report::shell::sh_word;

use super::figures::{Figures, check_work};
use super::plan::Plan;
use super::shell::{self, RunError};
use super::trees::{Tree, Trees};
use crate::line_profiling::{self, Followed, LineProfiling, LineRequest, Start};
use crate::python_startup::Startup;
use crate::recording::{load_run, new_run};
use crate::result_file::ResultFile;
use crate::{Context, Error};

const MEASURED_TREES: [Tree; 2] = [Tree::Old, Tree::New];

pub struct Harness<'a> {
    plan: &'a Plan,
    trees: &'a Trees,
    context: &'a Context<'a>,
    pub startup: Startup,
}

/// The new tree against the old one.
pub struct Judged {
    pub measurement: Measurement,
    pub result: RoundResult,
}

/// One run of each tree.
struct Pair {
    old: Figures,
    new: Figures,
}

impl<'a> Harness<'a> {
    pub fn new(plan: &'a Plan, trees: &'a Trees, context: &'a Context) -> Result<Self, Error> {
        Ok(Self {
            plan,
            trees,
            context,
            startup: Startup::new_in(trees.folder())?,
        })
    }

    fn command(&self, text: &str, tree: Tree) -> Command {
        let worktree = self.trees.worktree(tree);
        let text = Startup::kept_on_path(&worktree.move_command(text));
        let mut command = shell::command(&text, &self.trees.working_directory(tree));
        worktree.move_variables(&mut command);
        // Line profiling that the user's environment asks for would be measured as the program's own time.
        line_profiling::turn_off(&mut command);
        command.env_remove(variables::DIR);
        self.startup
            .run_from(&mut command, self.trees.root(), &worktree.path);
        command
    }

    /// Runs the tests in the new tree, with `files` in the place of `{tests}`.
    pub fn test(&self, files: &[String]) -> Result<(), RunError> {
        let words: Vec<_> = files.iter().map(|file| sh_word(file)).collect();
        let text = self.plan.test.replace("{tests}", &words.join(" "));
        let mut command = self.command(&text, Tree::New);
        shell::run(
            &mut command,
            self.plan.test_timeout,
            &self.trees.output_log(),
        )?;
        Ok(())
    }

    /// Runs the benchmark's `command` as `run`, and returns how many seconds it took.
    fn record(&self, command: &mut Command, run: &Settings) -> Result<f64, RunError> {
        command.envs(run.child_environment());
        let seconds = shell::run(command, self.plan.bench_timeout, &self.trees.output_log())?;
        fold_dead_processes(run);
        Ok(seconds)
    }

    fn metric_file(&self, tree: Tree) -> Option<PathBuf> {
        let file = self
            .trees
            .worktree(tree)
            .move_command(self.plan.metric_file.as_ref()?);
        Some(self.trees.working_directory(tree).join(file))
    }

    /// Runs the benchmark once, with line profiling off.
    pub fn bench(
        &self,
        tree: Tree,
        run: &Settings,
        gpu_trace: Option<&str>,
    ) -> Result<Figures, RunError> {
        let asked = self.plan.metric.as_deref();
        let result_file = self
            .metric_file(tree)
            .map(|path| ResultFile::before_run(path, asked));
        let mut command = self.command(&self.plan.bench, tree);
        if let Some(steps) = gpu_trace {
            command.env(variables::GPU_TRACE, steps);
        }
        self.startup.take_replaced_clock();
        let seconds = self.record(&mut command, run)?;
        let samples = load_run(run)?.map(|profile| samples_to_judge(profile, 0));
        let recorded = samples.map(|samples| RunFigures::new(&samples, &PathFilter::default()));
        let mut figures = recorded.unwrap_or_default();
        figures.set_metric(WALL_TIME, seconds, Better::Lower);
        if let Some(file) = result_file {
            let result = file.read(asked);
            let result = result.map_err(RunError::failed)?;
            figures.add_result(&result.figures, &result.work);
        }
        Ok(Figures {
            run: figures,
            replaced_clock: self.startup.take_replaced_clock(),
        })
    }

    /// Runs the benchmark once, and keeps nothing of the run but its figures.
    fn sample(&self, tree: Tree) -> Result<Figures, RunError> {
        let worktrees = MEASURED_TREES.map(|tree| self.trees.worktree(tree));
        self.trees.origin.separate_written_files(&worktrees)?;
        let scratch = tempfile::tempdir_in(self.trees.folder())?;
        self.bench(tree, &new_run(scratch.path(), ""), None)
    }

    /// The order changes with each pair, so that a steady drift hits both trees alike.
    fn run_pair(&self, earlier_pairs: usize) -> Result<Pair, RunError> {
        if earlier_pairs.is_multiple_of(2) {
            let old = self.sample(Tree::Old)?;
            let new = self.sample(Tree::New)?;
            Ok(Pair { old, new })
        } else {
            let new = self.sample(Tree::New)?;
            let old = self.sample(Tree::Old)?;
            Ok(Pair { old, new })
        }
    }

    /// Returns whether the benchmark has made files besides its result. They may be a build or a cache.
    fn has_made_files(&self) -> Result<bool, Error> {
        for tree in MEASURED_TREES {
            let worktree = self.trees.worktree(tree);
            let metric_file = self.metric_file(tree);
            let made = worktree.made_files()?;
            if made
                .iter()
                .any(|file| Some(worktree.path.join(file)) != metric_file)
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Runs the old tree and the new one in turn, at least the fewest of `runs` each, and until there is a verdict or each
    /// has had the most.
    pub fn alternate(
        &self,
        metric: &Metric,
        runs: RangeInclusive<usize>,
        expects_equal_work: bool,
    ) -> Result<Judged, RunError> {
        let max_runs = *runs.end();
        let min_runs = max_runs.min(*runs.start());
        let mut pair = self.run_pair(0)?;
        // A run that fills a cache is unlike those that follow it.
        if self.has_made_files()? {
            pair = self.run_pair(0)?;
        }
        let mut sides = [Vec::new(), Vec::new()];
        loop {
            sides[0].push(pair.old);
            sides[1].push(pair.new);
            let values = sides
                .each_ref()
                .map(|side| side.iter().map(Figures::values).collect());
            let measurement = Measurement::new(&values, metric).ok_or_else(|| {
                RunError::failed(format!(
                    "a run gave no value above zero for {}",
                    metric.name
                ))
            })?;
            let runs = measurement.runs;
            self.context.note(format!(
                "  after run {runs} of each: {:.2}×",
                measurement.speedup
            ));
            let verdict = measurement
                .verdict(min_runs, max_runs)
                .filter(|_| runs >= min_runs);
            if verdict.is_some() || runs >= max_runs {
                let result = verdict.unwrap_or(RoundResult::NoProvenGain);
                // A slower change does less in a benchmark of a fixed length, and is better called slower.
                let expects_equal_work = expects_equal_work && result == RoundResult::Kept;
                check_work([&sides[0], &sides[1]], expects_equal_work)?;
                return Ok(Judged {
                    measurement,
                    result,
                });
            }
            pair = self.run_pair(runs)?;
        }
    }

    /// Drills down in the new tree, and records into `folder`. `followed` are the functions that an earlier profile reached.
    pub fn profile(
        &self,
        folder: &Path,
        label: &str,
        start: &Start,
        followed: Vec<Followed>,
    ) -> Result<LineReport, RunError> {
        let request = LineRequest {
            targets: self.plan.lines.clone(),
            drill_down: true,
            ..LineRequest::default()
        };
        let mut lines = LineProfiling::new(request, start.clone(), followed);
        loop {
            let run = new_run(folder, label);
            let mut command = self.command(&self.plan.bench, Tree::New);
            lines.apply_to(&mut command);
            self.record(&mut command, &run)?;
            let profile = load_run(&run)?.ok_or_else(|| {
                RunError::failed(
                    "it ran no Python that has inferprof installed and reads PYTHONPATH".into(),
                )
            })?;
            let report = LineReport::new(&profile);
            if !lines.plans_rerun(&report) {
                return Ok(report);
            }
        }
    }
}
