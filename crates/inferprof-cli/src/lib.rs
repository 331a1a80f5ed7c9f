//! The `inferprof` command: its flags, its printing and its exit codes. It is a library so that the Python package
//! can hold the same command.

mod commands;
mod exit_code;
mod flags;
mod live_view;
mod out_of_memory;
mod terminal;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::Parser;
use inferprof_report::escape;
use inferprof_runner::{Console, Context, Error, reactor_files};

use commands::Arguments;
pub use terminal::Terminal;

/// Runs the command line, without the program's name, and returns the exit code. `python` is the interpreter of the
/// environment that the command is installed in, if it is installed in one.
pub fn main(arguments: Vec<OsString>, python: Option<PathBuf>) -> u8 {
    out_of_memory::explain_from_now_on();
    let terminal = Terminal::default();
    let parsed = match Arguments::try_parse_from(&arguments) {
        Ok(parsed) => parsed,
        Err(usage) => return show_usage(&usage, &arguments, &terminal),
    };
    let mut context = Context::new(&terminal);
    if let Some(python) = python {
        context.python = python;
    }
    match parsed.run(&context) {
        Ok(code) => code,
        Err(error) if error.is_closed_pipe() => exit_code::FINE,
        Err(error) => {
            terminal.note(&format!("error: {error}"));
            exit_code::BAD_INPUT
        }
    }
}

/// Clap repeats a bad argument as it is, so the error that we show is the one for the escaped arguments.
fn show_usage(usage: &clap::Error, arguments: &[OsString], terminal: &Terminal) -> u8 {
    let escaped = arguments
        .iter()
        .map(|argument| escape::terminal(&argument.to_string_lossy()));
    match Arguments::try_parse_from(escaped) {
        Err(printable) => {
            let _ = printable.print();
        }
        Ok(_) => terminal.note(usage.to_string().lines().next().unwrap_or_default()),
    }
    usage.exit_code() as u8
}

/// Calls [`reactor_files::flush`] for a recorded program. Returns the JSON file and the count of all sections so far.
pub fn flush_reactor_files(
    logs: &[PathBuf],
    target: &Path,
) -> Result<Option<(PathBuf, usize)>, Error> {
    let flushed = reactor_files::flush(logs, target, &Context::new(&Terminal::default()))?;
    Ok(flushed.map(|flushed| (flushed.json, flushed.total_sections)))
}
