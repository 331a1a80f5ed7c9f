//! Starts and ends recordings and telemetry, for `inferprof._recording`.

use std::ffi::OsString;
use std::path::PathBuf;

use inferprof::format::GPU_TRACE_ENDING;
use inferprof::internal::{Settings, rank, switch};
use pyo3::prelude::*;

use crate::raw::intern::intern;
use crate::{recorder, surroundings, watch};

/// Python knows a recording's settings as a tuple of its folder, run and label.
///
/// Paths go to Python as text. PyO3 imports `pathlib` for a `PathBuf` under a lock of its own, and a child that is
/// forked meanwhile would wait for that lock forever.
type SettingsTuple = (OsString, String, Option<String>);

fn to_tuple(settings: Settings) -> SettingsTuple {
    (settings.folder.into(), settings.run, settings.label)
}

/// Start a recording, or join the active one. It lasts until each `hold` has had its `release`.
#[pyfunction]
pub fn hold(py: Python, folder: PathBuf, label: Option<String>) -> PyResult<SettingsTuple> {
    // The GIL stays held, since this reads the environment and Python's threads change that.
    let settings = switch::hold(|| Settings::new(&folder, label));
    if let Err(error) = recorder::join_session(py) {
        switch::release();
        return Err(error);
    }
    Ok(to_tuple(settings))
}

/// `crash` names the exception that ends the holder's block. It only counts if that ends the recording too.
#[pyfunction]
#[pyo3(signature = (crash = None))]
pub fn release(py: Python, crash: Option<&str>) -> PyResult<()> {
    let wound_up = if switch::is_last_holder() {
        if let Some(name) = crash {
            recorder::exceptions::note_crash(py, name);
        }
        wind_up(py)
    } else {
        Ok(())
    };
    py.detach(switch::release);
    recorder::free_if_stale(py);
    watch::free_if_stale(py);
    wound_up
}

/// Do the last things that need Python, as a recording ends.
#[pyfunction]
pub fn wind_up(py: Python) -> PyResult<()> {
    watch::stop(py);
    surroundings::ask(intern!(py, "recording_ends"), None)?;
    recorder::describe_process(py)
}

#[pyfunction]
pub fn flush(py: Python) {
    py.detach(switch::flush);
}

/// Stop our threads, so that `os.fork()` does not warn of them. The GIL stays held, so that no
/// event starts them meanwhile.
#[pyfunction]
pub fn park_threads(py: Python) {
    watch::stop(py);
    if let Some(mut recorder) = recorder::borrow(py) {
        recorder.stream.park_threads();
    }
}

/// Return the file for this process's kernel trace. Readers tell ranks apart by its name.
#[pyfunction]
#[pyo3(signature = (learnt_rank = None))]
pub fn gpu_trace_path(learnt_rank: Option<u32>) -> Option<OsString> {
    let settings = switch::settings()?;
    let prefix = settings.file_prefix();
    let pid = std::process::id();
    let rank = match learnt_rank.or_else(|| rank()?.parse().ok()) {
        Some(rank) => format!(".rank{rank}"),
        None => String::new(),
    };
    let name = format!("{prefix}{pid}{rank}{GPU_TRACE_ENDING}");
    let path = settings.folder.join(name);
    switch::attach_file(&path);
    Some(path.into())
}

/// Return the path of a file that all the processes of the active run share.
#[pyfunction]
pub fn shared_file(extension: &str) -> Option<OsString> {
    Some(switch::settings()?.shared_file(extension).into())
}

/// Return the settings of the active recording.
#[pyfunction]
pub fn active() -> Option<SettingsTuple> {
    switch::settings().map(to_tuple)
}

/// Take these settings in place of those that the process inherited.
#[pyfunction]
pub fn adopt(settings: Option<SettingsTuple>) {
    switch::adopt(settings.map(|(folder, run, label)| Settings {
        folder: folder.into(),
        run,
        label,
    }));
}

/// Return the variables that make a child process a part of the active recording.
#[pyfunction]
pub fn child_environment() -> Vec<(&'static str, OsString)> {
    match switch::settings() {
        Some(settings) => settings.child_environment(),
        None => Vec::new(),
    }
}

/// Record as if INFERPROF_DIR had named `folder`.
#[pyfunction]
pub fn record_lazily(folder: PathBuf) {
    switch::adopt(Some(Settings::new(&folder, None)));
}

#[pyfunction]
pub fn start_telemetry() -> bool {
    inferprof_telemetry::start_from_environment()
}

/// Export the histograms now, waiting at most half a second for the collector.
#[pyfunction]
pub fn flush_telemetry(py: Python) {
    watch::stop(py);
    py.detach(inferprof_telemetry::export_now);
}
