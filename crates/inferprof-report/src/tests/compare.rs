use inferprof_analysis::compare::{Comparison, Gate, RunFigures};
use inferprof_analysis::sections::PathFilter;
use inferprof_profile::SpanTime;
use insta::assert_snapshot;
use serde_json::Value;

use super::support::{Recording, written};
use crate::compare::{page, write_json};

fn run(forward: i64, other_section: &str) -> RunFigures {
    let mut run = Recording::new();
    for start in (0..20).map(|step| step * 1000) {
        run.span(&["step"], start, start + forward + 20, SpanTime::Host);
        run.span(&["step", "forward"], start, start + forward, SpanTime::Host);
        run.span(&[other_section], start + 900, start + 910, SpanTime::Host);
    }
    run.throughput(40_000.0 / forward as f64);
    RunFigures::new(&run.samples(), &PathFilter::default())
}

/// Returns a comparison in which `forward` regressed, and one section took the place of another.
fn comparison() -> Comparison {
    let baseline = [79, 80, 81].map(|forward| run(forward, "log"));
    let new = [119, 120, 121].map(|forward| run(forward, "emit"));
    Gate::default().compare([&baseline, &new], &PathFilter::default())
}

/// Rounds every fraction, since the last digits of a logarithm differ between platforms.
fn rounded(value: Value) -> Value {
    match value {
        Value::Number(number) if number.is_f64() => {
            serde_json::from_str(&format!("{:.3e}", number.as_f64().unwrap())).unwrap()
        }
        Value::Array(items) => items.into_iter().map(rounded).collect(),
        Value::Object(members) => members
            .into_iter()
            .map(|(key, value)| (key, rounded(value)))
            .collect(),
        other => other,
    }
}

#[test]
fn text() {
    assert_snapshot!(page(&comparison(), None, false).text());
}

#[test]
fn markdown() {
    assert_snapshot!(page(&comparison(), Some(1), true).markdown());
}

#[test]
fn json() {
    let text = written(|out| write_json(&comparison(), None, out));
    assert_snapshot!(format!(
        "{:#}",
        rounded(serde_json::from_str(&text).unwrap())
    ));
}
