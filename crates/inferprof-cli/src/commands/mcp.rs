use std::io::{self, IsTerminal};
use std::path::PathBuf;

use inferprof_runner::{Context, Error};

/// Answer a coding agent's questions about the files in some folders, by MCP on standard input and output
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  inferprof mcp\n  inferprof mcp profiling /data/traces")]
pub struct Mcp {
    /// The only folders that may be read [default: the working folder]
    #[arg(value_name = "DIR")]
    folders: Vec<PathBuf>,
}

impl Mcp {
    pub fn run(self, context: &Context) -> Result<(), Error> {
        if io::stdin().is_terminal() {
            context.note("this command is for an agent to start, and now waits for MCP messages; Ctrl-C ends it");
        }
        inferprof_mcp::serve(self.folders).map_err(|error| Error::Usage(error.to_string()))
    }
}
