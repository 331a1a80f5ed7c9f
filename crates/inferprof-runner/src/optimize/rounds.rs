//! Choosing what to try next, until there is a reason to stop.

use std::cmp::Reverse;

use inferprof_analysis::optimize::{RoundResult, Stop, Target};
use inferprof_report::shell::shell_word;

use super::agent::Agent;
use super::changes::{ChangeSource, Edit, Idea};
use super::edits::UNTRIED;
use super::guard::Author;
use super::judge::Proposal;
use super::rewrites::Rewrites;
use super::session::Session;
use super::trees::Tree;
use crate::{Context, Error};

/// A hotspot with a smaller share of the time could give no gain that counts.
const LEAST_SHARE: f64 = 0.03;
/// The label of a person's change has this many words of its message.
const WORDS_IN_LABEL: usize = 4;

impl Session {
    /// Tries changes until there is a reason to stop, and then finishes the loop.
    pub fn run_rounds(&mut self, context: &Context) -> Result<(), Error> {
        if self.is_by_hand {
            return Err(Error::Usage(
                "this optimisation is by hand; go on with optimize try or optimize finish".into(),
            ));
        }
        if self.is_finished {
            return Ok(());
        }
        let patch_name = format!("interrupted{}", self.tried.len());
        self.reset_work_tree(&self.head.clone(), &patch_name, context)?;
        let reason = match self.plan.agent.clone() {
            Some(command) => self.try_ideas(&Agent { command }, context)?,
            None => self.try_ideas(&Rewrites, context)?,
        };
        self.finish(reason, context)
    }

    fn try_ideas(&mut self, source: &dyn ChangeSource, context: &Context) -> Result<Stop, Error> {
        let mut last_place = String::new();
        loop {
            let journal = &self.journal;
            if let Some(reason) = journal
                .stop_reason
                .or(journal.stop_after_round(self.plan.rounds))
            {
                return Ok(reason);
            }
            let Some((hotspot, idea)) = self.next_idea(source) else {
                return Ok(journal.stop_for_lack_of_options());
            };
            let place = format!("{}:{}", hotspot.file, hotspot.line);
            if place != last_place {
                context.note(format!("looking for a change at {place}"));
                last_place.clone_from(&place);
            }
            let edit = source.edit(self, &hotspot, &idea, context)?;
            self.tried.push(key(&hotspot, &idea));
            let agent_failure = match edit {
                Edit::Made => None,
                Edit::AgentFailed { detail } => Some(detail),
                Edit::NotApplicable { reason } => {
                    if !reason.is_empty() {
                        self.journal
                            .not_applicable
                            .push(format!("{} at {place}: {reason}", idea.name));
                    }
                    continue;
                }
            };
            let proposal = Proposal {
                author: source.author(),
                hotspot: Some(hotspot),
                idea,
                agent_failure,
            };
            self.judge(proposal, context)?;
        }
    }

    /// Returns the best idea that has not been tried, at the hotspot with the most to gain.
    fn next_idea(&self, source: &dyn ChangeSource) -> Option<(Target, Idea)> {
        let mut hotspots: Vec<_> = self.journal.hotspots.iter().collect();
        hotspots.retain(|hotspot| self.is_worth_changing(hotspot, source.author()));
        hotspots.sort_by_key(|hotspot| Reverse(hotspot.most_to_gain()));
        for hotspot in hotspots {
            for idea in source.ideas(hotspot) {
                if !self.tried.contains(&key(hotspot, &idea)) {
                    return Some((hotspot.clone(), idea));
                }
            }
        }
        None
    }

    fn is_worth_changing(&self, hotspot: &Target, author: Author) -> bool {
        hotspot.share >= LEAST_SHARE
            && hotspot.is_in_repository()
            && !hotspot.waiting
            && self.guard().admits(&hotspot.file, author)
    }

    /// Judges the edits that a person has made in the work tree. They may touch the files in `allow`.
    pub fn try_edits(
        &mut self,
        message: &str,
        allow: &[String],
        context: &Context,
    ) -> Result<RoundResult, Error> {
        let work = self.trees.path(Tree::Work);
        if !work.exists() {
            self.reset_work_tree(&self.head.clone(), UNTRIED, context)?;
        }
        let candidate = self.trees.snapshot(&work, &self.head, message)?;
        if candidate == self.head {
            return Err(Error::Usage(format!(
                "nothing has changed in {}; make your edits there, in files that git does not ignore",
                work.display()
            )));
        }
        self.plan.allow.extend_from_slice(allow);
        let author = Author::AgentOrPerson;
        if let Some(protected) = self.guard().refusal(&self.head, &candidate, author)? {
            return Err(Error::Usage(format!(
                "{protected}, so nothing was tried; undo that edit, or try again with --allow {}",
                shell_word(self.trees.root().join(&protected.file))
            )));
        }
        let proposal = Proposal {
            author,
            hotspot: None,
            idea: idea_of_message(message),
            agent_failure: None,
        };
        self.judge(proposal, context)
    }
}

/// Identifies an idea at a hotspot by the hotspot's text, since a kept change may move its line.
fn key(hotspot: &Target, idea: &Idea) -> String {
    format!(
        "{}\n{}\n{}\n{}",
        hotspot.file, hotspot.function, hotspot.source, idea.description
    )
}

fn idea_of_message(message: &str) -> Idea {
    let words = message
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty());
    let first_words: Vec<_> = words.take(WORDS_IN_LABEL).collect();
    Idea {
        name: first_words.join("_").to_lowercase(),
        description: message.into(),
    }
}
