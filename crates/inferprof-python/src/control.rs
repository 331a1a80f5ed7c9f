//! Starting and ending recordings, for `inferprof._recording`.

use std::ffi::OsString;
use std::path::PathBuf;

use inferprof::internal::{Settings, switch};
use pyo3::prelude::*;

use crate::recorder;

/// Folder, run and label.
type Plain = (PathBuf, String, Option<String>);

fn plain(settings: Settings) -> Plain {
    (settings.folder, settings.run, settings.label)
}

#[pyfunction]
pub fn hold(py: Python, folder: PathBuf, label: Option<String>) -> PyResult<Plain> {
    // With the GIL held, since the environment is read and Python's threads change it under the GIL.
    let settings = switch::hold(|| Settings::new(&folder, label));
    recorder::attach(py).inspect_err(|_| switch::release())?;
    Ok(plain(settings))
}

#[pyfunction]
pub fn release(py: Python) -> PyResult<()> {
    let described = recorder::describe_process(py);
    py.detach(switch::release);
    recorder::detach_if_stale(py);
    described
}

#[pyfunction]
pub fn flush(py: Python) {
    py.detach(switch::flush);
}

#[pyfunction]
pub fn describe_process(py: Python) -> PyResult<()> {
    recorder::describe_process(py)
}

#[pyfunction]
pub fn active() -> Option<Plain> {
    switch::settings().map(plain)
}

#[pyfunction]
pub fn adopt(settings: Option<Plain>) {
    switch::adopt(settings.map(|(folder, run, label)| Settings { folder, run, label }));
}

#[pyfunction]
pub fn child_environment() -> Vec<(&'static str, OsString)> {
    switch::settings().map(|settings| settings.child_environment()).unwrap_or_default()
}
