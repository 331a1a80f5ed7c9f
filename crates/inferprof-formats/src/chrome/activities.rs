//! The arguments with which PyTorch's profiler describes work on a device.

use inferprof_profile::{Activity, ActivityClass, ActivityKind, Bytes, Configuration, Profile};

use super::event::{Event, integer};
use crate::builder::ProfileBuilder;
use crate::file_ids::{FileIds, Part};

/// These arguments say how a kernel was launched. The others are ids, or follow from these.
const CONFIGURATION: [&str; 5] = [
    "grid",
    "block",
    "registers per thread",
    "shared memory",
    "est. achieved occupancy %",
];

/// Returns the activity, which has no time yet, and its correlation id. An event that only happens to have the
/// category of an activity gives None.
#[inline]
pub fn parse(
    event: &Event,
    class: ActivityClass,
    part: Part,
    builder: &mut ProfileBuilder,
    file_ids: &mut FileIds,
) -> Option<(Activity, Option<i64>)> {
    let [device, stream, correlation, bytes, size, direction] = event.args([
        "device",
        "stream",
        "correlation",
        "bytes",
        "size",
        "direction",
    ]);
    device.or(stream).or(correlation)?;
    let names = &mut builder.profile.names;
    let name = names.intern(&event.name);
    let bytes = integer(bytes.or(size)).unwrap_or(0).max(0) as u64;
    let kind = match class {
        ActivityClass::Graph => ActivityKind::Graph,
        ActivityClass::Kernel => ActivityKind::KERNEL,
        ActivityClass::Memcpy => {
            // MTIA gives all copies one name, and their direction in an argument.
            let telling = direction.map_or(name, |text| names.intern(text.bare()));
            builder.copy_kind(telling).with_bytes(bytes)
        }
        ActivityClass::Memset => ActivityKind::Memset {
            bytes: Bytes::new(bytes),
        },
    };
    let thread = event.thread();
    let device = part.qualify(integer(device).unwrap_or(thread.pid.max(0)));
    let activity = Activity {
        device: file_ids.device(&mut builder.profile, device),
        stream: integer(stream).unwrap_or(thread.tid),
        kind,
        name,
        ..Activity::default()
    };
    Some((activity, integer(correlation).map(|id| part.qualify(id))))
}

pub fn add_configuration(profile: &mut Profile, event: &Event, activity: &Activity) {
    let mut members = serde_json::Map::new();
    for (key, text) in CONFIGURATION.into_iter().zip(event.args(CONFIGURATION)) {
        // The text of a value may reach past its end, so only the first value in it is read.
        let values = text.map(|text| serde_json::Deserializer::from_str(text.0).into_iter());
        if let Some(Ok(value)) = values.and_then(|mut values| values.next()) {
            members.insert(key.to_owned(), value);
        }
    }
    if !members.is_empty() {
        let text = serde_json::Value::Object(members).to_string();
        profile.configurations.push(Configuration {
            start: activity.interval.start,
            stream: activity.stream(),
            arguments: profile.names.intern(&text),
        });
    }
}
