//! Tests, measures and profiles one change.

use inferprof_analysis::lines::LineReport;
use inferprof_analysis::lines::baseline::{Status, changes};
use inferprof_analysis::optimize::{Attempt, BeforeAfter, RoundResult, Target};
use inferprof_profile::TimedFunction;
use inferprof_report::optimize::verdict;

use super::guard::Author;
use super::harness::Harness;
use super::session::Session;
use super::shell::RunError;
use super::trees::Tree;
use crate::line_profiling::Followed;
use crate::{Context, Error};

/// This says why a trial did not reach its end.
pub enum Ending {
    /// The text says what went wrong.
    Rejected(RoundResult, String),
    Own(Error),
}

impl From<Error> for Ending {
    fn from(error: Error) -> Self {
        Self::Own(error)
    }
}

impl Ending {
    fn of_tests(error: RunError) -> Self {
        match error {
            RunError::Own(error) => Self::Own(error),
            RunError::Failed(failure) if failure.timed_out => {
                Self::Rejected(RoundResult::TestsTimedOut, failure.detail)
            }
            RunError::Failed(failure) => Self::Rejected(RoundResult::TestsFailed, failure.detail),
        }
    }

    fn of_benchmark(error: RunError) -> Self {
        match error {
            RunError::Own(error) => Self::Own(error),
            RunError::Failed(failure) => {
                Self::Rejected(RoundResult::BenchmarkFailed, failure.detail)
            }
        }
    }
}

pub struct Trial<'a> {
    session: &'a Session,
    /// This commit holds the change, on top of the last kept one.
    candidate: &'a str,
    author: Author,
    harness: Harness<'a>,
    /// These are the line timings without the change.
    before: Option<LineReport>,
    context: &'a Context<'a>,
}

impl<'a> Trial<'a> {
    pub fn new(
        session: &'a Session,
        candidate: &'a str,
        author: Author,
        context: &'a Context,
    ) -> Result<Self, Error> {
        Ok(Self {
            session,
            candidate,
            author,
            harness: session.harness(context)?,
            before: session.current_profile()?,
            context,
        })
    }

    /// Fills in the attempt, with its commit if it is to be kept, and returns the line timings of the changed code.
    pub fn run(&self, attempt: &mut Attempt) -> Result<LineReport, Ending> {
        let Session { trees, head, .. } = self.session;
        trees.check_out(Tree::New, self.candidate, self.context)?;
        let files = trees.changed_files(head, self.candidate)?;
        let functions = self.changed_functions(&files);
        if attempt.hotspot.is_none() {
            let is_edited = |hotspot: &&Target| {
                files.contains(&hotspot.file) && functions.contains(&hotspot.function)
            };
            attempt.hotspot = self
                .session
                .journal
                .hotspots
                .iter()
                .find(is_edited)
                .cloned();
        }
        let likely_tests = trees.tests_for(self.candidate, &files, &functions)?;
        self.harness.test(&likely_tests).map_err(Ending::of_tests)?;
        self.measure(attempt)?;

        let mut recordings = trees.rolled_back_recordings();
        if attempt.outcome == RoundResult::Kept {
            self.run_other_tests(&likely_tests)?;
            let commit = self.commit(attempt)?;
            // The recording then names the commit that the branch gets.
            trees.check_out(Tree::New, &commit, self.context)?;
            attempt.commit = Some(commit);
            recordings = trees.recordings();
        }
        let followed = self
            .before
            .as_ref()
            .map(Followed::all_in)
            .unwrap_or_default();
        let start = &self.session.start;
        let after = self
            .harness
            .profile(&recordings, &attempt.label, start, followed);
        let after = after.map_err(Ending::of_benchmark)?;
        if let Some(before) = &self.before {
            compare_lines(before, &after, attempt);
        }
        Ok(after)
    }

    /// Measures the change against the last kept one.
    fn measure(&self, attempt: &mut Attempt) -> Result<(), Ending> {
        let Session {
            trees,
            plan,
            journal,
            head,
            ..
        } = self.session;
        // Both sides start from the same files, without what the tests have left.
        trees.check_out(Tree::Old, head, self.context)?;
        trees.check_out(Tree::New, self.candidate, self.context)?;
        // A built-in rewrite may hoist a call of a section out of its loop, and cannot leave work out.
        let expects_equal_work = !plan.unequal_work && self.author == Author::AgentOrPerson;
        let runs = plan.min_runs.into()..=plan.max_runs.into();
        let judged = self
            .harness
            .alternate(&journal.metric, runs, expects_equal_work);
        let judged = judged.map_err(Ending::of_benchmark)?;
        attempt.measurement = Some(judged.measurement);
        attempt.outcome = judged.result;
        Ok(())
    }

    /// A test may reach the change without mentioning it, so nothing is kept before all of them have passed.
    fn run_other_tests(&self, passed: &[String]) -> Result<(), Ending> {
        let trees = &self.session.trees;
        let all = trees.tests_for(self.candidate, &[], &[])?;
        if all == passed || !self.session.plan.test.contains("{tests}") {
            return Ok(());
        }
        self.context.note("  it is faster; running all the tests");
        trees.check_out(Tree::New, self.candidate, self.context)?;
        self.harness.test(&all).map_err(Ending::of_tests)
    }

    /// Commits the change, with the verdict in its message.
    fn commit(&self, attempt: &Attempt) -> Result<String, Error> {
        let Session {
            trees,
            journal,
            head,
            ..
        } = self.session;
        let place = match &attempt.hotspot {
            Some(hotspot) => format!("In {}. ", hotspot.function),
            None => String::new(),
        };
        let verdict = verdict(attempt, &journal.metric);
        let message = format!("{}\n\n{place}{verdict}", attempt.option);
        trees.commit(&format!("{}^{{tree}}", self.candidate), head, &message)
    }

    /// Returns the names of the timed functions in `files` whose text is no longer in the new tree.
    fn changed_functions(&self, files: &[String]) -> Vec<String> {
        let functions = self.before.iter().flat_map(|before| &before.functions);
        let changed = functions.map(|function| &function.timed).filter(|timed| {
            files.contains(&self.session.relative(&timed.file)) && !is_still_in_file(timed)
        });
        changed.map(|timed| timed.name.clone()).collect()
    }
}

fn is_still_in_file(function: &TimedFunction) -> bool {
    let bytes = std::fs::read(&function.file).unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes).replace("\r\n", "\n");
    text.contains(function.source.as_deref().unwrap_or_default().trim_end())
}

/// Gives the attempt the time of its hotspot and of that hotspot's function, for each call, before and after.
fn compare_lines(before: &LineReport, after: &LineReport, attempt: &mut Attempt) {
    let Some(hotspot) = &attempt.hotspot else {
        return;
    };
    let functions = changes(before, after);
    let Some(function) = functions.iter().find(|function| {
        function.name == hotspot.function && function.file.ends_with(&hotspot.file)
    }) else {
        return;
    };
    let mut hotspot_before = 0;
    let mut hotspot_after = 0;
    for line in &function.lines {
        let is_in_hotspot = line
            .baseline_line
            .is_some_and(|number| (hotspot.line..=hotspot.end_line).contains(&number));
        // What a change added to the function counts towards the hotspot, since work is often only moved.
        if is_in_hotspot || line.status != Status::Same {
            hotspot_before += line.baseline_ns.0;
            hotspot_after += line.ns.0;
        }
    }
    let per_call = |before: i64, after: i64| BeforeAfter {
        before: before as f64 / function.baseline_calls.max(1) as f64,
        after: after as f64 / function.calls.max(1) as f64,
    };
    attempt.hotspot_ns = Some(per_call(hotspot_before, hotspot_after));
    attempt.function_ns = Some(per_call(function.baseline_ns.0, function.ns.0));
}
