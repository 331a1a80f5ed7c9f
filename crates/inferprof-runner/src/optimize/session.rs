//! The state of one loop. It is saved after every step, so the loop can be taken up after a kill.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use inferprof_analysis::optimize::Journal;
use inferprof_query::Selection;
use inferprof_report::optimize::View;
use serde::{Deserialize, Serialize};

use super::guard::{Guard, Judges};
use super::harness::Harness;
use super::home::{STATE_FILE, home};
use super::plan::Plan;
use super::trees::{Tree, Trees};
use crate::line_profiling::Start;
use crate::{Context, Error, files};

#[derive(Serialize, Deserialize)]
pub struct Session {
    pub(super) plan: Plan,
    pub(super) trees: Trees,
    pub(super) journal: Journal,
    pub(super) is_by_hand: bool,
    /// This commit holds the user's code as it was at the start.
    pub(super) base: String,
    /// This commit holds the last kept change, on top of `base`.
    pub(super) head: String,
    #[serde(flatten)]
    pub(super) start: Start,
    /// This run has the line timings of `head`.
    pub(super) profile: Option<String>,
    /// Each of these pairs of a hotspot and an idea has had its chance.
    pub(super) tried: Vec<String>,
    pub(super) is_finished: bool,
    #[serde(default)]
    pub(super) started: Option<SystemTime>,
    #[serde(default)]
    pub(super) judges: Judges,
    /// A session that only reads holds no lock.
    #[serde(skip)]
    pub(super) _lock: Option<File>,
}

impl Session {
    /// Reads the latest loop of the working directory's repository.
    pub fn read() -> Result<Self, Error> {
        let home = home()?;
        let path = home.join(STATE_FILE);
        let text = fs::read_to_string(&path).map_err(|_| {
            Error::Usage("no optimisation has got as far as its baseline in this repository".into())
        })?;
        let session: Self = serde_json::from_str(&text).map_err(|error| {
            Error::Usage(format!(
                "{} is damaged: {error}; delete it to start afresh",
                path.display()
            ))
        })?;
        if !session.is_finished && !session.trees.folder().starts_with(home.canonicalize()?) {
            return Err(Error::Usage(format!(
                "this optimisation was begun in {}; finish it there, or delete {} to start afresh",
                session.trees.root().display(),
                path.display()
            )));
        }
        Ok(session)
    }

    /// Reads the finished loop that has recorded one of the selected folders, if there is one.
    pub fn that_recorded(selection: &Selection) -> Option<Self> {
        selection.paths.iter().find_map(|path| Self::beside(path))
    }

    fn beside(recordings: &Path) -> Option<Self> {
        let path = recordings.canonicalize().ok()?.with_file_name(STATE_FILE);
        serde_json::from_str(&fs::read_to_string(path).ok()?).ok()
    }

    pub fn is_under_way() -> Result<bool, Error> {
        Ok(home()?.join(STATE_FILE).exists() && !Self::read()?.is_finished)
    }

    pub(super) fn state_file(&self) -> PathBuf {
        self.trees.folder().with_file_name(STATE_FILE)
    }

    /// Saves the state, and puts the kept changes on a branch.
    pub(super) fn save(&mut self) -> Result<(), Error> {
        self.trees.pin(&self.base)?;
        self.journal.branch = if self.has_kept_changes() {
            Some(self.trees.publish(&self.head)?)
        } else {
            None
        };
        files::save(&self.state_file(), |out| {
            Ok(serde_json::to_writer_pretty(out, self)?)
        })
    }

    pub(super) fn has_kept_changes(&self) -> bool {
        self.head != self.base
    }

    pub(super) fn harness<'a>(&'a self, context: &'a Context) -> Result<Harness<'a>, Error> {
        Harness::new(&self.plan, &self.trees, context)
    }

    pub(super) fn guard(&self) -> Guard<'_> {
        Guard {
            plan: &self.plan,
            trees: &self.trees,
            judges: &self.judges,
            metric: &self.journal.metric.name,
        }
    }

    /// Returns what a report of the loop shows.
    pub fn view(&self) -> View<'_> {
        let mut view = View {
            journal: &self.journal,
            base: &self.base,
            folder: self.trees.folder(),
            recordings: self.trees.recordings(),
            worktree: None,
            is_by_hand: self.is_by_hand,
            advice: None,
        };
        if !self.is_finished {
            view.worktree = Some(self.trees.working_directory(Tree::Work));
            view.advice = self.journal.stop_after_round(self.plan.rounds);
        }
        view
    }
}
