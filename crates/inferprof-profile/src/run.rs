//! What a run is called, where it was read from, and what its files can tell.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use borsh::{BorshDeserialize, BorshSerialize};
use serde::Serialize;

use crate::engine::Engine;
use crate::time::{Nanos, Time};
use crate::units::date;
use crate::work::Exit;

/// Pairs a key of Reactor's `_meta.json` with our key for the same fact, where the two differ.
pub const REACTOR_METADATA_NAMES: [(&str, &str); 3] = [
    ("hostname", "host"),
    ("command_line", "command"),
    ("cuda_device_name", "gpu_names"),
];

/// Says what a run's files can tell. Analyses ask this, and never which format the files had.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Capabilities {
    /// A tracer was attached, which slows the host.
    pub traced: bool,
    /// Each section says whether the host's or the GPU's clock timed it.
    pub knows_clocks: bool,
    /// A run that names no GPU really had none.
    pub knows_gpu_absence: bool,
    /// Single durations are kept, and not only their statistics.
    pub has_samples: bool,
    /// Each section says whether an exception ended it.
    pub knows_exceptions: bool,
    /// Processes carry their host and pid, so that several logs of one process can be told from several processes.
    pub identifies_processes: bool,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, BorshSerialize, BorshDeserialize,
)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    #[default]
    Recording,
    Chrome,
    Kineto,
    Nsys,
    /// The file is the JSON of rocprof's first version.
    Rocprof,
    /// The file is rocprofv3's JSON, or its database, which is called rocpd.
    Rocprofv3,
    /// The file is the protocol buffer of XLA's profiler, which JAX and TensorFlow use.
    Xplane,
    CbTiming,
    Reactor,
    /// The file is a CSV of statistics.
    Summary,
    LineProfiler,
}

impl Format {
    /// Returns whether a tracer of GPU work wrote the file.
    pub fn is_gpu_trace(self) -> bool {
        matches!(
            self,
            Self::Kineto | Self::Nsys | Self::Rocprof | Self::Rocprofv3 | Self::Xplane
        )
    }
}

/// Describes one file that a profile was read from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    pub path: PathBuf,
    /// The reader added this to the file's times, to put them on the profile's axis.
    pub clock_offset: Nanos,
}

#[derive(Clone, Debug, Default, Serialize, BorshSerialize, BorshDeserialize)]
pub struct Run {
    pub id: String,
    pub label: Option<String>,
    pub format: Format,
    /// Only some formats state this.
    #[serde(rename = "started_unix_ns")]
    pub started: Option<Time>,
    /// Each key has the value that it has in the earliest process that has one.
    pub metadata: BTreeMap<String, String>,
    /// Only a run that inferprof launched has this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit: Option<Exit>,
    /// This names the exception that ended one of its processes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub crash: Option<String>,
    #[serde(skip)]
    pub capabilities: Capabilities,
    #[serde(skip)]
    #[borsh(skip)]
    pub engine: Option<Engine>,
    /// The trace has work on a device that we cannot read. This is what it calls the device or that work.
    #[serde(skip)]
    pub unread_device: Option<String>,
    /// XLA ran the GPU's work, as it does for JAX and TensorFlow, so PyTorch's settings are no remedy.
    #[serde(skip)]
    pub uses_xla: bool,
}

impl Run {
    /// Returns the command that the user started. A worker's own is one that only its parent can use.
    pub fn command(&self) -> Option<&str> {
        let launched = self.metadata.get("launched_as");
        launched
            .or(self.metadata.get("command"))
            .map(String::as_str)
    }

    /// Says how the run failed, if it is known to have. A command may well survive a crash of one of its processes.
    pub fn failure(&self) -> Option<String> {
        match self.exit {
            Some(exit) if !exit.has_failed() => None,
            Some(exit) => Some(format!("exit code {}", exit.code)),
            None => self.crash.clone(),
        }
    }
}

impl fmt::Display for Run {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}", self.id)?;
        if let Some(label) = &self.label {
            write!(out, " ({label})")?;
        }
        if let Some(started) = self.started {
            write!(out, ", {}", date(started))?;
        }
        Ok(())
    }
}
