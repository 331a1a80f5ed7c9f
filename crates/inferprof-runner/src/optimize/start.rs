//! Beginning a loop, or taking up the one that is under way.

use std::time::SystemTime;

use inferprof_analysis::optimize::{Journal, Metric};

use super::home::{FOLDER_PREFIX, home, lock};
use super::plan::Plan;
use super::rewrites;
use super::session::Session;
use super::trees::Trees;
use crate::{Context, Error};

impl Session {
    /// Begins a loop in which an agent or the built-in rewrites make the changes, and takes its baseline.
    pub fn start(plan: Plan, context: &Context) -> Result<Self, Error> {
        Self::begin(plan, false, context)
    }

    /// Begins a loop in which a person makes the changes, and takes its baseline.
    pub fn start_by_hand(plan: Plan, context: &Context) -> Result<Self, Error> {
        Self::begin(plan, true, context)
    }

    /// Takes up the loop that is under way, and takes its baseline if it was interrupted before it had one.
    pub fn resume(context: &Context) -> Result<Self, Error> {
        let lock = lock()?;
        let mut session = Self::read()?;
        session._lock = Some(lock);
        if session.is_finished {
            return Err(Error::Usage(
                "the last optimisation is finished; optimize status shows it".into(),
            ));
        }
        session.save()?;
        if !session.has_baseline() {
            session.take_baseline(context)?;
        }
        Ok(session)
    }

    fn has_baseline(&self) -> bool {
        !self.journal.rounds.is_empty()
    }

    fn begin(mut plan: Plan, is_by_hand: bool, context: &Context) -> Result<Self, Error> {
        let lock = lock()?;
        Self::make_way(context)?;
        if !is_by_hand && plan.agent.is_none() {
            rewrites::check_available(context)?;
        }
        plan.trace = plan.trace.map(std::path::absolute).transpose()?;
        plan.max_runs = plan.max_runs.max(plan.min_runs);

        let folder = tempfile::Builder::new()
            .prefix(FOLDER_PREFIX)
            .tempdir_in(home()?)?;
        let trees = Trees::new(folder.path(), &plan.share)?;
        let latest = trees
            .git(&["rev-parse", "--verify", "HEAD"])
            .map_err(|_| Error::Usage("the repository has no commit yet".into()))?;
        let message = "Keep the uncommitted changes that optimisation began from";
        let base = trees.snapshot(trees.root(), &latest, message)?;
        // Up to here, an error has removed the folder.
        let _ = folder.keep();

        let mut session = Self {
            plan,
            trees,
            journal: empty_journal(),
            is_by_hand,
            head: base.clone(),
            base,
            start: Default::default(),
            profile: None,
            tried: Vec::new(),
            is_finished: false,
            started: Some(SystemTime::now()),
            judges: Default::default(),
            _lock: Some(lock),
        };
        session.save()?;
        session.take_baseline(context)?;
        Ok(session)
    }

    /// Ends an earlier loop that never got its baseline. One that did is never ended unasked.
    fn make_way(context: &Context) -> Result<(), Error> {
        if !Self::is_under_way()? {
            return Ok(());
        }
        let mut earlier = Self::read()?;
        if earlier.has_baseline() {
            return Err(Error::Usage(
                "an optimisation is under way here; go on with optimize --resume or optimize try, or end it with \
                 optimize finish"
                    .into(),
            ));
        }
        earlier.abandon(context)
    }
}

fn empty_journal() -> Journal {
    Journal {
        metric: Metric {
            name: String::new(),
            higher_is_better: false,
        },
        baseline: Default::default(),
        gpu_summary: None,
        rounds: Vec::new(),
        hotspots: Vec::new(),
        not_applicable: Vec::new(),
        stop_reason: None,
        cumulative: None,
        branch: None,
        warnings: Vec::new(),
    }
}
