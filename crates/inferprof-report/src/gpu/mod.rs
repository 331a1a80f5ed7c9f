//! Renders the result of `inferprof analyze`.

mod answer;
mod baseline;
mod data;
mod evidence;
mod findings;
mod next;
mod page;
mod scaling;
mod tables;

pub use answer::answer;
pub(crate) use answer::{heading, scope, times, unlisted_qualification};
pub use data::write_json;
pub(crate) use evidence::kernels_page;
pub(crate) use findings::word;
pub(crate) use next::next_command;
pub use page::page;
pub(crate) use page::{describe_straggler, evidence_page};
pub use scaling::{scaling_page, write_scaling_json};
