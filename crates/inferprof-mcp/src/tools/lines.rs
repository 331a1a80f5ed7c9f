use inferprof_query::Unobserved;
use inferprof_query::lines::{self, LinesRequest, LinesResult};
use inferprof_report::lines::{changes_page, page, write_json};

use super::shared;
use super::tool::Tool;
use crate::arguments::Arguments;
use crate::error::Error;
use crate::parameter::{Kind, Parameter};
use crate::reply::Reply;

pub const TOOL: Tool = Tool {
    name: "lines",
    description: "Which lines take the time? Ranks and classifies the hotspots, with options for each. It takes a \
        recording that was made with --lines or --drill-down, or line_profiler's output.",
    groups: &[
        shared::INPUTS,
        &[TOP, ALL, BASELINE],
        shared::BASE_RUNS,
        shared::FOCUS,
        shared::FORM,
    ],
    answer,
};

const HOTSPOTS_SHOWN: usize = 5;

const TOP: Parameter = Parameter::new(
    "top",
    Kind::Count,
    "How many hotspots; by default 5 in the text and all in the JSON",
);
const ALL: Parameter = Parameter::new("all", Kind::Switch, "List every line of every function");
const BASELINE: Parameter = Parameter::new(
    "baseline",
    Kind::Text,
    "The path of earlier line timings, to show what has changed",
);

fn answer(arguments: &Arguments) -> Result<Reply, Error> {
    let request = LinesRequest {
        selection: shared::selection(arguments)?,
        baseline: shared::baseline(arguments, &BASELINE)?,
        focus: shared::focus(arguments),
    };
    let LinesResult { report, changes } = lines::answer(&request, &Unobserved)?;
    let top = arguments.count(&TOP);
    let text = || {
        let top = top.unwrap_or(HOTSPOTS_SHOWN);
        match &changes {
            Some(changes) => changes_page(changes, top).text(),
            None => page(&report, top, arguments.is_on(&ALL)).text(),
        }
    };
    Reply::of_result(arguments, &report.warnings, text, |out| {
        write_json(&report, top.unwrap_or(usize::MAX), changes.as_deref(), out)
    })
}
