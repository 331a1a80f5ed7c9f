//! The object that `compare --json` and `bench --json` print.

use std::collections::BTreeMap;
use std::io::{self, Write};

use inferprof_analysis::compare::{
    Comparison, Estimate, Figure, GateResult, Row, RowKind, Sides, Status,
};
use serde::Serialize;

use super::doubts::reasons;
use super::wording::summary;
use crate::units::milliseconds;

#[derive(Serialize)]
pub struct ComparisonJson<'a> {
    result: GateResult,
    summary: String,
    reasons: Vec<String>,
    more_runs: Option<usize>,
    threshold: f64,
    runs: Sides<usize>,
    regressions: Vec<&'a String>,
    sections: BTreeMap<&'a str, RowJson<'a>>,
    metrics: BTreeMap<&'a str, RowJson<'a>>,
    whole: BTreeMap<&'a str, RowJson<'a>>,
}

#[derive(Serialize)]
struct RowJson<'a> {
    #[serde(flatten)]
    typical: EstimateJson,
    status: Status,
    matters: bool,
    decided_by: Figure,
    mean: Option<EstimateJson>,
    p99: Option<EstimateJson>,
    explained_by: Option<&'a str>,
}

/// A row without an estimate has the same keys, and null for each.
#[derive(Serialize)]
struct EstimateJson {
    #[serde(flatten)]
    values: Values,
    change: Option<f64>,
    interval: Option<[f64; 2]>,
    p_value: Option<f64>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Values {
    Section {
        baseline_ms: Option<f64>,
        new_ms: Option<f64>,
    },
    Metric {
        baseline: Option<f64>,
        new: Option<f64>,
    },
}

pub fn write_json(
    comparison: &Comparison,
    top_regressions: Option<usize>,
    out: impl Write,
) -> io::Result<()> {
    let result = to_json(comparison, top_regressions);
    crate::json::write(out, &comparison.warnings, result)
}

pub fn to_json(comparison: &Comparison, top_regressions: Option<usize>) -> ComparisonJson<'_> {
    let mut regressions = comparison.regressions();
    if let Some(top) = top_regressions {
        regressions.truncate(top);
    }
    ComparisonJson {
        result: comparison.outcome,
        summary: summary(comparison),
        reasons: reasons(comparison),
        more_runs: comparison.more_runs(),
        threshold: comparison.threshold,
        runs: comparison.runs,
        regressions: regressions.into_iter().map(|(name, _)| name).collect(),
        sections: rows(&comparison.sections),
        metrics: rows(&comparison.metrics),
        whole: rows(&comparison.whole),
    }
}

fn rows(rows: &BTreeMap<String, Row>) -> BTreeMap<&str, RowJson<'_>> {
    rows.iter()
        .map(|(name, row)| (name.as_str(), RowJson::new(row)))
        .collect()
}

impl<'a> RowJson<'a> {
    fn new(row: &'a Row) -> Self {
        let to_json = |estimate| EstimateJson::new(Some(estimate), row.kind);
        Self {
            typical: EstimateJson::new(row.typical, row.kind),
            status: row.status,
            matters: row.matters,
            decided_by: row.deciding,
            mean: row.mean.map(to_json),
            p99: row.p99.map(to_json),
            explained_by: row.explained_by.as_deref(),
        }
    }
}

impl EstimateJson {
    fn new(estimate: Option<Estimate>, kind: RowKind) -> Self {
        let baseline = estimate.map(|estimate| estimate.baseline);
        let new = estimate.map(|estimate| estimate.new);
        let values = match kind {
            RowKind::Section | RowKind::Whole => Values::Section {
                baseline_ms: baseline.map(milliseconds),
                new_ms: new.map(milliseconds),
            },
            RowKind::Metric => Values::Metric { baseline, new },
        };
        Self {
            values,
            change: estimate.map(|estimate| estimate.change),
            interval: estimate.map(|estimate| estimate.interval),
            p_value: estimate.map(|estimate| estimate.p_value),
        }
    }
}
