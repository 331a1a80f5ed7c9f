//! Watches a process's steps, and gathers clues while one runs late.
//!
//! Each thread with steps has a [`Stepper`], which reads the cheap counters and sets a deadline. One watchdog thread
//! sleeps until the next deadline, samples the stacks if that has passed, and does all the slow work. The two share
//! nothing that the stepping thread would wait for.

mod history;
mod interpreter;
mod mailbox;
#[cfg(not(target_os = "linux"))]
mod no_stack;
mod offers;
mod sampling;
#[cfg(target_os = "linux")]
mod stack;
mod stepper;
mod surroundings;
mod thread;
mod watchdog;
mod watched;

pub use interpreter::Interpreter;
pub use offers::{Offer, offers};
pub use stepper::{Ended, Stepper};
pub use thread::Watch;
