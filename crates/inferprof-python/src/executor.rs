//! Has the files of a run read by a `concurrent.futures.Executor`.

use std::sync::{Mutex, PoisonError};

use inferprof_query::Executor;
use pyo3::prelude::{Py, PyAny, PyAnyMethods, PyErr, PyResult, Python, pyfunction};
use pyo3::types::PyIterator;

/// This is what a worker of the executor runs.
#[pyfunction]
pub fn do_job(py: Python, job: &[u8]) -> Vec<u8> {
    py.detach(|| inferprof_query::do_job(job))
}

pub struct PythonExecutor {
    /// This function takes a list of jobs, and returns an iterable of their replies.
    map_jobs: Py<PyAny>,
    exception: Mutex<Option<PyErr>>,
}

impl PythonExecutor {
    pub fn new(map_jobs: Py<PyAny>) -> Self {
        Self {
            map_jobs,
            exception: Mutex::default(),
        }
    }

    pub fn take_exception(&self) -> Option<PyErr> {
        self.exception
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .take()
    }

    /// Returns None if `call` raises, and keeps the exception.
    fn attempt<T>(&self, call: impl FnOnce(Python) -> PyResult<T>) -> Option<T> {
        let keep = |error| {
            *self
                .exception
                .lock()
                .unwrap_or_else(PoisonError::into_inner) = Some(error)
        };
        Python::attach(call).map_err(keep).ok()
    }
}

impl Executor for PythonExecutor {
    fn map(&self, jobs: Vec<Vec<u8>>) -> Box<dyn Iterator<Item = Vec<u8>> + '_> {
        let replies =
            self.attempt(|py| Ok(self.map_jobs.bind(py).call1((jobs,))?.try_iter()?.unbind()));
        Box::new(std::iter::from_fn(move || {
            let replies = replies.as_ref()?;
            self.attempt(|py| next_reply(py, replies))?
        }))
    }
}

fn next_reply(py: Python, replies: &Py<PyIterator>) -> PyResult<Option<Vec<u8>>> {
    let reply = replies.bind(py).clone().next();
    reply
        .map(|reply| Ok(reply?.extract::<&[u8]>()?.to_vec()))
        .transpose()
}
