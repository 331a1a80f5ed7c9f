//! The parts of `inferprof report` that are about a server's steps and requests.

mod json;
mod page;

pub use json::{RequestsJson, StepsJson};
pub use page::{
    REQUEST_HEADERS, latency_table, phase_title, request_row, requests_page, steps_page,
    steps_table,
};
