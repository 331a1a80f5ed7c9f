//! Having a command's Python processes time their lines.

mod analysis_file;
mod environment;
mod plan;
mod text_report;

pub use environment::{line_profiler_text_path, turn_off};
pub use plan::{Followed, LineProfiling, LineRequest, Start};
pub use text_report::write_line_profiler_text;
