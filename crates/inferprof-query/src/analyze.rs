//! Is the GPU waiting for the host, and on what?

use inferprof_analysis::AnalyzeResult;
use inferprof_analysis::gpu::baseline::{BaselineComparison, Handoff, Pair, TraceCosts};
use inferprof_analysis::gpu::{Analysis, Options};
use inferprof_profile::{Evidence, Profile, Warning};
use regex::Regex;

use crate::gpu_run::{GpuRequest, Ranks};
use crate::load::Part;
use crate::{Error, Observer, Selection, Window, workflow};

#[derive(Clone, Debug, Default)]
pub struct AnalyzeRequest {
    pub selection: Selection,
    /// This is the selection as a shell would take it, for the command that the result suggests.
    pub shell_arguments: String,
    pub options: Options,
    pub window: Window,
    /// Each step's costs are compared with those of this earlier trace.
    pub baseline: Option<Selection>,
    /// The steps of a workflow that have such a name run a model.
    pub model_steps: Option<Regex>,
    /// If this is set, the result has the lanes that a timeline shows, or else there is an error.
    pub needs_timeline: bool,
}

pub fn answer(request: &AnalyzeRequest, observer: &dyn Observer) -> Result<AnalyzeResult, Error> {
    let catalog = request.selection.select(observer)?;
    // The baseline is reduced to its costs first, so that only one trace is in memory at a time.
    let baseline = match &request.baseline {
        Some(selection) => Some(Baseline::load(selection, &request.options, observer)?),
        None => None,
    };
    let wanted = GpuRequest {
        part: Part::usual(request.window),
        ranks: Ranks::Telling,
        options: request.options.clone(),
    };
    let run = wanted.latest(&catalog, observer)?;
    let profile = &run.profile;
    let study = run.study();
    let mut analysis = study.analyse();
    let baseline = baseline.map(|baseline| baseline.compare(&study.trace_costs(), &mut analysis));

    let lanes = if request.needs_timeline {
        let needed_for = "a timeline";
        Some(study.lanes().ok_or(Error::NoGpuActivities { needed_for })?)
    } else if consists_of_lanes(profile) {
        study.lanes()
    } else {
        None
    };
    let model_steps = request.model_steps.clone();
    let workflow = workflow::summarise(
        profile,
        &catalog,
        model_steps,
        &mut analysis.warnings,
        observer,
    )?;
    Ok(AnalyzeResult {
        analysis,
        baseline,
        lanes,
        workflow,
        inputs: request.shell_arguments.clone(),
    })
}

/// Returns whether the input knows only when the CPU and the GPU were busy. The lanes are then part of the answer.
fn consists_of_lanes(profile: &Profile) -> bool {
    profile
        .devices
        .iter()
        .any(|device| device.evidence == Evidence::Spans)
}

/// What is kept of the earlier trace.
struct Baseline {
    costs: TraceCosts,
    warnings: Vec<Warning>,
}

impl Baseline {
    fn load(
        selection: &Selection,
        options: &Options,
        observer: &dyn Observer,
    ) -> Result<Self, Error> {
        let run = GpuRequest::usual(options).latest(&selection.select(observer)?, observer)?;
        Ok(Self {
            costs: run.study().trace_costs(),
            warnings: run.profile.warnings,
        })
    }

    /// Compares the new trace's costs with these, and adds the doubts about that to the warnings of `analysis`.
    fn compare(self, new: &TraceCosts, analysis: &mut Analysis) -> (BaselineComparison, Handoff) {
        for warning in self.warnings {
            analysis
                .warnings
                .push(Warning::OfBaseline(Box::new(warning)));
        }
        let pair = Pair::of(&self.costs, new);
        analysis.warnings.extend(pair.doubt);
        let comparison = BaselineComparison::new(pair.baseline, pair.new);
        let handoff = Handoff::new(analysis, pair.new, &comparison);
        (comparison, handoff)
    }
}
