//! What `inferprof.compat.reactor` needs beyond sections.

use std::path::PathBuf;
use std::sync::LazyLock;

use inferprof::format::{LOG_EXTENSION, PathId};
use inferprof::internal::{Clock, Detail, GpuState, Open, Settings, switch, variables, warn};
use inferprof_runner::reactor_files::FLUSHED_KEY;
use pyo3::prelude::*;

use crate::entry::Section;
use crate::recorder::{self, exceptions::name_of_failure};

/// Read the recorder's clock, which runs whether or not anything records.
#[pyfunction]
pub fn ticks() -> u64 {
    static CLOCK: LazyLock<Clock> = LazyLock::new(Clock::detect);
    CLOCK.now()
}

/// Record a top-level section from the tick `start` until now. `raised` is the type of the exception that ended it.
#[pyfunction]
#[pyo3(signature = (section, start, raised = None))]
pub fn add_span(
    py: Python,
    section: &Section,
    start: u64,
    raised: Option<&Bound<PyAny>>,
) -> PyResult<()> {
    let end = ticks();
    let detail = raised.and_then(name_of_failure).map(|name| Detail {
        raised: Some(name),
        ..Detail::default()
    });
    let name = section.site.get().name();
    if let Some(mut recorder) = recorder::borrow_on_lane(py)? {
        let open = Open {
            key: name.key,
            owner: 0,
            path: recorder.stream.path(PathId::ROOT, &name),
            start,
            gpu: GpuState::default(),
            detail: detail.map(Box::new),
        };
        let lane = recorder.lane_id();
        recorder.stream.finish(lane, open, end);
    }
    Ok(())
}

/// Write the sections since the last flush as Reactor's files. A failure costs a warning, and the
/// sections stay for the next flush.
#[pyfunction]
pub fn flush_reactor_files(py: Python, target: Option<PathBuf>) -> PyResult<()> {
    let Some(settings) = switch::settings() else {
        return Ok(());
    };
    let target = target
        .or_else(|| std::env::var_os(variables::REACTOR_DIR).map(PathBuf::from))
        .unwrap_or_else(|| settings.folder.clone());
    let flushed = py.detach(|| {
        switch::flush();
        inferprof_cli::flush_reactor_files(&own_logs(&settings), &target)
    });
    match flushed {
        Ok(Some((_, total))) => {
            if let Some(mut recorder) = recorder::borrow_on_lane(py)? {
                recorder.stream.metadata(FLUSHED_KEY, &total.to_string());
            }
        }
        Ok(None) => {}
        Err(error) => warn(format_args!("{error}")),
    }
    Ok(())
}

/// Returns the parts of this process's log.
fn own_logs(settings: &Settings) -> Vec<PathBuf> {
    let name_prefix = format!("{}{}.", settings.file_prefix(), std::process::id());
    let is_own = |log: &PathBuf| {
        log.file_name()
            .is_some_and(|name| name.as_encoded_bytes().starts_with(name_prefix.as_bytes()))
    };
    settings.files(LOG_EXTENSION).filter(is_own).collect()
}

#[pyfunction]
pub fn set_reactor_buckets(key: String, bounds_ms: Vec<f64>) {
    inferprof_telemetry::set_reactor_buckets(key, bounds_ms);
}
