//! `inferprof mcp`: the answers of the query library, as tools of the Model Context Protocol.
//!
//! A call passes through `server`, which speaks the protocol, and `session`, which checks its `arguments`, has one of
//! the `tools` answer, and cuts the `reply` into pages. The readers themselves keep to the `folders`.

mod arguments;
mod error;
mod folders;
mod parameter;
mod reply;
mod server;
mod session;
mod tools;

pub use error::Error;
pub use server::serve;
