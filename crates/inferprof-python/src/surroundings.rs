//! Questions that `inferprof._surroundings` answers. Late in shutdown they go unanswered.

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyString;

use crate::raw::entry_points::interpreter_is_whole;

type TextPair<'py> = (Bound<'py, PyString>, Bound<'py, PyString>);

fn ask<'py>(question: &Bound<'py, PyString>) -> PyResult<Option<Bound<'py, PyAny>>> {
    static MODULE: PyOnceLock<Py<PyModule>> = PyOnceLock::new();
    let py = question.py();
    if !interpreter_is_whole(py) {
        return Ok(None);
    }
    let module = MODULE.get_or_try_init(py, || py.import("inferprof._surroundings").map(Bound::unbind))?;
    module.bind(py).call_method0(question).map(Some)
}

fn owned((first, second): TextPair) -> (String, String) {
    (first.to_string_lossy().into_owned(), second.to_string_lossy().into_owned())
}

/// The names of the calling thread and task.
pub fn lane_names(py: Python) -> PyResult<(String, String)> {
    ask(intern!(py, "lane_names"))?.map_or(Ok(Default::default()), |names| names.extract().map(owned))
}

pub fn process_facts(py: Python) -> PyResult<Vec<(String, String)>> {
    let facts =
        ask(intern!(py, "process_facts"))?.map(|facts| facts.extract::<Vec<TextPair>>()).transpose()?;
    Ok(facts.into_iter().flatten().map(owned).collect())
}
