//! The main JSON file, which has every sample of every section.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use inferprof_analysis::sections::{Clock, PathFilter, Samples, SectionSamples};
use inferprof_profile::{Exit, Nanos, PathId, Time, Work};
use serde::{Serialize, Serializer};

use super::timestamp;
use crate::units::direction;

#[derive(Serialize)]
struct File<'a> {
    timestamp: f64,
    timestamp_iso: String,
    output_dir: &'a str,
    total_sections: usize,
    total_samples: usize,
    inferprof: Extension<'a>,
    #[serde(serialize_with = "by_path")]
    sections: Vec<Section<'a>>,
}

/// This holds what we read back from the file, and Reactor ignores.
#[derive(Serialize)]
struct Extension<'a> {
    run: &'a str,
    label: Option<&'a str>,
    metadata: BTreeMap<String, String>,
    /// In the file, a metric is a pair: its value, and the direction in which it improves.
    metrics: BTreeMap<&'a str, (f64, Option<&'static str>)>,
    #[serde(skip_serializing_if = "Option::is_none")]
    exit: Option<Exit>,
    #[serde(skip_serializing_if = "Option::is_none")]
    crash: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    work: Option<&'a Work>,
}

#[derive(Serialize)]
struct Section<'a> {
    #[serde(skip)]
    path: String,
    key: &'a str,
    parent_path: String,
    #[serde(serialize_with = "in_seconds")]
    samples: &'a [Nanos],
    count: usize,
    total_seconds: f64,
    mean_seconds: f64,
    min_seconds: f64,
    max_seconds: f64,
    /// The last two keys are ours. The clock is left out for the host's.
    #[serde(skip_serializing_if = "Option::is_none")]
    clock: Option<Clock>,
    /// The names are given where one has a slash, since the path could not be split again.
    #[serde(skip_serializing_if = "Option::is_none")]
    names: Option<Vec<&'a str>>,
}

/// `samples` must hold one run.
pub fn write_samples(
    samples: &Samples,
    time: Time,
    folder: &str,
    mut out: &mut dyn Write,
) -> io::Result<()> {
    let sections = sections(samples);
    let file = File {
        timestamp: timestamp::seconds(time),
        timestamp_iso: timestamp::iso(time),
        output_dir: folder,
        total_sections: sections.len(),
        total_samples: sections.iter().map(|section| section.count).sum(),
        inferprof: extension(samples),
        sections,
    };
    serde_json::to_writer_pretty(&mut out, &file)?;
    writeln!(out)
}

fn extension(samples: &Samples) -> Extension<'_> {
    let summary = &samples.runs[0];
    let mut metadata = summary.run.metadata.clone();
    if summary.is_traced() {
        metadata.insert("traced".into(), "true".into());
    }
    let mut metrics = BTreeMap::new();
    for (name, metric) in &samples.metrics {
        let better = metric.better.map(direction);
        metrics.insert(name.as_str(), (metric.run_values[0], better));
    }
    Extension {
        run: &summary.run.id,
        label: summary.run.label.as_deref(),
        metadata,
        metrics,
        exit: summary.run.exit,
        crash: summary.run.crash.as_deref(),
        work: summary.work.as_ref(),
    }
}

fn sections(samples: &Samples) -> Vec<Section<'_>> {
    let mut taken_paths = BTreeSet::new();
    let mut sections = Vec::new();
    for (path, durations) in samples.kept(&PathFilter::default()) {
        let Some(mut section) = section(names(samples, path), durations) else {
            continue;
        };
        // A section `a/b` and a section `b` inside `a` would have one key, so the second gets our spelling, with a
        // slash at its end.
        if taken_paths.contains(&section.path) {
            section.path = samples.paths.text(path, &samples.names) + "/";
        }
        taken_paths.insert(section.path.clone());
        sections.push(section);
    }
    sections
}

/// Returns the entry for a section, unless it has no samples.
fn section<'a>(names: Vec<&'a str>, section: &'a SectionSamples) -> Option<Section<'a>> {
    let samples = section.timed().exact();
    let (&key, parents) = names.split_last()?;
    let total_seconds = samples.iter().copied().sum::<Nanos>().seconds();
    let has_slash = names.iter().any(|name| name.contains('/'));
    Some(Section {
        // Reactor joins the names without escaping.
        path: names.join("/"),
        key,
        parent_path: parents.join("/"),
        samples,
        count: samples.len(),
        total_seconds,
        mean_seconds: total_seconds / samples.len() as f64,
        min_seconds: samples.iter().min()?.seconds(),
        max_seconds: samples.iter().max()?.seconds(),
        clock: Some(section.clock()).filter(|&clock| clock != Clock::Host),
        names: has_slash.then_some(names),
    })
}

/// Returns the names along `path`, outermost first.
fn names(samples: &Samples, path: PathId) -> Vec<&str> {
    let name = |part| &samples.names[samples.paths.name(part)];
    let mut names: Vec<_> = samples.paths.ancestry(path).map(name).collect();
    names.reverse();
    names
}

fn by_path<S: Serializer>(sections: &[Section], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(sections.iter().map(|section| (&section.path, section)))
}

fn in_seconds<S: Serializer>(samples: &[Nanos], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(samples.iter().map(|sample| sample.seconds()))
}
