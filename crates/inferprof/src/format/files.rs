//! The names of a recording's files, and how a log begins.

pub const VERSION: u32 = 3;
/// An older log does not say which of its sections raised.
pub const FIRST_VERSION_WITH_EXCEPTIONS: u32 = 3;
pub const LOG_MAGIC: &[u8; 8] = b"\x89INFPROF";
pub const LOG_HEADER_BYTES: usize = 12;

pub const LOG_EXTENSION: &str = "inferprof";
pub const BUFFER_EXTENSION: &str = "buffers";
/// The earlier parts of a rotated log have this extension, after the part's number.
pub const OLDER_EXTENSION: &str = "older";
/// The next part of a rotated log has this extension until it takes the log's name. It holds no
/// events.
pub const NEXT_EXTENSION: &str = "next";
/// The folder that lists the living processes of a run has this extension. It holds no events.
pub const ROSTER_EXTENSION: &str = "living";
/// `inferprof run` says how its command ended in a JSON file with this extension.
pub const EXIT_EXTENSION: &str = "exit";
/// While a folder has this file, nothing is recorded into it.
pub const PAUSE_FILE: &str = "paused";
/// While a folder has this file, it asks the processes that record there for a trace or for line
/// timings.
pub const ORDER_FILE: &str = ".order";
/// This ends the name of a PyTorch trace that `--gpu-trace` keeps beside the logs of its run.
pub const GPU_TRACE_ENDING: &str = ".gpu-trace.json.gz";

/// A process has this metadata key if its `record()` began the run, which is meant to end with that
/// process's log.
pub const OWNER_KEY: &str = "owns_run";
/// Under this metadata key a process names the exception that ended it, or its `record()` block.
pub const CRASH_KEY: &str = "crashed_with";
/// The metadata key of a device's name is this, followed by the device's index.
pub const DEVICE_NAME_KEY: &str = "device_name_";

/// A preset's sections have this category.
pub const PRESET_CATEGORY: &str = "preset";

/// Returns the bytes that every log begins with.
pub fn log_header() -> Vec<u8> {
    [LOG_MAGIC.as_slice(), &VERSION.to_le_bytes()].concat()
}
