//! Recognises a log by its start.

use std::path::Path;

use inferprof::format::frame::Frame;
use inferprof::format::{FIRST_VERSION_WITH_EXCEPTIONS, LOG_EXTENSION, LOG_MAGIC, VERSION};
use inferprof_profile::{Format, Run, Time};

use super::frames::Part;
use crate::Cause;

pub fn is_named_like_log(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| extension == LOG_EXTENSION)
}

/// Returns the run of the log that starts with `head`.
pub fn identify(path: &Path, head: &[u8]) -> Result<Run, Cause> {
    let version = version(head)?;
    // The file's name stands in for the id when the file is cut before its metadata.
    let name = path.file_prefix().unwrap_or_default();
    let mut run = Run {
        id: name.to_string_lossy().into_owned(),
        format: Format::Recording,
        ..Run::default()
    };
    run.capabilities.knows_exceptions = version >= FIRST_VERSION_WITH_EXCEPTIONS;
    let head = Part::Memory(head.to_vec());
    let mut position = 0;
    head.visit(head.body(), |_, frame| {
        position += 1;
        match frame {
            // A log opens with its metadata and a reading of the clocks.
            _ if position > 2 => {}
            Frame::Metadata(pairs) => {
                if let Some(id) = value_of("run", &pairs) {
                    run.id = id;
                }
                run.label = value_of("label", &pairs);
            }
            Frame::Clock { unix_ns, .. } => run.started = Some(Time(unix_ns as i64)),
            _ => {}
        }
        Ok(())
    })?;
    Ok(run)
}

/// Accepts a header that is cut short, since a log may be cut anywhere.
fn version(head: &[u8]) -> Result<u32, Cause> {
    let (magic, rest) = head.split_at(head.len().min(LOG_MAGIC.len()));
    if !LOG_MAGIC.starts_with(magic) {
        return Err(Cause::Foreign);
    }
    match rest.first_chunk().copied().map(u32::from_le_bytes) {
        Some(version) if version > VERSION => Err(Cause::TooNew(version)),
        version => Ok(version.unwrap_or(VERSION)),
    }
}

fn value_of(wanted: &str, pairs: &[(&str, &str)]) -> Option<String> {
    let (_, value) = pairs.iter().find(|(key, _)| *key == wanted)?;
    Some((*value).to_owned())
}
