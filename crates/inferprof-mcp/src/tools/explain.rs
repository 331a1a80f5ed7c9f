use inferprof_query::Unobserved;
use inferprof_query::explain::{self, ExplainRequest};
use inferprof_report::explain::{page, write_json};

use super::shared;
use super::tool::Tool;
use crate::arguments::Arguments;
use crate::error::Error;
use crate::parameter::{Kind, Parameter};
use crate::reply::Reply;

pub const TOOL: Tool = Tool {
    name: "explain",
    description: "Why was this step or request slow? Finds the steps of a recording that were slow for their load, and \
        gives their causes, such as garbage collection, compilation or a wait. It can also explain one step or request.",
    groups: &[
        shared::INPUTS,
        &[STEP, REQUEST, TOP],
        shared::FOCUS,
        shared::WINDOW,
        shared::FORM,
    ],
    answer,
};

const STEPS_SHOWN: usize = 10;

const STEP: Parameter = Parameter::new(
    "step",
    Kind::Count,
    "Only this step, counted from 0 on each thread",
);
const REQUEST: Parameter = Parameter::new(
    "request",
    Kind::Text,
    "Only the request whose id contains this",
);
const TOP: Parameter = Parameter::new(
    "top",
    Kind::Count,
    "How many of the slowest steps the text lists; 10 by default",
);

fn answer(arguments: &Arguments) -> Result<Reply, Error> {
    let request = ExplainRequest {
        selection: shared::selection(arguments)?,
        focus: shared::focus(arguments),
        window: shared::window(arguments)?,
        step: arguments.count(&STEP),
        request: arguments.text(&REQUEST),
    };
    let explanation = explain::answer(&request, &Unobserved)?;
    let top = arguments.count(&TOP).unwrap_or(STEPS_SHOWN);
    Reply::of_result(
        arguments,
        &explanation.warnings,
        || page(&explanation, top).text(),
        |out| write_json(&explanation, out),
    )
}
