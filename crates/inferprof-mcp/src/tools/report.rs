use inferprof_query::Unobserved;
use inferprof_query::sections::{self, SectionsRequest};
use inferprof_report::sections::{Layout, page, write_json};

use super::shared;
use super::tool::Tool;
use crate::arguments::Arguments;
use crate::error::Error;
use crate::parameter::{Kind, Parameter};
use crate::reply::Reply;

pub const TOOL: Tool = Tool {
    name: "report",
    description: "Where does the time go? Gives the tree of sections of the latest run, with counts, self times and \
        percentiles, and its steps, requests and metrics.",
    groups: &[
        shared::INPUTS,
        &[AGGREGATE],
        shared::SAMPLING,
        shared::FOCUS,
        shared::WINDOW,
        shared::FORM,
    ],
    answer,
};

const AGGREGATE: Parameter = Parameter::new(
    "aggregate",
    Kind::Switch,
    "Pool the samples of all selected runs",
);

fn answer(arguments: &Arguments) -> Result<Reply, Error> {
    let request = SectionsRequest {
        selection: shared::selection(arguments)?,
        sampling: shared::sampling(arguments)?,
        is_pooled: arguments.is_on(&AGGREGATE),
    };
    let report = sections::answer(&request, &Unobserved)?.report;
    Reply::of_result(
        arguments,
        &report.warnings,
        || page(&report, Layout::Tree).text(),
        |out| write_json(&report, None, out),
    )
}
