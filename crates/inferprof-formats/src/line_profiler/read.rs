//! Reads either of line_profiler's forms, and completes what it lacks from the source files.

use std::collections::BTreeSet;
use std::path::Path;

use inferprof_profile::{FileFlaw, Profile};

use super::source::find_source;
use super::{lprof, text};
use crate::{Cause, confinement, input};

/// This is far above real use, where a report has a few thousand lines.
const MAX_BYTES: u64 = 64 << 20;

pub fn is_report(head: &[u8], text: &str) -> bool {
    lprof::is_lprof(head) || text::is_report(text)
}

pub fn read(path: &Path, profile: &mut Profile) -> Result<Vec<FileFlaw>, Cause> {
    let bytes = input::read_up_to(path, MAX_BYTES + 1)?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(Cause::Unreadable(format!(
            "line timings past the limit of {} MiB",
            MAX_BYTES >> 20
        )));
    }
    let mut flaws = Vec::new();
    let functions = if lprof::is_lprof(&bytes) {
        lprof::read(&bytes)
    } else {
        text::read(&String::from_utf8_lossy(&bytes), &mut flaws)
    };
    let mut missing_files = BTreeSet::new();
    for mut function in functions.map_err(Cause::Unreadable)? {
        function.lines.sort_by_key(|line| line.line);
        if function.source.is_none() && !find_source(&mut function, path) {
            missing_files.insert(function.file.clone());
        }
        if function.name.is_empty() {
            function.name = format!("(line {})", function.line);
        }
        profile.lines.functions.push(function);
    }
    for file in missing_files {
        flaws.push(if confinement::allows(Path::new(&file)) {
            FileFlaw::MissingSource { file }
        } else {
            FileFlaw::ForbiddenSource { file }
        });
    }
    Ok(flaws)
}
