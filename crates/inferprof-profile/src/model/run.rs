use std::collections::BTreeMap;

use serde::Serialize;

use super::Time;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    #[default]
    Recording,
    Chrome,
    Kineto,
    Nsys,
    CbTiming,
    Reactor,
    /// A CSV of statistics.
    Summary,
    LineProfiler,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Run {
    pub id: String,
    pub label: Option<String>,
    pub format: Format,
    /// Where the format says so.
    #[serde(rename = "started_unix_ns")]
    pub started: Option<Time>,
    /// For each key, the value in the earliest process that has one.
    pub metadata: BTreeMap<String, String>,
}
