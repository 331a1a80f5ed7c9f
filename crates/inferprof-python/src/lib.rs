//! `inferprof._native`: the recorder's hot paths, and thin bindings to the rest.
//!
//! Each layer uses only those before it:
//!
//! 1. `raw` wraps CPython's C API.
//! 2. `surroundings`, `arguments`, `named_stream` and `site` turn Python's objects into ours.
//! 3. `watch` and `collections` gather the evidence for slow steps, and `recorder` and `capture` keep the open sections.
//! 4. `lines` and `drill_down` are the native half of line profiling.
//! 5. `entry` has the C functions that CPython calls on the hot paths.
//! 6. The other modules are ordinary PyO3 bindings.

mod arguments;
mod capture;
mod collections;
mod commands;
mod control;
#[cfg(target_os = "linux")]
mod drill_down;
mod entry;
mod events;
mod executor;
mod lines;
mod named_stream;
#[cfg(target_os = "linux")]
mod orders;
mod presets;
mod raw;
mod reactor;
mod recorder;
mod requests;
mod resumes;
mod site;
mod steps;
mod surroundings;
mod watch;

use pyo3::prelude::*;

/// The hot paths of the recorder, and bindings to the rest.
// Python imports this through `entry::module`, which has the entry point that bears the real name.
#[pymodule(name = "_bindings", gil_used = true)]
mod _native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        capture::{Capture, count_captures, forget_caller, set_capture_helpers},
        collections::time_collection,
        commands::{check_readable, main, query, write_line_profiler_text},
        control::{
            active, adopt, child_environment, flush, flush_telemetry, gpu_trace_path, hold,
            park_threads, record_lazily, release, shared_file, start_telemetry, wind_up,
        },
        entry::Section,
        events::{annotate, mark, metric},
        executor::do_job,
        lines::{
            add_function, note, probe_exit, probes_removed, resume_frame, suspend_frame,
            warn_about_lines,
        },
        presets::presets,
        raw::code_hooks::{install_code_hooks, live_functions, replace_constant},
        reactor::{add_span, flush_reactor_files, set_reactor_buckets, ticks},
        recorder::exceptions::{fail_call, note_crash},
        recorder::{describe_process, on_collection, set_gpu_trace},
        requests::{request, requests},
        resumes::{Resumes, add_suspended, discard},
        steps::{close_call, end_turn, has_steps, open_call, open_stretch, set_load, step},
        surroundings::set_surroundings,
    };

    #[cfg(target_os = "linux")]
    #[pymodule_export]
    use crate::drill_down::{
        after_python_fork, before_python_fork, call_without_collection, is_sampler_at,
        join_sampler, leave_sampler, run_sampler, start_sampler, tell_sampler,
    };

    /// Return False. `torch.compile` is given a stand-in that returns True.
    #[pyfunction]
    fn is_compiling() -> bool {
        false
    }

    #[pymodule_init]
    fn init(module: &Bound<PyModule>) -> PyResult<()> {
        module.add("__version__", env!("CARGO_PKG_VERSION"))?;
        module.add("IS_INERT", false)?;
        #[cfg(target_os = "linux")]
        crate::orders::listen();
        crate::entry::install(module)
    }
}
