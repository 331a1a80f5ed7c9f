//! What the macros and inferprof's other crates need. This is no public API: any release may change
//! it.

pub use crate::api::events::{annotate, mark, metric, step};
pub use crate::environment::metadata::{command_line, machine, rank};
pub use crate::environment::run_id::random_run;
pub use crate::environment::settings::Settings;
pub use crate::environment::values::{flag, variable};
pub use crate::environment::variables::{
    self, DIR as DIR_VARIABLE, LABEL as LABEL_VARIABLE, RUN_ID as RUN_VARIABLE,
};
pub use crate::format::value::MAX_LIST_DEPTH;
pub use crate::gpu::GpuState;
pub use crate::session::switch::{install_sink, is_on};
pub use crate::session::{
    Detail, LaneLabel, Nesting, Open, SectionName, Session, Stack, Stream, Stretch, name_bit,
};
pub use crate::storage::fold_dead_processes;
pub use crate::sys::cells::Cells;
pub use crate::sys::clock::Clock;
pub use crate::sys::cuda::installed_version as installed_cuda_version;
pub use crate::sys::descriptors::{not_for_children, out_of_the_way};
pub use crate::sys::lock::lock;
pub use crate::sys::meter::{Meter, Pace};
pub use crate::sys::process::{host_name, user_id};
pub use crate::sys::threads::{library_thread_id, spawn, thread_id, wait_until_gone};
pub use crate::sys::warning::warn;
pub use crate::writer::Sink;
pub use crate::writer::orders::listen_for_orders;

/// The functions that turn the recorder on and off.
pub mod switch {
    pub use crate::session::switch::{
        OFF, adopt, attach_file, epoch, flush, has_failed, hold, is_last_holder, release, session,
        settings, still_nests,
    };
}

/// What the samplers need in order to stay out of their host's way.
pub mod unseen {
    pub use crate::sys::descriptors::out_of_the_way;
    pub use crate::sys::meter::time_of_thread;
    pub use crate::sys::process::on_fork;
    pub use crate::sys::threads::with_signals_blocked;
    #[cfg(target_os = "linux")]
    pub use crate::sys::unseen_child::start;
}
