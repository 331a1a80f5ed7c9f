//! Reactor's JSON file of samples. Ours have one more member, `inferprof`, for what Reactor's cannot hold.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use inferprof_profile::{
    Better, Exit, FileFlaw, Format, Interval, MetricSample, Nanos, Process, Profile, Run, SpanTime,
    Time, Untimed, Work,
};
use regex::Regex;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::files::{add_path, parse, read_metadata};
use crate::{Cause, json};

#[derive(Deserialize)]
struct File {
    sections: Map<String, Value>,
    #[serde(default)]
    inferprof: Ours,
}

#[derive(Deserialize)]
struct Section {
    /// The durations, in seconds.
    samples: Vec<f64>,
    clock: Option<String>,
    /// Reactor joins a path's names without escaping them, so we list the names where one of them has a `/`.
    names: Option<Vec<String>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Ours {
    metadata: BTreeMap<String, String>,
    /// Each metric has its value, and the way in which it improves.
    metrics: BTreeMap<String, (f64, Option<String>)>,
    exit: Option<Exit>,
    crash: Option<String>,
    work: Option<Work>,
}

/// Returns the run whose JSON starts with `head`, and the id of the recording that it was made from, if any.
pub fn identify(path: &Path, head: &str) -> Option<(Run, Option<String>)> {
    let has = |key: &str| head.contains(&format!("\"{key}\""));
    let has_samples = has("sections") && (has("total_samples") || has("samples"));
    if !has_samples || has("traceEvents") {
        return None;
    }
    let text = |key| serde_json::from_str(raw_member(head, key)?).ok();
    let started = raw_member(head, "timestamp").and_then(|seconds| json::scaled(seconds, 9));
    let file_name = path.file_name()?.to_string_lossy();
    let id = file_name.trim_end_matches(".gz").trim_end_matches(".json");
    let run = Run {
        id: id.to_owned(),
        label: text("label"),
        format: Format::Reactor,
        started: started.map(Time),
        ..Run::default()
    };
    Some((run, text("run")))
}

/// Finds a string or a number in the start of a file, which cannot be parsed by itself.
fn raw_member<'a>(head: &'a str, key: &str) -> Option<&'a str> {
    static MEMBER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#""(timestamp|run|label)"\s*:\s*("(?:[^"\\]|\\.)*"|[0-9.]+)"#)
            .expect("a valid pattern")
    });
    let found = MEMBER.captures_iter(head).find(|found| &found[1] == key)?;
    Some(found.get(2)?.as_str())
}

pub fn read(path: &Path, profile: &mut Profile) -> Result<Vec<FileFlaw>, Cause> {
    let file: File = parse(path)?;
    let meta_file = path.with_file_name(format!("{}_meta.json", profile.run.id));
    read_metadata(&meta_file, profile);
    profile.run.metadata.extend(file.inferprof.metadata);
    profile.run.exit = file.inferprof.exit;
    profile.run.crash = file.inferprof.crash;
    profile.stored_work = file.inferprof.work;
    profile.add_process(Process::default());
    for (full_path, section) in file.sections {
        add_section(profile, &full_path, section)
            .map_err(|problem| Cause::Unreadable(format!("section '{full_path}': {problem}")))?;
    }
    for (name, (value, better)) in file.inferprof.metrics {
        let better = better.map(|better| match better.as_str() {
            "higher" => Better::Higher,
            _ => Better::Lower,
        });
        profile.metrics.push(MetricSample {
            time: Time(0),
            name: profile.names.intern(&name),
            value,
            better,
        });
    }
    Ok(Vec::new())
}

fn add_section(profile: &mut Profile, full_path: &str, section: Value) -> Result<(), String> {
    let section: Section = serde_json::from_value(section).map_err(|error| error.to_string())?;
    if section.samples.iter().any(|&seconds| seconds < 0.0) {
        return Err("a sample is negative".into());
    }
    let path = match &section.names {
        Some(names) if !names.is_empty() => add_path(profile, names.iter().map(String::as_str)),
        _ => add_path(profile, full_path.split('/')),
    };
    let time = match section.clock.as_deref() {
        Some("gpu_event") => SpanTime::GpuEvent(Interval::default()),
        Some("gpu_sync") => SpanTime::GpuSync,
        _ => SpanTime::Host,
    };
    let to_nanos = |seconds: f64| Nanos((seconds * 1e9).round() as i64);
    let durations = section.samples.into_iter().map(to_nanos).collect();
    profile.untimed.push(Untimed {
        path,
        time,
        durations,
    });
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read_text(text: &str) -> Result<Profile, Cause> {
        let file = tempfile::NamedTempFile::new()?;
        std::fs::write(&file, text)?;
        let mut profile = Profile::default();
        read(file.path(), &mut profile)?;
        Ok(profile)
    }

    #[test]
    fn the_start_of_a_file_names_its_run() {
        let head = r#"{"timestamp": 1.5, "inferprof": {"run": "abc", "label": "a\"b"}, "sections": {"x": {"samples": [0."#;
        let (run, made_from) = identify(Path::new("out/profiling_1.json.gz"), head).unwrap();
        assert_eq!(run.id, "profiling_1");
        assert_eq!(run.label.as_deref(), Some("a\"b"));
        assert_eq!(run.started, Some(Time(1_500_000_000)));
        assert_eq!(made_from.as_deref(), Some("abc"));
    }

    #[test]
    fn a_slash_nests_unless_the_names_are_listed() {
        let profile = read_text(r#"{"sections": {"a/b": {"samples": [0.002]}, "c/d": {"samples": [], "names": ["c/d"]}}}"#).unwrap();
        let path_of = |row: usize| {
            profile
                .paths
                .text(profile.untimed[row].path, &profile.names)
        };
        assert_eq!([path_of(0), path_of(1)], ["a/b", r"c\/d"]);
        assert_eq!(profile.untimed[0].durations, [Nanos(2_000_000)]);
    }

    #[test]
    fn a_negative_sample_is_refused_with_its_section() {
        let error = read_text(r#"{"sections": {"a": {"samples": [-1]}}}"#).unwrap_err();
        assert_eq!(error.to_string(), "section 'a': a sample is negative");
    }
}
