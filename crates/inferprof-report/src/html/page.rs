//! The results that a page is made from.

use inferprof_analysis::compare::Comparison;
use inferprof_analysis::gpu::replay::WhatIf;
use inferprof_analysis::lines::LineReport;
use inferprof_analysis::sections::{SectionReport, Shape};
use inferprof_analysis::tracks::{SectionLinks, Tracks};
use inferprof_analysis::{AnalyzeResult, Served};
use inferprof_profile::Warning;

use crate::optimize;
use crate::shell::recorded_command;
use crate::units::length;

pub struct Page<'a> {
    pub title: String,
    pub sections: SectionReport,
    pub shapes: Vec<Shape>,
    pub outcome: AnalyzeResult,
    pub tracks: Option<Tracks>,
    pub section_links: SectionLinks,
    pub served: Served,
    /// If this is false, the timeline shows a kernel trace, and `served` the recording that it was kept beside.
    pub served_is_in_timeline: bool,
    pub what_if: Option<WhatIf>,
    pub lines: Option<LineReport>,
    pub comparison: Option<&'a Comparison>,
    pub optimization: Option<optimize::View<'a>>,
    pub warnings: Vec<Warning>,
}

impl Page<'_> {
    /// Returns the command that would time the lines of the latest run.
    pub(super) fn lines_command(&self) -> String {
        let latest = self.sections.runs.last();
        let recorded = latest.and_then(|summary| recorded_command(&summary.run));
        let command = recorded.as_deref().unwrap_or("python your_program.py");
        format!("inferprof run --drill-down -- {command}")
    }

    /// Returns the words that say which time the single steps and requests are from.
    pub(super) fn served_scope(&self) -> String {
        let Served { run, extent, .. } = &self.served;
        format!("over {} of run {run}", length(extent.length()))
    }
}
