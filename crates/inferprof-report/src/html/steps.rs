//! Step time against load, with the slow steps and their causes in the words of `inferprof explain`.

use inferprof_analysis::serving::LoadKind;
use inferprof_analysis::slow_steps::{ChartedStep, Explanation, JudgedStep, StepChart};
use inferprof_profile::Nanos;
use serde::Serialize;

use super::details::Facts;
use super::links::{LinkedBlock, Linker};
use crate::explain;
use crate::serving::{phase_title, steps_page, steps_table};
use crate::units::{count, counted, length};

/// `explain` lists as many by default.
const SLOWEST_LISTED: usize = 10;

#[derive(Serialize)]
pub struct Steps {
    scope: String,
    charts: Vec<Chart>,
    explanation: Vec<LinkedBlock>,
    phases: Vec<LinkedBlock>,
}

#[derive(Serialize)]
struct Chart {
    title: String,
    /// Without a load, the steps are drawn by their numbers.
    load: Option<&'static str>,
    points: Vec<Point>,
}

#[derive(Serialize)]
struct Point {
    number: usize,
    time: Nanos,
    #[serde(skip_serializing_if = "Option::is_none")]
    load: Option<u32>,
    /// The step starts here in the timeline, on this track.
    #[serde(skip_serializing_if = "Option::is_none")]
    start: Option<Nanos>,
    #[serde(skip_serializing_if = "Option::is_none")]
    track: Option<usize>,
    /// Only a slow step has these two.
    #[serde(skip_serializing_if = "Option::is_none")]
    cause: Option<&'static str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    facts: Facts,
}

impl Steps {
    /// Returns `None` if nothing called `step()`.
    pub fn of(linker: &Linker) -> Option<Self> {
        let page = linker.page;
        let explanation = page.served.explanation.as_ref()?;
        let charts = page.served.charts.iter();
        let mut phases = steps_page(&page.sections.steps, true);
        if phases.blocks().is_empty() {
            phases.table("Steps", steps_table(&page.sections.steps));
        }
        Some(Self {
            scope: format!("The charts and the slow steps are {}.", page.served_scope()),
            charts: charts
                .map(|chart| Chart::of(chart, explanation, linker))
                .collect(),
            explanation: linker.blocks(&explain::page(explanation, SLOWEST_LISTED)),
            phases: linker.blocks(&phases),
        })
    }
}

impl Chart {
    fn of(chart: &StepChart, explanation: &Explanation, linker: &Linker) -> Self {
        let mut title = format!(
            "{}: {}",
            phase_title(&chart.phase, chart.role.as_deref()),
            counted(chart.count, "step", "steps")
        );
        if chart.steps.len() < chart.count {
            title += &format!(", {} of them drawn", count(chart.steps.len()));
        }
        let point = |step: &ChartedStep| {
            let slow = step.slow.map(|index| &explanation.slow_steps[index]);
            let start = linker.times(step.interval).map(|[start, _]| start);
            Point {
                number: step.number,
                time: step.interval.length(),
                load: step.load,
                start,
                track: linker.track_of_steps(step.lane),
                cause: slow.and_then(JudgedStep::cause).map(|cause| cause.name()),
                facts: slow
                    .map(|slow| facts(slow, explanation))
                    .unwrap_or_default(),
            }
        };
        Self {
            title,
            load: chart.load.map(|kind| match kind {
                LoadKind::Tokens => "tokens",
                LoadKind::Batch => "batch",
            }),
            points: chart.steps.iter().map(point).collect(),
        }
    }
}

fn facts(step: &JudgedStep, explanation: &Explanation) -> Facts {
    let place = step
        .diagnosis
        .as_ref()
        .and_then(|diagnosis| diagnosis.place.as_ref());
    let facts = [
        ("Expected", Some(length(step.expected))),
        ("Cause", step.cause().map(|cause| cause.name().to_owned())),
        ("Evidence", explain::evidence(step)),
        (
            "Section",
            Some(
                step.section()
                    .unwrap_or(explain::OUTSIDE_SECTIONS)
                    .to_owned(),
            ),
        ),
        ("Where", place.map(explain::place)),
        ("Process", explain::process(explanation, step.process)),
    ];
    let known = facts
        .into_iter()
        .filter_map(|(name, value)| Some([name.to_owned(), value?]));
    known.collect()
}
