//! The recorder of all Python threads. The GIL makes them take turns, so they share one stream.
//!
//! Python code must never run while the recorder is borrowed. A function here that needs such code
//! ends its borrow first, and afterwards checks what may have changed meanwhile.

mod current_lane;
pub mod exceptions;
mod extras;
mod garbage_collection;
mod gpu_trace;
mod inheritance;
mod lanes;
mod sections;
mod session;
mod state;
mod step_ends;
mod suspension;
pub mod turns;

pub use current_lane::borrow_on_lane;
pub use garbage_collection::on_collection;
pub use gpu_trace::{after_step, set_gpu_trace};
pub use lanes::turn::{Kind, Outcome, Workload};
pub use sections::{enter, exit};
pub use session::{describe_process, free_if_stale, join_session};
pub use state::borrow;
pub use step_ends::record_step;
pub use suspension::{HeldSections, reopen, suspend};
