//! The part of a run, in time, that a command looks at.

use inferprof_profile::Nanos;
use inferprof_query::{Window, parse_time};

#[derive(clap::Args)]
pub struct WindowFlags {
    /// Leave out what comes before this time from the start of the run, such as 250ms or 1.5s
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    start: Option<Nanos>,
    /// Leave out what comes after this time
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    end: Option<Nanos>,
    /// Only this much time before the run's last event, such as 5m
    #[arg(long, value_name = "TIME", value_parser = parse_time, conflicts_with_all = ["start", "end"])]
    last: Option<Nanos>,
}

impl WindowFlags {
    pub fn window(&self) -> Window {
        Window {
            start: self.start,
            end: self.end,
            last: self.last,
        }
    }
}
