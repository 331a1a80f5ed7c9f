//! The `inferprof` script, and the questions that `inferprof.load` asks.

use std::ffi::OsString;
use std::fmt::Display;
use std::path::PathBuf;

use inferprof_analysis::gpu::replay::Change;
use inferprof_analysis::gpu::{Level, Options};
use inferprof_analysis::sections::PathFilter;
use inferprof_analysis::serving::Focus;
use inferprof_cli::Terminal;
use inferprof_query::analyze::{self, AnalyzeRequest};
use inferprof_query::explain::{self, ExplainRequest};
use inferprof_query::lines::{self, LinesRequest};
use inferprof_query::sections::{self, SectionsRequest};
use inferprof_query::what_if::{self, WhatIfRequest, parse_faster};
use inferprof_query::{Executor, Sampling, Selection, Unobserved, Window, parse_time};
use inferprof_runner::{Context, shell_arguments};
use pyo3::exceptions::{PyFileNotFoundError, PyValueError};
use pyo3::prelude::{
    Bound, FromPyObject, Py, PyAny, PyAnyMethods, PyErr, PyResult, Python, pyfunction,
};
use pyo3::types::{PyDict, PyDictMethods};
use regex::Regex;

use crate::executor::PythonExecutor;

/// Runs the command line, without the program's name, and returns the exit code.
#[pyfunction]
pub fn main(py: Python, arguments: Vec<OsString>, interpreter: PathBuf) -> u8 {
    py.detach(|| inferprof_cli::main(arguments, Some(interpreter)))
}

/// Raises unless `paths` hold something that can be read.
#[pyfunction]
pub fn check_readable(py: Python, paths: Vec<PathBuf>) -> PyResult<()> {
    let selection = Selection {
        paths,
        ..Selection::default()
    };
    py.detach(|| selection.select(&Unobserved))
        .map_err(to_exception)?;
    Ok(())
}

/// Writes what the active run has timed so far, for TLLM_LINE_PROFILER_PATH.
#[pyfunction]
pub fn write_line_profiler_text(py: Python, path: PathBuf) {
    if let Some(settings) = inferprof::internal::switch::settings() {
        detached(py, |context| {
            inferprof_runner::write_line_profiler_text(&settings, &path, context)
        });
    }
}

/// Returns the JSON that the command named `question` prints. All the keyword arguments of that question must be given.
#[pyfunction]
#[pyo3(signature = (question, paths, run, label, map_jobs, /, **arguments))]
pub fn query(
    py: Python,
    question: &str,
    paths: Vec<PathBuf>,
    run: Option<String>,
    label: Option<String>,
    map_jobs: Option<Py<PyAny>>,
    arguments: Option<Bound<PyDict>>,
) -> PyResult<String> {
    let selection = Selection { paths, run, label };
    let arguments = arguments.unwrap_or_else(|| PyDict::new(py));
    let asking = Asking {
        py,
        window: window(&arguments)?,
        executor: map_jobs.map(PythonExecutor::new),
    };
    let json = match question {
        "report" => report_json(&asking, selection, arguments.extract()?),
        "analyze" => analyze_json(&asking, selection, arguments.extract()?),
        "explain" => explain_json(&asking, selection, arguments.extract()?),
        "whatif" => what_if_json(&asking, selection, arguments.extract()?),
        "lines" => lines_json(&asking, selection, arguments.extract()?),
        _ => Err(PyValueError::new_err(format!(
            "there is no question '{question}'"
        ))),
    };
    Ok(String::from_utf8_lossy(&json?).into_owned())
}

/// Holds what every question is asked with.
struct Asking<'py> {
    py: Python<'py>,
    window: Window,
    executor: Option<PythonExecutor>,
}

impl Asking<'_> {
    /// If the executor has raised an exception, that is raised in place of the failure that followed from it.
    fn ask(
        &self,
        question: impl FnOnce(&Context) -> PyResult<Vec<u8>> + Send,
    ) -> PyResult<Vec<u8>> {
        let executor = self.executor.as_ref();
        let answer = self.py.detach(|| {
            let terminal = Terminal::default();
            let mut context = Context::new(&terminal);
            context.executor = executor.map(|executor| executor as &dyn Executor);
            question(&context)
        });
        executor
            .and_then(PythonExecutor::take_exception)
            .map_or(answer, Err)
    }
}

/// A question that has no window leaves these arguments out.
fn window(arguments: &Bound<PyDict>) -> PyResult<Window> {
    let time = |name: &str| {
        let given = PyDictMethods::get_item(arguments, name)?;
        parse(
            name,
            given.map_or(Ok(None), |value| value.extract())?,
            parse_time,
        )
    };
    Ok(Window {
        start: time("start")?,
        end: time("end")?,
        last: time("last")?,
    })
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct ReportArguments {
    include: Vec<String>,
    exclude: Vec<String>,
    steady_state_skip: Option<String>,
    aggregate: bool,
    phase: Option<String>,
    process: Option<String>,
}

fn report_json(
    asking: &Asking,
    selection: Selection,
    arguments: ReportArguments,
) -> PyResult<Vec<u8>> {
    let request = SectionsRequest {
        selection,
        sampling: Sampling {
            filter: PathFilter {
                include: arguments.include,
                exclude: arguments.exclude,
            },
            warm_up: parse("steady_state_skip", arguments.steady_state_skip, str::parse)?,
            focus: Focus {
                phase: arguments.phase,
                process: arguments.process,
            },
            window: asking.window,
        },
        is_pooled: arguments.aggregate,
    };
    asking.ask(|context| {
        let result = sections::answer(&request, context).map_err(to_exception)?;
        let mut json = Vec::new();
        inferprof_report::sections::write_json(&result.report, None, &mut json)?;
        Ok(json)
    })
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct AnalyzeArguments {
    by: Option<String>,
    step: Option<String>,
    baseline: Option<PathBuf>,
    model_steps: Option<String>,
}

fn analyze_json(
    asking: &Asking,
    selection: Selection,
    arguments: AnalyzeArguments,
) -> PyResult<Vec<u8>> {
    let request = AnalyzeRequest {
        shell_arguments: shell_arguments(&selection),
        selection,
        options: Options {
            by: parse("by", arguments.by, parse_level)?,
            step: parse("step", arguments.step, Regex::new)?,
            ..Options::default()
        },
        window: asking.window,
        baseline: baseline(arguments.baseline)?,
        model_steps: parse("model_steps", arguments.model_steps, Regex::new)?,
        needs_timeline: false,
    };
    asking.ask(|context| {
        let result = analyze::answer(&request, context).map_err(to_exception)?;
        let mut json = Vec::new();
        inferprof_report::gpu::write_json(&result, &mut json)?;
        Ok(json)
    })
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct LinesArguments {
    top: Option<String>,
    phase: Option<String>,
    process: Option<String>,
    baseline: Option<PathBuf>,
}

fn lines_json(
    asking: &Asking,
    selection: Selection,
    arguments: LinesArguments,
) -> PyResult<Vec<u8>> {
    let top = parse("top", arguments.top, str::parse)?.unwrap_or(usize::MAX);
    let request = LinesRequest {
        selection,
        baseline: baseline(arguments.baseline)?,
        focus: Focus {
            phase: arguments.phase,
            process: arguments.process,
        },
    };
    asking.ask(|context| {
        let result = lines::answer(&request, context).map_err(to_exception)?;
        let mut json = Vec::new();
        inferprof_report::lines::write_json(
            &result.report,
            top,
            result.changes.as_deref(),
            &mut json,
        )?;
        Ok(json)
    })
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct ExplainArguments {
    step: Option<String>,
    request: Option<String>,
    phase: Option<String>,
    process: Option<String>,
}

fn explain_json(
    asking: &Asking,
    selection: Selection,
    arguments: ExplainArguments,
) -> PyResult<Vec<u8>> {
    let request = ExplainRequest {
        selection,
        focus: Focus {
            phase: arguments.phase,
            process: arguments.process,
        },
        window: asking.window,
        step: parse("step", arguments.step, str::parse)?,
        request: arguments.request,
    };
    asking.ask(|context| {
        let explanation = explain::answer(&request, context).map_err(to_exception)?;
        let mut json = Vec::new();
        inferprof_report::explain::write_json(&explanation, &mut json)?;
        Ok(json)
    })
}

/// A range or a name that is None stands for the whole step, or for all syncs.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct WhatIfArguments {
    graph: Vec<Option<String>>,
    graph_pieces: bool,
    no_sync: Vec<Option<String>>,
    pinned: bool,
    overlap: Vec<String>,
    faster: Vec<String>,
    no_profiler: bool,
    step: Option<String>,
}

fn what_if_json(
    asking: &Asking,
    selection: Selection,
    arguments: WhatIfArguments,
) -> PyResult<Vec<u8>> {
    let mut changes: Vec<_> = arguments.graph.into_iter().map(Change::Graph).collect();
    changes.extend(arguments.graph_pieces.then_some(Change::GraphPieces));
    changes.extend(arguments.no_sync.into_iter().map(Change::NoSync));
    changes.extend(arguments.pinned.then_some(Change::Pinned));
    changes.extend(arguments.overlap.into_iter().map(Change::Overlap));
    for faster in arguments.faster {
        changes.extend(parse("faster", Some(faster), parse_faster)?);
    }
    changes.extend(arguments.no_profiler.then_some(Change::NoProfiler));
    let request = WhatIfRequest {
        selection,
        window: asking.window,
        step: parse("step", arguments.step, Regex::new)?,
        changes,
        needs_timeline: false,
    };
    asking.ask(|context| {
        let result = what_if::answer(&request, context).map_err(to_exception)?;
        let mut json = Vec::new();
        inferprof_report::what_if::write_json(&result.what_if, &mut json)?;
        Ok(json)
    })
}

/// Does `work` while other Python threads run. Its progress and its notes go to standard error.
fn detached<T: Send>(py: Python, work: impl FnOnce(&Context) -> T + Send) -> T {
    py.detach(|| work(&Context::new(&Terminal::default())))
}

/// Parses the argument `name` if it was given, and raises ValueError if it is invalid.
fn parse<T, E: Display>(
    name: &str,
    given: Option<String>,
    parser: impl Fn(&str) -> Result<T, E>,
) -> PyResult<Option<T>> {
    let Some(text) = given else {
        return Ok(None);
    };
    match parser(&text) {
        Ok(value) => Ok(Some(value)),
        Err(problem) => Err(PyValueError::new_err(format!(
            "invalid value '{text}' for {name}: {problem}"
        ))),
    }
}

fn parse_level(text: &str) -> Result<Level, &'static str> {
    match text {
        "section" | "annotation" | "nvtx" => Ok(Level::Section),
        "module" => Ok(Level::Module),
        "operator" => Ok(Level::Operator),
        "frame" => Ok(Level::Frame),
        _ => Err("expected section, module, operator or frame"),
    }
}

fn baseline(path: Option<PathBuf>) -> PyResult<Option<Selection>> {
    if path
        .as_ref()
        .is_some_and(|path| path.as_os_str().is_empty())
    {
        return Err(PyValueError::new_err(
            "invalid value '' for baseline: expected a path",
        ));
    }
    Ok(path.map(Selection::all_in))
}

fn to_exception(error: inferprof_query::Error) -> PyErr {
    if error.is_not_found() {
        PyFileNotFoundError::new_err(error.to_string())
    } else {
        PyValueError::new_err(error.to_string())
    }
}
