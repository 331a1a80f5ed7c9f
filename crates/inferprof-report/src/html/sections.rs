//! The section tree, with each section's distribution and where its lines are.

use std::collections::BTreeMap;

use inferprof_analysis::sections::{Clock, SectionReport, SectionRow, SectionStatistics, Shape};
use inferprof_analysis::tracks::LongestCall;
use inferprof_profile::Nanos;
use serde::Serialize;

use super::links::{Link, Linker};
use super::page::Page;
use crate::document::HtmlBlock;
use crate::sections::{caveats, extras_page};
use crate::units::count;

/// More sections would make the page slow to open.
pub const MOST_SECTIONS: usize = 1000;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SectionTree<'a> {
    rows: Vec<Row<'a>>,
    note: String,
    extras: Vec<HtmlBlock>,
    lines_command: String,
}

#[derive(Serialize)]
struct Row<'a> {
    name: &'a str,
    path: String,
    depth: usize,
    figures: Option<Figures>,
    shape: Option<Charts<'a>>,
    /// For the script, a place is a pair: the index of a function, and a line.
    lines: Option<(usize, u32)>,
    longest: Option<Longest>,
}

/// This is a section's longest call in the timeline.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Longest {
    link: Link,
    time: Nanos,
    is_maximum: bool,
}

/// All times are in nanoseconds.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Figures {
    clock: Clock,
    count: usize,
    total: Nanos,
    #[serde(rename = "self")]
    self_time: Nanos,
    suspended: Option<Nanos>,
    /// Only a report in which something was suspended has this.
    own_cost: Option<Nanos>,
    per_step: Option<f64>,
    mean: f64,
    p50: f64,
    p90: f64,
    p99: f64,
    max: f64,
}

#[derive(Serialize)]
struct Charts<'a> {
    min: f64,
    bins: &'a [usize],
    logarithmic: bool,
    /// For the script, each point is a pair: a mean and a maximum.
    course: Vec<[Nanos; 2]>,
}

impl<'a> SectionTree<'a> {
    /// Returns the tree of the rows that are `shown`, unless there are none.
    pub fn of(linker: &Linker<'a>, shown: &[&SectionRow]) -> Option<Self> {
        let page = linker.page;
        let report = &page.sections;
        if shown.is_empty() {
            return None;
        }
        let steps = report.step_count(steps_in_trace(page));
        let shapes = page.shapes.iter();
        let shapes: BTreeMap<_, _> = shapes.map(|shape| (shape.path.as_str(), shape)).collect();
        let lines = page.lines.as_ref();
        let places = lines.map(|lines| lines.places_of_sections(report, shown));
        let places = places.unwrap_or_default();
        let mut own_costs = BTreeMap::new();
        if has_suspensions(report) {
            own_costs.extend(
                report
                    .by_own_cost()
                    .into_iter()
                    .map(|(path, _, cost)| (path, cost)),
            );
        }
        let row = |row: &&SectionRow| {
            let path = report.full_path(row.path);
            let longest = page.section_links.longest_calls.get(&row.path);
            Row {
                name: report.name(row.path),
                depth: row.depth,
                figures: row.statistics.map(|section| {
                    Figures::new(&section, steps, own_costs.get(&row.path).copied())
                }),
                shape: shapes.get(path.as_str()).copied().map(Charts::new),
                lines: places.get(&row.path).copied(),
                longest: longest.and_then(|call| Longest::new(call, linker)),
                path,
            }
        };
        Some(Self {
            rows: shown.iter().map(row).collect(),
            note: note(report, shown.len(), steps),
            extras: extras_page(report).blocks(),
            lines_command: page.lines_command(),
        })
    }
}

/// Returns how many steps the analysis of the GPU found, warm-up included, if they are all of one phase.
fn steps_in_trace(page: &Page) -> Option<usize> {
    let steps = page.outcome.analysis.steps.as_ref()?;
    (steps.phases.len() <= 1).then(|| steps.count())
}

impl Longest {
    fn new(call: &LongestCall, linker: &Linker) -> Option<Self> {
        Some(Self {
            link: linker.call(call)?,
            time: call.time,
            is_maximum: call.is_maximum,
        })
    }
}

fn has_suspensions(report: &SectionReport) -> bool {
    report
        .sections()
        .any(|(_, section)| section.suspended > Nanos::ZERO)
}

fn note(report: &SectionReport, shown: usize, steps: Option<usize>) -> String {
    let all = report.rows.len();
    let mut sentences = caveats(report);
    if has_suspensions(report) {
        sentences.push(
            "Total and Self include the time suspended at an await, and Own cost does not.".into(),
        );
    }
    if shown < all {
        sentences.push(format!(
            "These are the {} of {} sections with the most time.",
            count(shown),
            count(all)
        ));
    }
    if let Some(steps) = steps {
        sentences.push(format!(
            "Per step is the total divided by all {} steps, warm-up included.",
            count(steps)
        ));
    }
    sentences.join(" ")
}

impl Figures {
    fn new(section: &SectionStatistics, steps: Option<usize>, own_cost: Option<Nanos>) -> Self {
        let time = section.time;
        Self {
            clock: section.clock,
            count: time.count,
            total: time.total,
            self_time: section.self_time,
            suspended: Some(section.suspended).filter(|&time| time > Nanos::ZERO),
            own_cost,
            per_step: steps.and_then(|steps| section.time_per_step(steps)),
            mean: time.mean,
            p50: time.p50,
            p90: time.p90,
            p99: time.p99,
            max: time.max,
        }
    }
}

impl<'a> Charts<'a> {
    fn new(shape: &'a Shape) -> Self {
        Self {
            min: shape.quartiles.min,
            bins: &shape.bins,
            logarithmic: shape.is_logarithmic,
            course: shape
                .course
                .iter()
                .map(|group| [group.mean, group.max])
                .collect(),
        }
    }
}
