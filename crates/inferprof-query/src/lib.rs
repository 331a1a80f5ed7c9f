//! The library behind every front end: it selects and loads runs, and answers questions about them.
//!
//! Each question has a module with one request and one result. Nothing here prints or writes a file. Warnings are
//! part of a result, and progress goes to an [`Observer`].

pub mod analyze;
pub mod compare;
mod error;
pub mod explain;
pub mod export;
pub mod gpu_run;
pub mod inventory;
mod jobs;
pub mod lines;
pub mod load;
mod observer;
pub mod overview;
pub mod page;
mod ranks;
mod sampling;
pub mod scaling;
pub mod sections;
mod selection;
pub mod what_if;
mod window;
mod workers;
mod workflow;

pub use error::Error;
pub use jobs::do_job;
pub use observer::{Executor, Observer, Progress, Unobserved};
pub use sampling::{Sampling, WarmUp, gather_samples};
pub use selection::Selection;
pub use window::{Window, parse_time};
