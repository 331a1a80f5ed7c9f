//! The groups of parameters that several tools have, and what each group stands for in a request.

use inferprof_analysis::sections::PathFilter;
use inferprof_analysis::serving::Focus;
use inferprof_query::{Sampling, Selection, Window, parse_time};

use crate::arguments::Arguments;
use crate::error::Error;
use crate::parameter::{Kind, Parameter};
use crate::reply::{JSON, PAGE, POINTER};

pub const FORM: &[Parameter] = &[JSON, POINTER, PAGE];

pub const INPUTS: &[Parameter] = &[PATHS, RUN, LABEL];
const PATHS: Parameter =
    Parameter::new("paths", Kind::Texts, "Files or folders, as list gives them").required();
pub const RUN: Parameter =
    Parameter::new("run", Kind::Text, "Only the run whose id starts with this");
pub const LABEL: Parameter = Parameter::new("label", Kind::Text, "Only the runs with this label");

pub fn selection(arguments: &Arguments) -> Result<Selection, Error> {
    selection_of(arguments, &PATHS)
}

/// Selects, by `run` and `label`, among the runs in the paths that `parameter` names.
pub fn selection_of(arguments: &Arguments, parameter: &Parameter) -> Result<Selection, Error> {
    Ok(Selection {
        paths: arguments.paths(parameter)?,
        run: arguments.text(&RUN),
        label: arguments.text(&LABEL),
    })
}

pub const BASE_RUNS: &[Parameter] = &[BASE_RUN, BASE_LABEL];
const BASE_RUN: Parameter =
    Parameter::new("base_run", Kind::Text, "The same as run, for the baseline");
const BASE_LABEL: Parameter = Parameter::new(
    "base_label",
    Kind::Text,
    "The same as label, for the baseline",
);

/// Selects the runs of the baseline that `parameter` names. It must be there if the runs are narrowed.
pub fn baseline(arguments: &Arguments, parameter: &Parameter) -> Result<Option<Selection>, Error> {
    let selection = Selection {
        paths: arguments.paths(parameter)?,
        run: arguments.text(&BASE_RUN),
        label: arguments.text(&BASE_LABEL),
    };
    if !selection.paths.is_empty() {
        return Ok(Some(selection));
    }
    if selection.run.is_some() || selection.label.is_some() {
        return Err(Error::MissingArgument(parameter.name));
    }
    Ok(None)
}

pub const WINDOW: &[Parameter] = &[START, END, LAST];
const START: Parameter = Parameter::new(
    "start",
    Kind::Text,
    "Leave out what comes before this time from the run's start, such as 250ms",
);
const END: Parameter = Parameter::new("end", Kind::Text, "Leave out what comes after this time");
const LAST: Parameter = Parameter::new(
    "last",
    Kind::Text,
    "Only this much of the run's end, such as 5m",
);

pub fn window(arguments: &Arguments) -> Result<Window, Error> {
    Ok(Window {
        start: arguments.parsed(&START, parse_time)?,
        end: arguments.parsed(&END, parse_time)?,
        last: arguments.parsed(&LAST, parse_time)?,
    })
}

pub const FOCUS: &[Parameter] = &[PHASE, PROCESS];
const PHASE: Parameter = Parameter::new(
    "phase",
    Kind::Text,
    "Only the steps of this phase, such as decode",
);
const PROCESS: Parameter = Parameter::new(
    "process",
    Kind::Text,
    "Only the processes with this role, rank or pid",
);

pub fn focus(arguments: &Arguments) -> Focus {
    Focus {
        phase: arguments.text(&PHASE),
        process: arguments.text(&PROCESS),
    }
}

pub const SAMPLING: &[Parameter] = &[INCLUDE, EXCLUDE, WARM_UP];
const INCLUDE: Parameter = Parameter::new(
    "include",
    Kind::Texts,
    "Only sections whose full path starts with one of these",
);
const EXCLUDE: Parameter = Parameter::new(
    "exclude",
    Kind::Texts,
    "Leave out sections whose full path starts with one of these",
);
const WARM_UP: Parameter = Parameter::new(
    "steady_state_skip",
    Kind::Text,
    "How many of each section's first samples to leave out, or auto",
);

pub fn sampling(arguments: &Arguments) -> Result<Sampling, Error> {
    Ok(Sampling {
        filter: PathFilter {
            include: arguments.texts(&INCLUDE),
            exclude: arguments.texts(&EXCLUDE),
        },
        warm_up: arguments.parsed(&WARM_UP, str::parse)?,
        focus: focus(arguments),
        window: window(arguments)?,
    })
}

pub const STEP_RANGES: Parameter = Parameter::new(
    "step",
    Kind::Text,
    "A regular expression for the names of the ranges that are the steps",
);
