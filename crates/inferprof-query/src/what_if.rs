//! What would a fix gain?

use inferprof_analysis::gpu::Options;
use inferprof_analysis::gpu::replay::{Change, Refusal, Replayer, WhatIf};
use inferprof_formats::LoadOptions;
use inferprof_profile::Profile;
use regex::Regex;

use crate::gpu_run::{GpuRequest, Ranks};
use crate::load::Part;
use crate::{Error, Observer, Selection, Window};

/// A larger slowdown is a slip of the finger, and the times that it gives could overflow.
const MOST_SLOWDOWN: f64 = 1000.0;

#[derive(Clone, Debug, Default)]
pub struct WhatIfRequest {
    pub selection: Selection,
    pub window: Window,
    /// The ranges whose names match this are the steps.
    pub step: Option<Regex>,
    /// Without any, the fixes that apply are ranked.
    pub changes: Vec<Change>,
    pub needs_timeline: bool,
}

pub struct WhatIfResult {
    pub what_if: WhatIf,
    /// This is the predicted trace, if it was asked for and there is a prediction.
    pub timeline: Option<Profile>,
}

pub fn answer(request: &WhatIfRequest, observer: &dyn Observer) -> Result<WhatIfResult, Error> {
    let mut catalog = request.selection.select(observer)?;
    let sequence_numbers = request
        .changes
        .iter()
        .any(|change| matches!(change, Change::Graph(Some(_))));
    for run in &mut catalog.runs {
        run.set_options(LoadOptions {
            sequence_numbers,
            ..LoadOptions::default()
        });
    }
    let wanted = GpuRequest {
        part: Part {
            subject: Some("the replay has"),
            ..Part::usual(request.window)
        },
        ranks: Ranks::Several,
        options: Options {
            step: request.step.clone(),
            ..Options::default()
        },
    };
    let run = wanted.latest(&catalog, observer)?;
    let study = run.study();
    let replayer = Replayer::new(&study).ok_or(Error::NoGpuActivities {
        needed_for: "a replay",
    })?;
    let what_if = WhatIf::new(&replayer, study.analyse_without_replay(), &request.changes);
    let timeline = match &what_if.prediction {
        Err(Refusal::UnknownName { name, similar }) => {
            return Err(Error::UnknownName {
                name: name.clone(),
                similar: similar.clone(),
            });
        }
        Ok(prediction) if request.needs_timeline => replayer.timeline(&prediction.changes).ok(),
        _ => None,
    };
    Ok(WhatIfResult { what_if, timeline })
}

/// Parses `NAME=FACTOR`. The name may have equals signs of its own.
pub fn parse_faster(text: &str) -> Result<Change, &'static str> {
    const EXPECTED: &str = "expected a name and a factor of at least 0.001, such as schedule=2; inf takes all its time away";

    let (name, factor) = text.rsplit_once('=').ok_or(EXPECTED)?;
    match factor.trim().parse::<f64>() {
        Ok(factor) if factor >= 1.0 / MOST_SLOWDOWN && !name.is_empty() => {
            Ok(Change::Faster(name.to_owned(), factor))
        }
        _ => Err(EXPECTED),
    }
}
