//! Puts what differs in the work tree on trial, then keeps it or rolls it back.

use inferprof_analysis::lines::LineReport;
use inferprof_analysis::optimize::{Attempt, Round, RoundResult, Target};
use inferprof_report::optimize::verdict;

use super::changes::Idea;
use super::guard::Author;
use super::session::Session;
use super::trees::Tree;
use super::trial::{Ending, Trial};
use crate::{Context, Error};

/// What is known of the edits in the work tree.
pub struct Proposal {
    pub author: Author,
    /// A person does not say which hotspot the edits are for.
    pub hotspot: Option<Target>,
    pub idea: Idea,
    /// If the agent failed, this says how, and its edits are rolled back untested.
    pub agent_failure: Option<String>,
}

impl Session {
    pub(super) fn judge(
        &mut self,
        proposal: Proposal,
        context: &Context,
    ) -> Result<RoundResult, Error> {
        let number = self.open_round();
        let label = format!("round{number}_{}", proposal.idea.name);
        let description = proposal.idea.description;
        let place = match &proposal.hotspot {
            Some(hotspot) => format!(" at {}:{}", hotspot.file, hotspot.line),
            None => String::new(),
        };
        context.note(format!("{label}: {description}{place}"));

        let candidate =
            self.trees
                .snapshot(&self.trees.path(Tree::Work), &self.head, &description)?;
        let has_edits = candidate != self.head;
        let mut attempt = Attempt {
            label,
            hotspot: proposal.hotspot,
            option: description,
            outcome: RoundResult::NoChange,
            detail: String::new(),
            diff: self
                .trees
                .git(&["diff-tree", "-p", &self.head, &candidate])?
                + "\n",
            commit: None,
            hotspot_ns: None,
            function_ns: None,
            measurement: None,
        };
        let mut profile = None;
        if let Some(detail) = proposal.agent_failure {
            reject(&mut attempt, RoundResult::AgentFailed, detail);
        } else if has_edits {
            profile = self.examine(&candidate, proposal.author, &mut attempt, context)?;
        }
        let result = attempt.outcome;
        context.note(format!(
            "{}: {}",
            attempt.label,
            verdict(&attempt, &self.journal.metric)
        ));

        if let Some(profile) = &profile {
            self.note_affinity(profile);
        }
        match &profile {
            Some(profile) if result == RoundResult::Kept => self.keep(profile, &attempt),
            _ if has_edits => self.set_aside(&candidate, &attempt, context)?,
            _ => {}
        }
        self.add_to_round(number, attempt);
        self.save()?;
        // A person may have gone on editing while we measured.
        let patch_name = format!("after_attempt{}", self.journal.attempts().count());
        self.reset_work_tree(&candidate, &patch_name, context)?;
        self.save()?;
        Ok(result)
    }

    /// Returns the number of the round that takes the next attempt.
    fn open_round(&mut self) -> usize {
        let rounds = &mut self.journal.rounds;
        if rounds.last().is_none_or(|round| round.is_over) {
            rounds.push(Round::default());
        }
        rounds.len() - 1
    }

    fn add_to_round(&mut self, number: usize, attempt: Attempt) {
        let round = &mut self.journal.rounds[number];
        let is_kept = attempt.outcome == RoundResult::Kept;
        round.label = attempt.label.clone();
        round.attempts.push(attempt);
        round.is_over = is_kept || round.attempts.len() >= usize::from(self.plan.attempts);
    }

    /// Makes the attempt's commit the last kept change.
    fn keep(&mut self, profile: &LineReport, attempt: &Attempt) {
        self.head = attempt.commit.clone().unwrap_or_default();
        self.adopt_profile(profile);
        // The same text may stand on another line, or allow the same rewrite once more.
        self.tried.pop();
    }

    /// Saves the edits of a rejected attempt as a patch, and tells the user where it is.
    fn set_aside(
        &self,
        candidate: &str,
        attempt: &Attempt,
        context: &Context,
    ) -> Result<(), Error> {
        let number = self.journal.attempts().count() + 1;
        let patch = self.save_patch(&format!("attempt{number}"), candidate)?;
        if self.is_by_hand {
            // The verdict has shown the first line already.
            for line in attempt.detail.lines().skip(1) {
                context.note(format!("  {line}"));
            }
        }
        context.note(format!("the edits are saved in {}", patch.display()));
        Ok(())
    }

    /// Fills in the attempt, and returns the candidate's line timings if it got as far as a measurement.
    fn examine(
        &self,
        candidate: &str,
        author: Author,
        attempt: &mut Attempt,
        context: &Context,
    ) -> Result<Option<LineReport>, Error> {
        if let Some(refusal) = self.guard().refusal(&self.head, candidate, author)? {
            let detail = format!("{refusal}; --allow would permit it");
            reject(attempt, RoundResult::Forbidden, detail);
            return Ok(None);
        }
        match Trial::new(self, candidate, author, context)?.run(attempt) {
            Ok(profile) => Ok(Some(profile)),
            Err(Ending::Rejected(result, detail)) => {
                reject(attempt, result, detail);
                Ok(None)
            }
            Err(Ending::Own(error)) => Err(error),
        }
    }
}

fn reject(attempt: &mut Attempt, result: RoundResult, detail: String) {
    attempt.outcome = result;
    attempt.detail = detail;
    attempt.commit = None;
}
