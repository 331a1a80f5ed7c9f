//! One loop from its start to its report. It is saved after every step, so it can be taken up after a kill.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use inferprof::format::LOG_EXTENSION;
use inferprof::internal::Settings;
use inferprof_analysis::gpu::{Options, Study, Verdict};
use inferprof_analysis::lines::LineReport;
use inferprof_analysis::optimize::{Journal, Metric, Round, Stop, Target};
use inferprof_profile::read::Catalog;
use inferprof_report::lines::hotspot_json;
use inferprof_report::optimize::{View, page, write_json};
use serde::{Deserialize, Serialize};

use super::changes;
use super::measure::{Ran, Runner};
use super::plan::Plan;
use super::trees::{Tree, Trees};
use crate::inputs::load_latest_for_gpu;
use crate::line_profiling::{blamed, load_run};
use crate::python_startup::Startup;
use crate::worktree::git;
use crate::{Error, output};

pub const BASELINE_LABEL: &str = "round0_baseline";
const STATE_FILE: &str = "optimize.json";

#[derive(Serialize, Deserialize)]
pub struct Session {
    pub(super) plan: Plan,
    pub(super) trees: Trees,
    pub(super) journal: Journal,
    pub(super) is_by_hand: bool,
    /// The user's state, and the last kept change on top of it.
    base: String,
    pub(super) head: String,
    /// The ranges that the GPU waits for.
    pub(super) ranges: Vec<String>,
    /// The run with the line timings of `head`.
    profile: Option<String>,
    /// Each pair of a hotspot and an option that has had its chance.
    pub(super) tried: Vec<String>,
    is_finished: bool,
    #[serde(skip)]
    _lock: Option<File>,
}

/// Also from inside one of the loop's own worktrees.
fn home() -> Result<PathBuf, Error> {
    let found = git(Command::new("git").args(["rev-parse", "--path-format=absolute", "--git-common-dir"]));
    let folder =
        found.map_err(|error| Error::Usage(format!("optimize works in a git repository; {error}")))?;
    Ok(Path::new(&folder).join("inferprof"))
}

fn lock() -> Result<File, Error> {
    fs::create_dir_all(home()?)?;
    let file = File::create(home()?.join("lock"))?;
    file.try_lock()
        .map_err(|_| Error::Usage("another inferprof optimize is running in this repository".into()))?;
    Ok(file)
}

/// For a command that must work on the code as it stands.
fn required<T>(ran: Ran<T>, what: &str) -> Result<T, Error> {
    ran?.map_err(|failure| {
        let (ending, end_of_output) = failure.detail.split_once('\n').unwrap_or((&failure.detail, ""));
        end_of_output.lines().for_each(|line| output::note(&format!("| {line}")));
        Error::Usage(format!("{what}: {ending}"))
    })
}

impl Session {
    pub fn read() -> Result<Self, Error> {
        let path = home()?.join(STATE_FILE);
        let text = fs::read_to_string(&path).map_err(|_| {
            Error::Usage("no optimisation has got as far as its baseline in this repository".into())
        })?;
        let session: Self = serde_json::from_str(&text).map_err(|error| {
            Error::Usage(format!("{} is damaged: {error}; delete it to start afresh", path.display()))
        })?;
        if !session.is_finished && !session.trees.folder.starts_with(home()?.canonicalize()?) {
            return Err(Error::Usage(format!(
                "this optimisation was begun in {}; finish it there, or delete {} to start afresh",
                session.trees.root.display(),
                path.display()
            )));
        }
        Ok(session)
    }

    pub fn is_under_way() -> Result<bool, Error> {
        Ok(home()?.join(STATE_FILE).exists() && !Self::read()?.is_finished)
    }

    pub fn resume() -> Result<Self, Error> {
        let _lock = Some(lock()?);
        let mut session = Self { _lock, ..Self::read()? };
        if session.is_finished {
            return Err(Error::Usage("the last optimisation is finished; optimize status shows it".into()));
        }
        session.save()?;
        if session.journal.rounds.is_empty() {
            session.take_baseline()?;
        }
        Ok(session)
    }

    pub fn start(mut plan: Plan, is_by_hand: bool) -> Result<Self, Error> {
        let _lock = Some(lock()?);
        if Self::is_under_way()? {
            let earlier = Self::read()?;
            if !earlier.journal.rounds.is_empty() {
                return Err(Error::Usage("an optimisation is under way here; go on with optimize --resume or optimize try, or end it with optimize finish".into()));
            }
            earlier.remove_trees();
        }
        if !is_by_hand && plan.agent.is_none() {
            changes::check_rewrites()?;
        }
        (plan.trace, plan.max_runs) =
            (plan.trace.map(std::path::absolute).transpose()?, plan.max_runs.max(plan.min_runs));
        let folder =
            tempfile::Builder::new().prefix("optimize-").tempdir_in(home()?)?.keep().canonicalize()?;
        let trees = Trees::new(folder)?;
        let latest = trees
            .git(&["rev-parse", "--verify", "HEAD"])
            .map_err(|_| Error::Usage("the repository has no commit yet".into()))?;
        let base = trees.snapshot(
            &trees.root,
            &latest,
            "Keep the uncommitted changes that optimisation began from",
        )?;
        let journal = Journal {
            metric: Metric { name: String::new(), higher_is_better: false },
            baseline: Default::default(),
            gpu_summary: None,
            rounds: Vec::new(),
            hotspots: Vec::new(),
            not_applicable: Vec::new(),
            stop_reason: None,
            cumulative: None,
            branch: None,
            warnings: Vec::new(),
        };
        let (head, ranges, tried) = (base.clone(), Vec::new(), Vec::new());
        let mut session = Self {
            plan,
            trees,
            journal,
            is_by_hand,
            base,
            head,
            ranges,
            profile: None,
            tried,
            is_finished: false,
            _lock,
        };
        session.save()?;
        session.take_baseline()?;
        Ok(session)
    }

    fn remove_trees(&self) {
        [Tree::Work, Tree::Old, Tree::New].into_iter().for_each(|tree| self.trees.remove(tree));
    }

    /// If this fails there is nothing to go on from, so nothing is left behind.
    fn take_baseline(&mut self) -> Result<(), Error> {
        self.measure_baseline().inspect_err(|_| {
            self.remove_trees();
            let _ = fs::remove_dir_all(&self.trees.folder);
            let _ = fs::remove_file(self.trees.folder.with_file_name(STATE_FILE));
        })?;
        match self.journal.stop_reason {
            Some(reason) => self.finish(reason),
            None => self.save(),
        }
    }

    fn measure_baseline(&mut self) -> Result<(), Error> {
        self.trees.check_out(Tree::New, &self.base)?;
        let runner = self.runner()?;
        output::note(&format!("{BASELINE_LABEL}: testing, measuring and profiling the code as it is"));
        required(
            runner.test(&self.trees.tests_for(&self.base, &[], &[])?),
            "the tests fail on the untouched code",
        )?;
        let mut warnings = Vec::new();
        if !runner.startup.take_loaded() {
            warnings.push("the tests started no Python that keeps our PYTHONPATH; make sure that they import the code from their working directory, or they will pass whatever is changed".to_owned());
        }
        let (unchanged, recordings) = ("the benchmark fails on the untouched code", runner.recordings());
        let figures = required(
            runner.bench(Tree::New, &recordings, BASELINE_LABEL, self.plan.gpu_trace.as_ref()),
            unchanged,
        )?;
        let metric = figures.deciding_metric(self.plan.metric.as_ref())?;
        let is_redirected = runner.startup.take_loaded();
        warnings.splice(..0, runner.startup.findings()?);
        let traced = self
            .plan
            .trace
            .clone()
            .map_or_else(|| figures.settings.files(LOG_EXTENSION).collect(), |trace| vec![trace]);
        let gpu = ask_gpu(&traced)?;
        let (mut ranges, mut report) =
            (gpu.as_ref().map(|(_, _, ranges)| ranges.clone()).unwrap_or_default(), None);
        if gpu.as_ref().is_none_or(|(verdict, ..)| *verdict != Verdict::GpuBound) {
            report = Some(required(runner.profile(BASELINE_LABEL, &ranges, Vec::new()), unchanged)?);
            if !ranges.is_empty() && report.as_ref().is_some_and(|report| report.hotspots.is_empty()) {
                ranges.clear();
                report = Some(required(runner.profile(BASELINE_LABEL, &ranges, Vec::new()), unchanged)?);
            }
        }
        let files = report.iter().flat_map(|report| &report.functions).map(|function| &function.timed.file);
        if let Some(file) =
            files.filter(|_| !is_redirected).find(|file| self.trees.is_users_own(file, &self.base))
        {
            return Err(Error::Usage(format!(
                "the benchmark runs {file} from your own checkout, where no change can reach it; have it keep PYTHONPATH, and not use python -I or -E"
            )));
        }
        self.trees.check_out(Tree::Work, &self.base)?;
        let journal = &mut self.journal;
        (journal.metric, journal.baseline, journal.warnings, self.ranges) =
            (metric, figures.values, warnings, ranges);
        journal.gpu_summary = gpu.map(|(_, summary, _)| summary);
        journal.rounds.push(Round { label: BASELINE_LABEL.into(), is_over: true, ..Round::default() });
        match &report {
            Some(report) => {
                journal.warnings.extend(
                    report.warnings.iter().filter(|warning| !warning.contains("already running")).cloned(),
                );
                self.note_affinity(report);
                self.adopt_profile(report);
            }
            None => journal.stop_reason = Some(Stop::GpuBound),
        }
        Ok(())
    }

    pub(super) fn runner(&self) -> Result<Runner<'_>, Error> {
        Ok(Runner { plan: &self.plan, trees: &self.trees, startup: Startup::new_in(&self.trees.folder)? })
    }

    pub(super) fn save(&mut self) -> Result<(), Error> {
        self.journal.branch = (self.head != self.base).then(|| self.trees.publish(&self.head)).transpose()?;
        output::save_quietly(&self.trees.folder.with_file_name(STATE_FILE), |out| {
            Ok(serde_json::to_writer_pretty(out, self)?)
        })
    }

    pub(super) fn current_profile(&self) -> Result<Option<LineReport>, Error> {
        let stored = self.profile.clone().map(|run| Settings {
            folder: self.trees.folder.join("profiling"),
            run,
            label: None,
        });
        Ok(stored.as_ref().map(load_run).transpose()?.flatten().as_ref().map(LineReport::new))
    }

    /// From the repository's root, unless git does not know the file.
    pub(super) fn relative(&self, file: &str) -> String {
        let inside = Path::new(file).strip_prefix(self.trees.path(Tree::New)).ok().and_then(Path::to_str);
        inside
            .filter(|inside| self.trees.git(&["cat-file", "-e", &format!("{}:{inside}", self.head)]).is_ok())
            .unwrap_or(file)
            .to_owned()
    }

    pub(super) fn adopt_profile(&mut self, report: &LineReport) {
        let targets = report
            .hotspots
            .iter()
            .filter_map(|hotspot| serde_json::from_value::<Target>(hotspot_json(hotspot)).ok());
        self.journal.hotspots =
            targets.map(|target| Target { file: self.relative(&target.file), ..target }).collect();
        self.profile = Some(report.run.id.clone());
    }

    pub(super) fn note_affinity(&mut self, report: &LineReport) {
        let (now, Journal { rounds, warnings, .. }) =
            (report.run.metadata.get("cpu_affinity").cloned(), &mut self.journal);
        let before = rounds.iter().rev().find_map(|round| round.cpu_affinity.clone());
        if let Some((before, now)) = before.zip(now.as_ref()).filter(|(before, now)| before != *now) {
            let round = rounds.len() - 1;
            warnings.push(format!("the CPU affinity changed from {before} to {now} in round {round}, which alone can halve or double host time"));
        }
        rounds.last_mut().into_iter().for_each(|round| round.cpu_affinity = now.clone());
    }

    pub fn finish(&mut self, reason: Stop) -> Result<(), Error> {
        self.journal.stop_reason.get_or_insert(reason);
        self.save()?;
        self.save_untried_edits("untried")?;
        if self.head != self.base {
            output::note("measuring all kept changes against the untouched code");
            self.trees.check_out(Tree::Old, &self.base)?;
            self.trees.check_out(Tree::New, &self.head)?;
            let measured = self.runner()?.alternate(&self.journal.metric, self.plan.min_runs)?;
            match measured {
                Ok((measurement, _)) => self.journal.cumulative = Some(measurement),
                Err(failure) => {
                    self.journal.warnings.push(format!("the last measurement failed: {}", failure.detail))
                }
            }
        }
        self.is_finished = true;
        self.save()?;
        self.remove_trees();
        self.save_reports(&self.trees.folder)
    }

    pub(super) fn save_untried_edits(&mut self, name: &str) -> Result<(), Error> {
        let work = self.trees.path(Tree::Work);
        let edits =
            work.exists().then(|| self.trees.snapshot(&work, &self.head, "Untried edits")).transpose()?;
        if let Some(untried) = edits.filter(|commit| *commit != self.head) {
            let patch = self.save_patch(name, &untried)?;
            self.journal.warnings.push(format!("edits that were never tried are in {}", patch.display()));
        }
        self.set_ignored_edits_aside()
    }

    pub(super) fn set_ignored_edits_aside(&mut self) -> Result<(), Error> {
        let moved = self.trees.set_ignored_edits_aside()?;
        self.journal.warnings.extend(moved.iter().map(|path| {
            format!(
                "git does not track this file here, so its edit cannot be tried; it is saved as {}",
                path.display()
            )
        }));
        Ok(())
    }

    pub(super) fn save_patch(&self, name: &str, commit: &str) -> Result<PathBuf, Error> {
        let path = self.trees.folder.join(format!("{name}.patch"));
        self.trees.git(&[
            "diff-tree",
            "-p",
            "--binary",
            &format!("--output={}", path.display()),
            &self.head,
            commit,
        ])?;
        Ok(path)
    }

    pub fn view(&self) -> View<'_> {
        let advice = (!self.is_finished).then(|| self.journal.stop_after_round(self.plan.rounds)).flatten();
        let worktree = (!self.is_finished).then(|| self.trees.working_directory(Tree::Work));
        View {
            journal: &self.journal,
            base: &self.base,
            folder: &self.trees.folder,
            worktree,
            is_by_hand: self.is_by_hand,
            advice,
        }
    }

    pub fn save_reports(&self, folder: &Path) -> Result<(), Error> {
        let view = self.view();
        output::save(&folder.join("optimization_report.md"), |out| {
            out.write_all(page(&view, true).markdown().as_bytes())
        })?;
        output::save_quietly(&folder.join("optimization_report.json"), |out| write_json(&view, out))
    }
}

/// The verdict, the answer in words and the blamed ranges; None without GPU data.
fn ask_gpu(paths: &[PathBuf]) -> Result<Option<(Verdict, String, Vec<String>)>, Error> {
    if paths.is_empty() {
        return Ok(None);
    }
    let profile = load_latest_for_gpu(&Catalog::discover(paths)?)?;
    let analysis = Study::new(&profile, &Options::default()).analyse();
    let verdict = analysis.verdict();
    let result = inferprof_report::gpu::to_json(&inferprof_report::gpu::Outcome {
        analysis,
        baseline: None,
        lanes: None,
        workflow: None,
        inputs: String::new(),
    });
    let summary = result["summary"].as_str().unwrap_or_default().to_owned();
    Ok((verdict != Verdict::NoGpuData).then(|| (verdict, summary, blamed::ranges(&result))))
}
