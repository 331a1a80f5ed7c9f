//! How each kernel was launched. Few questions need that, so it has a pass of its own over the kernels.

use inferprof_profile::{Configuration, Profile, Stream, Time};
use rusqlite::Result;
use serde_json::json;

use super::devices::Devices;
use crate::file_ids::FileIds;
use crate::sqlite::{Cell, Database};

const COLUMNS: [&str; 13] = [
    "start",
    "deviceId",
    "streamId",
    "globalPid",
    "gridX",
    "gridY",
    "gridZ",
    "blockX",
    "blockY",
    "blockZ",
    "registersPerThread",
    "staticSharedMemory",
    "dynamicSharedMemory",
];

/// The arguments get the names that PyTorch's profiler gives them.
pub fn read(
    database: &Database,
    devices: &Devices,
    profile: &mut Profile,
    file_ids: &mut FileIds,
) -> Result<()> {
    database.each("CUPTI_ACTIVITY_KIND_KERNEL", COLUMNS, |cells| {
        let [start, device, stream, process, figures @ ..] = cells;
        let [sizes @ .., registers, fixed, dynamic] = figures.map(Cell::integer);
        let (Some(start), Some(_)) = (start.integer(), sizes[0]) else {
            return;
        };
        let arguments = json!({
            "grid": sizes[..3],
            "block": sizes[3..],
            "registers per thread": registers,
            "shared memory": fixed.unwrap_or(0).saturating_add(dynamic.unwrap_or(0)),
        });
        let stream = Stream {
            device: file_ids.device(profile, devices.index(process, device)),
            number: stream.integer().unwrap_or(0),
        };
        profile.configurations.push(Configuration {
            start: Time(start),
            stream,
            arguments: profile.names.intern(&arguments.to_string()),
        });
    })
}
