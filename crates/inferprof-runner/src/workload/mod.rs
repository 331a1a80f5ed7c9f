//! Runs the user's command as if we were not there.

mod forwarding;
mod sys;

pub use forwarding::{run, was_signalled};
pub use sys::InputState;
