//! What each thread is doing, for drill-down. Python code could lose the GIL halfway up a stack.

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyDict;

type Stack<'py> = Vec<(Bound<'py, PyAny>, u32)>;

/// For each thread but `own`: its id, its CPU seconds, and the code and line of each frame, outermost first.
#[pyfunction]
pub fn stacks<'py>(current_frames: &Bound<'py, PyAny>, own: u64) -> PyResult<Vec<(u64, f64, Stack<'py>)>> {
    let py = current_frames.py();
    crate::raw::probes::without_collection(py, || {
        let threads = current_frames.call0()?.cast_into::<PyDict>()?;
        threads.del_item(own).ok();
        let walk = |(thread, mut frame): (Bound<'py, PyAny>, Bound<'py, PyAny>)| {
            let mut stack = Vec::new();
            while !frame.is_none() {
                let line = frame.getattr(intern!(py, "f_lineno"))?.extract().unwrap_or(0);
                stack.push((frame.getattr(intern!(py, "f_code"))?, line));
                frame = frame.getattr(intern!(py, "f_back"))?;
            }
            stack.reverse();
            let thread = thread.extract()?;
            Ok((thread, crate::raw::probes::cpu_seconds(py, thread), stack))
        };
        threads.iter().map(walk).collect()
    })
}
