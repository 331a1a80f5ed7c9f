//! Each tool has a module, which turns its arguments into a request and has the result worded, as a command does.

mod analyze;
mod compare;
mod explain;
mod lines;
mod list;
mod report;
mod shared;
mod tool;
mod what_if;

pub use tool::Tool;

pub static TOOLS: [Tool; 7] = [
    list::TOOL,
    report::TOOL,
    analyze::TOOL,
    what_if::TOOL,
    explain::TOOL,
    lines::TOOL,
    compare::TOOL,
];
