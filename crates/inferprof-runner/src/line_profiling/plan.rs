//! Which lines a command is to time, and whether it must run again for more of them.

use std::path::PathBuf;
use std::process::Command;

use inferprof::internal::{variable, variables};
use inferprof_analysis::lines::LineReport;
use serde::{Deserialize, Serialize};

use super::{analysis_file, environment};
use crate::Error;

/// Each rerun reaches one level deeper among functions that are called only once, and costs a whole run.
const DEFAULT_RERUNS: u8 = 2;

/// What the user asks of line profiling.
#[derive(Clone, Debug, Default)]
pub struct LineRequest {
    /// These name the functions to time, such as `pkg.mod.Class.method`.
    pub targets: Vec<String>,
    /// If this is set, the functions that heavy lines call are timed too.
    pub drill_down: bool,
    /// A line with more than this percentage of its function is followed alone.
    pub drill_down_threshold: Option<u8>,
    /// Drill-down starts from the ranges that this result of `analyze --json` blames.
    pub analysis_file: Option<PathBuf>,
    pub max_reruns: Option<u8>,
}

/// A function that drill-down has reached.
#[derive(Clone, PartialEq, Eq)]
pub struct Followed {
    file: String,
    qualified_name: String,
}

impl Followed {
    pub fn all_in(report: &LineReport) -> Vec<Self> {
        let timed = report.functions.iter().map(|function| &function.timed);
        timed
            .filter(|timed| timed.followed)
            .map(|timed| Self {
                file: timed.file.clone(),
                qualified_name: timed.name.clone(),
            })
            .collect()
    }
}

/// This says where drill-down starts. By default it chooses for itself.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Start {
    /// It starts from the code in these ranges.
    pub ranges: Vec<String>,
    /// The program steps through an engine, so it starts as in that engine's server: from the preset's host sections.
    #[serde(default)]
    pub in_engine: bool,
}

pub struct LineProfiling {
    request: LineRequest,
    start: Start,
    /// These functions have probes from the start.
    followed: Vec<Followed>,
    reruns_left: u8,
}

impl LineProfiling {
    pub fn new(request: LineRequest, start: Start, followed: Vec<Followed>) -> Self {
        Self {
            reruns_left: request.max_reruns.unwrap_or(DEFAULT_RERUNS),
            request,
            start,
            followed,
        }
    }

    /// Returns None if neither the request nor the environment asks for line profiling.
    pub fn if_asked_for(request: &LineRequest) -> Result<Option<Self>, Error> {
        let ranges = match &request.analysis_file {
            Some(path) => analysis_file::blamed_ranges(path)?,
            None => Vec::new(),
        };
        let start = Start {
            ranges,
            in_engine: false,
        };
        let lines = Self::new(request.clone(), start, Vec::new());
        let is_asked_for = lines.targets().is_some()
            || lines.drills_down()
            || environment::asks_for_line_profiling();
        Ok(is_asked_for.then_some(lines))
    }

    fn targets(&self) -> Option<String> {
        let targets = &self.request.targets;
        (!targets.is_empty()).then(|| targets.join(","))
    }

    fn drills_down(&self) -> bool {
        self.request.drill_down
            || self.request.drill_down_threshold.is_some()
            || !self.start.ranges.is_empty()
    }

    pub fn apply_to(&self, command: &mut Command) {
        if let Some(targets) = self.targets() {
            command.env(variables::LINES, targets);
        }
        if self.drills_down() {
            command.env(variables::DRILL_DOWN, "1");
        }
        if let Some(percent) = self.request.drill_down_threshold {
            command.env(variables::DRILL_DOWN_THRESHOLD, percent.to_string());
        }
        let followed: Vec<_> = self
            .followed
            .iter()
            .map(|function| [&function.file, &function.qualified_name])
            .collect();
        // The plan is also what makes `inferprof.pth` start line profiling in each Python of the command.
        let plan = serde_json::json!({
            "ranges": self.start.ranges,
            "in_engine": self.start.in_engine,
            "followed": followed,
        });
        command
            .env(variables::LINES_PLAN, plan.to_string())
            .env_remove(variables::LINES_STARTED);
    }

    /// Returns the warning for a command that recorded nothing at all.
    pub fn reached_no_process(&self) -> String {
        let targets = self.targets().or_else(|| variable(&[variables::LINES]));
        format!(
            "nothing was recorded, so {} got no hits: the command started no Python process that has inferprof \
             installed, runs without -S and inherits the INFERPROF_ variables",
            targets.as_deref().unwrap_or("line profiling")
        )
    }

    /// Returns whether to run again, now with probes from the start in all that `report` has reached.
    pub fn plans_rerun(&mut self, report: &LineReport) -> bool {
        let mut new = Followed::all_in(report);
        new.retain(|function| !self.followed.contains(function));
        let reruns = self.reruns_left > 0 && !new.is_empty() && report.deserves_rerun();
        if reruns {
            self.reruns_left -= 1;
        }
        self.followed.extend(new);
        reruns
    }
}
