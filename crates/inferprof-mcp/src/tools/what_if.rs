use inferprof_analysis::gpu::replay::Change;
use inferprof_query::Unobserved;
use inferprof_query::what_if::{self, WhatIfRequest, parse_faster};
use inferprof_report::what_if::{page, write_json};
use regex::Regex;

use super::shared;
use super::tool::Tool;
use crate::arguments::Arguments;
use crate::error::Error;
use crate::parameter::{Kind, Parameter};
use crate::reply::Reply;

pub const TOOL: Tool = Tool {
    name: "whatif",
    description: "What would a fix gain? Replays a GPU trace with the changes that are given, all together. With no \
        change, it ranks the fixes that apply.",
    groups: &[
        shared::INPUTS,
        &[
            GRAPH,
            GRAPH_PIECES,
            NO_SYNC,
            PINNED,
            OVERLAP,
            FASTER,
            NO_PROFILER,
            shared::STEP_RANGES,
        ],
        shared::WINDOW,
        shared::FORM,
    ],
    answer,
};

const GRAPH: Parameter = Parameter::new(
    "graph",
    Kind::TextsOrAll,
    "Capture these ranges as CUDA graphs, or with true the whole step",
);
const GRAPH_PIECES: Parameter = Parameter::new(
    "graph_pieces",
    Kind::Switch,
    "Capture each stretch of a step between two syncs as a graph",
);
const NO_SYNC: Parameter = Parameter::new(
    "no_sync",
    Kind::TextsOrAll,
    "Remove the syncs with these names or in these ranges, or with true all",
);
const PINNED: Parameter = Parameter::new(
    "pinned",
    Kind::Switch,
    "Make the copies of pageable memory pinned and non-blocking",
);
const OVERLAP: Parameter = Parameter::new(
    "overlap",
    Kind::Texts,
    "Run these ranges during the previous step's GPU work",
);
const FASTER: Parameter = Parameter::new(
    "faster",
    Kind::Texts,
    "Each is NAME=FACTOR, and divides the time of the section, operator or kernel with exactly that name",
);
const NO_PROFILER: Parameter = Parameter::new(
    "no_profiler",
    Kind::Switch,
    "Take out the profiler's own cost",
);

fn answer(arguments: &Arguments) -> Result<Reply, Error> {
    let request = WhatIfRequest {
        selection: shared::selection(arguments)?,
        window: shared::window(arguments)?,
        step: arguments.parsed(&shared::STEP_RANGES, Regex::new)?,
        changes: changes(arguments)?,
        ..WhatIfRequest::default()
    };
    let what_if = what_if::answer(&request, &Unobserved)?.what_if;
    Reply::of_result(
        arguments,
        &what_if.warnings,
        || page(&what_if).text(),
        |out| write_json(&what_if, out),
    )
}

fn changes(arguments: &Arguments) -> Result<Vec<Change>, Error> {
    let names = |parameter| arguments.texts(parameter).into_iter();
    let unless_empty = |name: String| (!name.is_empty()).then_some(name);
    let mut changes: Vec<_> = names(&GRAPH).map(unless_empty).map(Change::Graph).collect();
    changes.extend(
        arguments
            .is_on(&GRAPH_PIECES)
            .then_some(Change::GraphPieces),
    );
    changes.extend(names(&NO_SYNC).map(unless_empty).map(Change::NoSync));
    changes.extend(arguments.is_on(&PINNED).then_some(Change::Pinned));
    changes.extend(names(&OVERLAP).map(Change::Overlap));
    changes.extend(arguments.all_parsed(&FASTER, parse_faster)?);
    changes.extend(arguments.is_on(&NO_PROFILER).then_some(Change::NoProfiler));
    Ok(changes)
}
