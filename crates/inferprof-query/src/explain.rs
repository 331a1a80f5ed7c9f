//! Why was this step, or this request, slow?

use std::collections::BTreeSet;

use inferprof_analysis::serving::{Focus, NoMatch};
use inferprof_analysis::slow_steps::{Explanation, FEWEST_WITH_HINDSIGHT, Question};
use inferprof_profile::{Profile, Request};

use crate::load::{self, Part};
use crate::{Error, Observer, Selection, Window};

#[derive(Clone, Debug, Default)]
pub struct ExplainRequest {
    pub selection: Selection,
    pub focus: Focus,
    pub window: Window,
    pub step: Option<usize>,
    pub request: Option<String>,
}

pub fn answer(request: &ExplainRequest, observer: &dyn Observer) -> Result<Explanation, Error> {
    if request.step.is_some() && request.request.is_some() {
        return Err(Error::StepAndRequest);
    }
    // The step or the request that is asked about may lie anywhere.
    let part = if request.step.is_some() || request.request.is_some() {
        Part::exactly(request.window)
    } else {
        Part::usual(request.window)
    };
    let profile = load::latest(&request.selection.select(observer)?, part, observer)?;
    if profile.step_ends.is_empty() {
        return Err(Error::NoSteps);
    }
    let focus = &request.focus;
    focus.check_phase(&profile).map_err(Error::NotInRun)?;
    let processes = focus.chosen_processes(&profile).map_err(Error::NotInRun)?;
    let question = Question {
        processes: processes.as_deref(),
        phase: focus.phase.as_deref(),
        step: request.step,
        request: request
            .request
            .as_deref()
            .map(|id| find_request(&profile, id))
            .transpose()?,
    };
    let explanation = Explanation::new(&profile, question);
    match (request.step, &explanation.asked_steps) {
        (Some(step), Some(found)) if found.is_empty() => Err(Error::StepNotJudged {
            step,
            most: explanation.most_steps,
            fewest: FEWEST_WITH_HINDSIGHT,
        }),
        _ => Ok(explanation),
    }
}

/// An engine adds to the id that a client sees, so a part of an id will do. Of requests with one id, the last counts.
fn find_request<'a>(profile: &'a Profile, id: &str) -> Result<&'a Request, Error> {
    let latest_first = || profile.requests.iter().rev();
    if let Some(request) = latest_first().find(|request| request.id == id) {
        return Ok(request);
    }
    let matching: Vec<_> = latest_first()
        .filter(|request| request.id.contains(id))
        .collect();
    let ids: BTreeSet<_> = matching.iter().map(|request| request.id.clone()).collect();
    match ids.len() {
        1 => Ok(matching[0]),
        0 => Err(Error::NotInRun(NoMatch::new(
            "request",
            id,
            latest_first().map(|request| request.id.clone()),
        ))),
        matches => Err(Error::RequestNotUnique {
            id: id.to_owned(),
            matches,
        }),
    }
}
