//! The object that `report --json` prints.

use std::collections::BTreeMap;
use std::io::{self, Write};

use inferprof_analysis::compare::Comparison;
use inferprof_analysis::sections::{
    Clock, Distribution, MetricStatistics, RankTotal, RunSummary, SKETCH_ERROR, SectionReport,
    SectionStatistics,
};
use inferprof_profile::{HostOnly, PathId};
use serde::{Serialize, Serializer};

use crate::compare::{self, ComparisonJson};
use crate::json::{self, Object};
use crate::serving::{RequestsJson, StepsJson};
use crate::units::{direction, milliseconds};

/// The three objects are made while they are written, since all full paths together can be very large.
#[derive(Serialize)]
struct Report<'a, Sections, Metrics, Ranks> {
    runs: &'a [RunSummary],
    steady_state_skip: usize,
    /// A percentile may be off by this share of itself.
    percentile_error: f64,
    sections: Sections,
    hottest_by_mean: Vec<String>,
    hottest_by_p99: Vec<String>,
    metrics: Metrics,
    ranks: Ranks,
    steps: Vec<StepsJson<'a>>,
    requests: Option<RequestsJson<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    comparison: Option<ComparisonJson<'a>>,
}

#[derive(Serialize)]
struct Section<'a> {
    clock: Clock,
    count: usize,
    total_ms: f64,
    self_ms: f64,
    mean_ms: f64,
    min_ms: f64,
    p50_ms: f64,
    p90_ms: f64,
    p99_ms: f64,
    max_ms: f64,
    suspended_ms: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    fps: Option<f64>,
    /// Only a section that is timed on the GPU has this.
    #[serde(skip_serializing_if = "Option::is_none")]
    host: Option<HostTimes>,
    #[serde(skip_serializing_if = "Option::is_none")]
    host_only: Option<HostOnlyCounts<'a>>,
}

#[derive(Serialize)]
struct HostTimes {
    count: usize,
    total_ms: f64,
    mean_ms: f64,
    p50_ms: f64,
    p90_ms: f64,
    p99_ms: f64,
    max_ms: f64,
}

struct HostOnlyCounts<'a>(&'a BTreeMap<HostOnly, usize>);

#[derive(Serialize)]
struct Metric {
    value: f64,
    count: usize,
    better: Option<&'static str>,
}

#[derive(Serialize)]
struct RankSection {
    count: usize,
    total_ms: f64,
    mean_ms: f64,
}

pub fn write_json(
    report: &SectionReport,
    comparison: Option<&Comparison>,
    out: impl Write,
) -> io::Result<()> {
    let full_paths = |ranked: &[(PathId, SectionStatistics)]| {
        ranked
            .iter()
            .map(|(path, _)| report.full_path(*path))
            .collect()
    };
    let sections = report.sections().map(|(path, section)| {
        let host_only = report.host_only.get(&path).map(HostOnlyCounts);
        (report.full_path(path), Section::new(section, host_only))
    });
    let metrics = report
        .metrics
        .iter()
        .map(|metric| (&metric.name, Metric::new(metric)));
    let ranks = report.ranks.iter().map(|(rank, totals)| {
        let sections = totals
            .iter()
            .map(|(&path, total)| (report.full_path(path), RankSection::new(total)));
        (rank.to_string(), Object(sections))
    });
    let result = Report {
        runs: &report.runs,
        steady_state_skip: report.skip,
        percentile_error: if report.is_sketched() {
            SKETCH_ERROR
        } else {
            0.0
        },
        sections: Object(sections),
        hottest_by_mean: full_paths(&report.hottest_by_mean),
        hottest_by_p99: full_paths(&report.hottest_by_p99),
        metrics: Object(metrics),
        ranks: Object(ranks),
        steps: report.steps.iter().map(StepsJson::new).collect(),
        requests: report.requests.as_ref().map(RequestsJson::new),
        comparison: comparison.map(|comparison| compare::to_json(comparison, None)),
    };
    json::write(out, &report.warnings, result)
}

impl<'a> Section<'a> {
    fn new(section: &SectionStatistics, host_only: Option<HostOnlyCounts<'a>>) -> Self {
        let time = section.time;
        Self {
            clock: section.clock,
            count: time.count,
            total_ms: milliseconds(time.total.as_f64()),
            self_ms: milliseconds(section.self_time.as_f64()),
            mean_ms: milliseconds(time.mean),
            min_ms: milliseconds(time.min),
            p50_ms: milliseconds(time.p50),
            p90_ms: milliseconds(time.p90),
            p99_ms: milliseconds(time.p99),
            max_ms: milliseconds(time.max),
            suspended_ms: milliseconds(section.suspended.as_f64()),
            fps: section.fps,
            host: (section.clock != Clock::Host).then(|| HostTimes::new(section.host)),
            host_only,
        }
    }
}

impl HostTimes {
    fn new(host: Distribution) -> Self {
        Self {
            count: host.count,
            total_ms: milliseconds(host.total.as_f64()),
            mean_ms: milliseconds(host.mean),
            p50_ms: milliseconds(host.p50),
            p90_ms: milliseconds(host.p90),
            p99_ms: milliseconds(host.p99),
            max_ms: milliseconds(host.max),
        }
    }
}

impl Serialize for HostOnlyCounts<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let counts = self.0.iter();
        serializer.collect_map(counts.map(|(reason, count)| (<&str>::from(reason), count)))
    }
}

impl Metric {
    fn new(metric: &MetricStatistics) -> Self {
        Self {
            value: metric.value,
            count: metric.count,
            better: metric.better.map(direction),
        }
    }
}

impl RankSection {
    fn new(section: &RankTotal) -> Self {
        let total_ms = milliseconds(section.total.as_f64());
        Self {
            count: section.count,
            total_ms,
            mean_ms: total_ms / section.count as f64,
        }
    }
}
