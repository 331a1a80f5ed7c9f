use inferprof_analysis::gpu::{Level, Options};
use inferprof_query::Unobserved;
use inferprof_query::analyze::{self, AnalyzeRequest};
use inferprof_report::gpu::write_json;
use inferprof_runner::shell_arguments;
use regex::Regex;

use super::shared;
use super::tool::Tool;
use crate::arguments::Arguments;
use crate::error::Error;
use crate::parameter::{Kind, Parameter};
use crate::reply::Reply;

pub const TOOL: Tool = Tool {
    name: "analyze",
    description: "Is the GPU waiting for the host, and on what? Gives a verdict, the idle time by cause, and findings \
        with their remedies and predicted gains. It takes a GPU trace, a folder with a trace for each rank, or a \
        recording. For a workflow's trace it gives the critical path.",
    groups: &[
        shared::INPUTS,
        &[BY, shared::STEP_RANGES, MODEL_STEPS, BASELINE],
        shared::WINDOW,
        shared::FORM,
    ],
    answer,
};

const BY: Parameter = Parameter::new(
    "by",
    Kind::Choice(&["section", "module", "operator", "frame"]),
    "Blame only ranges of this kind",
);
const MODEL_STEPS: Parameter = Parameter::new(
    "model_steps",
    Kind::Text,
    "A regular expression for the steps of a workflow that run a model",
);
const BASELINE: Parameter = Parameter::new(
    "baseline",
    Kind::Text,
    "The path of an earlier trace, to compare each step's costs with",
);

fn answer(arguments: &Arguments) -> Result<Reply, Error> {
    let selection = shared::selection(arguments)?;
    let request = AnalyzeRequest {
        shell_arguments: shell_arguments(&selection),
        selection,
        options: Options {
            by: arguments.text(&BY).as_deref().and_then(level),
            step: arguments.parsed(&shared::STEP_RANGES, Regex::new)?,
            ..Options::default()
        },
        window: shared::window(arguments)?,
        baseline: shared::baseline(arguments, &BASELINE)?,
        model_steps: arguments.parsed(&MODEL_STEPS, Regex::new)?,
        ..AnalyzeRequest::default()
    };
    let result = analyze::answer(&request, &Unobserved)?;
    Reply::of_result(
        arguments,
        &result.analysis.warnings,
        || inferprof_report::analyze::text(&result),
        |out| write_json(&result, out),
    )
}

fn level(name: &str) -> Option<Level> {
    match name {
        "section" => Some(Level::Section),
        "module" => Some(Level::Module),
        "operator" => Some(Level::Operator),
        "frame" => Some(Level::Frame),
        _ => None,
    }
}
