//! Hands the sampler's messages to Python, which installs the probes.

use std::array;

use pyo3::prelude::*;
use pyo3::types::PyList;

use crate::raw::intern::intern;
use crate::raw::interpreter::{call_or_park, with_collector_disabled};

/// No program chooses this threshold for the garbage collector, and none reaches it.
const NEVER_COLLECT: i32 = i32::MAX - 1;

/// The collector has one threshold for each generation.
type Thresholds = [i32; 3];

pub struct Handler {
    /// This function takes a list of messages, and reports its own failures.
    pub callback: Py<PyAny>,
    pub gc: Py<PyModule>,
}

impl Handler {
    /// Empties the inbox. Nothing is done once the interpreter is shutting down.
    pub fn handle(&self, inbox: &mut Vec<String>) {
        let messages = std::mem::take(inbox);
        Python::try_attach(|py| {
            without_collection(self.gc.bind(py), || {
                if let Ok(messages) = PyList::new(py, messages) {
                    let _ = call_or_park(self.callback.bind(py), Some(&messages));
                }
            });
        });
    }
}

/// Call `work` on a thread of ours, and let the garbage collector not run meanwhile.
#[pyfunction]
pub fn call_without_collection(work: &Bound<PyAny>, gc: &Bound<PyModule>) -> PyResult<()> {
    without_collection(gc, || call_or_park(work, None).map(drop))
}

/// A collection would run the program's finalisers on our thread. Disabling the collector would not do, since we
/// could not tell afterwards whether the program had disabled it too.
///
/// Every threshold is raised. On Python 3.12, a collection that the program has made due runs on the next thread to get
/// the GIL, and takes any generation that is past its threshold.
fn without_collection<T>(gc: &Bound<PyModule>, work: impl FnOnce() -> T) -> T {
    let usual = swap_thresholds(gc, |_, _| NEVER_COLLECT);
    let result = work();
    if let Ok(usual) = usual {
        // A threshold that the program has set meanwhile stays.
        let restore = |generation: usize, now| match now {
            NEVER_COLLECT => usual[generation],
            _ => now,
        };
        let _ = swap_thresholds(gc, restore);
    }
    result
}

/// Changes each generation's threshold, and returns the earlier ones. No Python code runs in here,
/// so the program never sees the collector off.
fn swap_thresholds(gc: &Bound<PyModule>, new: impl Fn(usize, i32) -> i32) -> PyResult<Thresholds> {
    let py = gc.py();
    with_collector_disabled(py, || {
        let earlier: Thresholds = gc.call_method0(intern!(py, "get_threshold"))?.extract()?;
        let [young, middle, old] =
            array::from_fn(|generation| new(generation, earlier[generation]));
        gc.call_method1(intern!(py, "set_threshold"), (young, middle, old))?;
        Ok(earlier)
    })
}
