//! The sampler: a process that reads the stacks of Python programs from outside, without ever
//! stopping them.
//!
//! Each profiled process, a *host*, connects to it. The sampler decides which functions drill-down
//! follows, and tells the host, which only installs their probes. [`watch`] reads the stacks in the same
//! way, but from a thread of the program, and only during a step that is late.
//!
//! Stacks are read only on Linux. Elsewhere there is just the watch, with its counters.

#[cfg(target_os = "linux")]
mod address;
#[cfg(target_os = "linux")]
pub mod attach;
#[cfg(target_os = "linux")]
mod drill_down;
#[cfg(target_os = "linux")]
mod frames;
#[cfg(target_os = "linux")]
mod host;
#[cfg(target_os = "linux")]
mod messages;
#[cfg(target_os = "linux")]
mod permission;
#[cfg(target_os = "linux")]
mod processes;
#[cfg(target_os = "linux")]
mod processor_time;
#[cfg(target_os = "linux")]
mod server;
#[cfg(target_os = "linux")]
mod stacks;
pub mod watch;

#[cfg(target_os = "linux")]
pub use {
    address::{ADDRESS_VARIABLE, Address},
    messages::{DONE, FINISH, Lines, READY},
    server::serve,
};
