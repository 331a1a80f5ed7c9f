use inferprof_query::Unobserved;
use inferprof_query::compare::{self, CompareRequest};
use inferprof_report::compare::{page, write_json};

use super::shared;
use super::tool::Tool;
use crate::arguments::Arguments;
use crate::error::Error;
use crate::parameter::{Kind, Parameter};
use crate::reply::Reply;

pub const TOOL: Tool = Tool {
    name: "compare",
    description: "Are the new runs slower than the baseline? Judges each section against the noise between runs, and \
        says pass, regression or inconclusive. It needs several runs on each side. The arguments run and label choose \
        among the new runs.",
    groups: &[
        &[BASE, NEW, shared::RUN, shared::LABEL],
        shared::BASE_RUNS,
        &[THRESHOLD, TOP_REGRESSIONS],
        shared::SAMPLING,
        shared::WINDOW,
        shared::FORM,
    ],
    answer,
};

const BASE: Parameter = Parameter::new(
    "base",
    Kind::Text,
    "The path of the runs to compare against, or of a saved baseline",
)
.required();
const NEW: Parameter =
    Parameter::new("new", Kind::Text, "The path of the runs to judge").required();
const THRESHOLD: Parameter = Parameter::new(
    "regression_threshold",
    Kind::Number,
    "By how many percent a figure may get worse; 10 by default",
);
const TOP_REGRESSIONS: Parameter = Parameter::new(
    "top_regressions",
    Kind::Count,
    "List only this many of the worst regressions",
);

fn answer(arguments: &Arguments) -> Result<Reply, Error> {
    let mut request = CompareRequest {
        baseline: shared::baseline(arguments, &BASE)?.unwrap_or_default(),
        new: shared::selection_of(arguments, &NEW)?,
        sampling: shared::sampling(arguments)?,
        ..CompareRequest::default()
    };
    if let Some(percent) = arguments.number(&THRESHOLD) {
        request.gate.threshold = percent / 100.0;
    }
    let comparison = compare::answer(&request, &Unobserved)?.comparison;
    let top = arguments.count(&TOP_REGRESSIONS);
    Reply::of_result(
        arguments,
        &comparison.warnings,
        || page(&comparison, top, false).text(),
        |out| write_json(&comparison, top, out),
    )
}
