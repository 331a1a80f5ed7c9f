//! A run's steps and requests one by one, for the page's charts.

use inferprof_profile::{Interval, Profile};

use crate::serving::{TimedRequest, slowest_requests};
use crate::slow_steps::{Explanation, Question, StepChart};

/// A longer waterfall would make the page slow to open.
const MOST_REQUESTS: usize = 500;

pub struct Served {
    /// All of this is about this part of the run with this id.
    pub run: String,
    pub extent: Interval,
    /// There is none without calls of `step()`.
    pub explanation: Option<Explanation>,
    pub charts: Vec<StepChart>,
    /// These are the slowest of the `finished` requests, in the order of their arrival.
    pub requests: Vec<TimedRequest>,
    pub finished: usize,
}

impl Served {
    pub fn new(profile: &Profile, question: Question) -> Self {
        let has_steps = !profile.step_ends.is_empty();
        let explanation = has_steps.then(|| Explanation::new(profile, question));
        let charts = explanation
            .as_ref()
            .map(|found| StepChart::all(profile, question, found));
        let (requests, finished) = slowest_requests(profile, MOST_REQUESTS);
        Self {
            run: profile.run.id.clone(),
            extent: profile.extent(),
            explanation,
            charts: charts.unwrap_or_default(),
            requests,
            finished,
        }
    }
}
