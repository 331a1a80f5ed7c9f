//! What Reactor's JSON and CSV files have in common.

use std::path::Path;

use inferprof_profile::{PathId, Profile, REACTOR_METADATA_NAMES};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::{Cause, input};

pub fn parse<T: DeserializeOwned>(path: &Path) -> Result<T, Cause> {
    let bytes = input::read_whole(path, &|_| ())?;
    let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    serde_json::from_slice(json)
        .map_err(|error| Cause::Unreadable(format!("not valid as one of Reactor's files: {error}")))
}

pub fn add_path<'a>(profile: &mut Profile, names: impl Iterator<Item = &'a str>) -> PathId {
    names.fold(PathId::ROOT, |parent, name| profile.add_path(parent, name))
}

/// Takes the run's metadata from a `_meta.json`, which may be missing.
pub fn read_metadata(path: &Path, profile: &mut Profile) {
    for (key, value) in parse::<Map<String, Value>>(path).unwrap_or_default() {
        let text = match value {
            _ if key.contains("timestamp") => continue,
            Value::Array(_) | Value::Null => continue,
            Value::String(text) => text,
            other => other.to_string(),
        };
        let renamed = REACTOR_METADATA_NAMES
            .iter()
            .find(|(theirs, _)| *theirs == key);
        let name = renamed.map_or(key.as_str(), |(_, ours)| ours);
        profile.run.metadata.insert(name.to_owned(), text);
    }
}
