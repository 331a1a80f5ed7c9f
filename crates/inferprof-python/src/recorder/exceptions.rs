//! Notes that a section or a whole recording ends with an exception, so that the gate does not take it for quick work.

use inferprof::format::CRASH_KEY;
use inferprof::internal::Open;
use pyo3::exceptions::{
    PyGeneratorExit, PyKeyboardInterrupt, PyStopAsyncIteration, PyStopIteration, PySystemExit,
};
use pyo3::prelude::*;
use pyo3::types::PyType;

use super::current_lane::borrow_on_lane;
use super::state::borrow;
use crate::raw::intern::intern;
use crate::site::Site;

/// Marks the innermost open section of `site`. `kind` is what `__exit__` got as its first argument.
pub fn note_raised(py: Python, site: &Site, kind: &Bound<PyAny>) -> PyResult<()> {
    let key = site.name().key;
    if let Some(name) = name_of_failure(kind)
        && borrow(py).is_some()
        && let Some(mut recorder) = borrow_on_lane(py)?
    {
        let mut sections = recorder.open_sections().iter_mut();
        mark(sections.rfind(|open| open.key == key), name);
    }
    Ok(())
}

/// Mark the preset's section that `open_call` opened at `depth` as ended by an exception of this kind.
#[pyfunction]
#[pyo3(signature = (depth, kind, /))]
pub fn fail_call(py: Python, depth: usize, kind: &Bound<PyAny>) -> PyResult<()> {
    if let Some(name) = name_of_failure(kind)
        && let Some(mut recorder) = borrow_on_lane(py)?
    {
        mark(recorder.turn().0.at_depth(depth), name);
    }
    Ok(())
}

/// Note in the recording that the exception of this name has ended it.
#[pyfunction]
#[pyo3(signature = (name, /))]
pub fn note_crash(py: Python, name: &str) {
    if let Some(mut recorder) = borrow(py) {
        recorder.stream.metadata(CRASH_KEY, name);
    }
}

fn mark(open: Option<&mut Open>, name: String) {
    if let Some(open) = open {
        open.detail.get_or_insert_default().raised = Some(name);
    }
}

/// Returns the name of a type of exception, unless it only ends an iteration or the program. Its message is never
/// read, since that could quote a prompt.
pub fn name_of_failure(kind: &Bound<PyAny>) -> Option<String> {
    let py = kind.py();
    let kind = kind.cast::<PyType>().ok()?;
    let orderly_ends = [
        py.get_type::<PyStopIteration>(),
        py.get_type::<PyStopAsyncIteration>(),
        py.get_type::<PyGeneratorExit>(),
        py.get_type::<PyKeyboardInterrupt>(),
        py.get_type::<PySystemExit>(),
    ];
    let is_kind_of = |end: &Bound<PyType>| kind.is_subclass(end).unwrap_or(false);
    if orderly_ends.iter().any(is_kind_of) {
        return None;
    }
    kind.getattr(intern!(py, "__name__")).ok()?.extract().ok()
}
