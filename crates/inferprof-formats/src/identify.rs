//! What a file is, judging by how it starts.

use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use inferprof_profile::Time;

use crate::error::Cause;
use crate::reader::{Head, Identity, Reader};
use crate::readers::READERS;
use crate::{confinement, foreign, input};

const HEAD_BYTES: u64 = 128 << 10;

pub struct IdentifiedFile {
    pub path: PathBuf,
    pub reader: &'static Reader,
    pub identity: Identity,
}

pub fn identify(path: &Path) -> Result<IdentifiedFile, Cause> {
    let metadata = confinement::metadata(path)?;
    if !metadata.is_file() {
        return Err(Cause::NotAFile);
    }
    let bytes = input::read_up_to(path, HEAD_BYTES)?;
    let text = String::from_utf8_lossy(&bytes);
    let head = Head {
        path,
        bytes: &bytes,
        text: text.trim_start_matches('\u{feff}').trim_start(),
        written: time_written(&metadata),
    };
    if head.text.is_empty() {
        return Err(Cause::Empty);
    }
    for reader in READERS {
        if let Some(identity) = (reader.recognise)(&head)? {
            if !identity.is_certain
                && let Some(cause) = foreign::of_file(&head)
            {
                return Err(cause);
            }
            return Ok(IdentifiedFile {
                path: path.to_owned(),
                reader,
                identity,
            });
        }
    }
    if is_utf16(&bytes) {
        return Err(Cause::Unreadable(
            "the file is UTF-16; save it as UTF-8".into(),
        ));
    }
    Err(foreign::of_file(&head).unwrap_or(Cause::Foreign))
}

fn time_written(metadata: &Metadata) -> Option<Time> {
    let since_epoch = metadata.modified().ok()?.duration_since(UNIX_EPOCH).ok()?;
    Some(Time(since_epoch.as_nanos() as i64))
}

/// Such a file starts with a byte order mark, or with JSON whose second byte is zero.
fn is_utf16(bytes: &[u8]) -> bool {
    matches!(
        bytes,
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [b'{' | b'[', 0, ..]
    )
}
