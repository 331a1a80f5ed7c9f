//! Ending a loop.

use std::fs;

use inferprof_analysis::optimize::Stop;

use super::home::STATE_FILE;
use super::session::Session;
use super::shell::RunError;
use super::trees::Tree;
use crate::{Context, Error};

impl Session {
    /// Measures the whole gain, removes the worktrees and saves the reports.
    pub fn finish(&mut self, reason: Stop, context: &Context) -> Result<(), Error> {
        self.journal.stop_reason.get_or_insert(reason);
        self.save()?;
        if self.has_kept_changes() {
            self.measure_whole_gain(context)?;
        }
        // This comes last, so that it also takes what was edited during the measurement.
        self.save_untried_edits()?;
        self.is_finished = true;
        self.save()?;
        self.trees.remove();
        fs::copy(self.state_file(), self.trees.folder().join(STATE_FILE))?;
        self.save_reports(self.trees.folder(), context)
    }

    fn measure_whole_gain(&mut self, context: &Context) -> Result<(), Error> {
        context.note("measuring all kept changes against the untouched code");
        self.trees.check_out(Tree::Old, &self.base, context)?;
        self.trees.check_out(Tree::New, &self.head, context)?;
        // Fewer runs than it took to prove a change would leave the sum of them unproven. A number that is fixed
        // beforehand also cannot stop at a lucky moment.
        let proofs = self
            .journal
            .kept()
            .filter_map(|attempt| attempt.measurement.as_ref());
        let runs = proofs.map(|measured| measured.runs).max();
        let runs = runs.unwrap_or(self.plan.min_runs.into());
        let harness = self.harness(context)?;
        let measured = harness.alternate(&self.journal.metric, runs..=runs, false);
        match measured {
            Ok(judged) => self.journal.cumulative = Some(judged.measurement),
            Err(RunError::Failed(failure)) => {
                let warning = format!("the last measurement failed: {}", failure.detail);
                self.journal.warnings.push(warning);
            }
            Err(RunError::Own(error)) => return Err(error),
        }
        Ok(())
    }

    /// Ends a loop that has no baseline. Its folder stays only if it may hold someone's edits.
    pub(super) fn abandon(&mut self, context: &Context) -> Result<(), Error> {
        let had_work_tree = self.trees.path(Tree::Work).exists();
        self.save_untried_edits()?;
        context.warn_all(&self.journal.warnings);
        self.trees.remove();
        if !had_work_tree {
            let _ = fs::remove_dir_all(self.trees.folder());
        }
        Ok(fs::remove_file(self.state_file())?)
    }
}
