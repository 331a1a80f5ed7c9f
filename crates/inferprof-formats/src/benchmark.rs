//! The result file of an engine's benchmark. The engines' own files say where the figures stand.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use inferprof_engines::{self as engines, Benchmark};
use inferprof_profile::{Better, Tally, Unit, Work};
use regex::{Captures, Regex};
use serde_json::Value;
use walkdir::WalkDir;

use crate::confinement;
use crate::error::{Cause, ReadError};

/// A figure with one of these in its name is a throughput.
const THROUGHPUT_WORDS: [&str; 9] = [
    "throughput",
    "per_s",
    "tok_s",
    "req_s",
    "goodput",
    "fps",
    "qps",
    "rps",
    "tps",
];
/// Any other figure is a time if one of these is a part of its name, between underscores.
const TIME_WORDS: [&str; 9] = [
    "duration", "latency", "ms", "ns", "s", "sec", "seconds", "time", "us",
];
/// After a key, the user may say which way is better.
const STATED_DIRECTIONS: [(&str, Better); 2] =
    [(":higher", Better::Higher), (":lower", Better::Lower)];

/// Each run may have a folder of its own, with the result in a folder inside that.
const DEEPEST_RESULT: usize = 4;

/// This is what the benchmark wrote about one of its runs.
#[derive(Clone, Debug)]
pub struct BenchmarkResult {
    /// A figure that the file has, but not as a finite number, is NaN.
    pub figures: BTreeMap<String, (f64, Better)>,
    pub work: Work,
}

impl BenchmarkResult {
    pub fn is_throughput(name: &str) -> bool {
        let name = name.to_lowercase();
        THROUGHPUT_WORDS.iter().any(|word| name.contains(word))
    }

    /// Returns which way a figure improves, if its name tells.
    pub fn direction_of(name: &str) -> Option<Better> {
        let stated = STATED_DIRECTIONS
            .iter()
            .find(|(ending, _)| name.ends_with(ending));
        let is_time = || {
            name.to_lowercase()
                .split('_')
                .any(|word| TIME_WORDS.contains(&word))
        };
        match stated {
            Some(&(_, better)) => Some(better),
            None if Self::is_throughput(name) => Some(Better::Higher),
            None => is_time().then_some(Better::Lower),
        }
    }

    /// Adds the work of another result that the same run wrote.
    pub fn add_work_of(&mut self, other: &Self) {
        for (&unit, amount) in &other.work.amounts {
            *self.work.amounts.entry(unit).or_default() += amount;
        }
        if let Some(requests) = &other.work.requests {
            self.work.requests.get_or_insert_default().add(requests);
        }
    }

    /// Drops all the other figures, if it has one of this name.
    pub fn keep_only(&mut self, name: &str) {
        if self.figures.contains_key(name) {
            self.figures.retain(|other, _| other == name);
        }
    }
}

/// Returns at least one result, with the usual figures under our names, and the key `also` if the file has it. A file
/// may have a line or an array's item for each run.
pub fn read_benchmark_results(
    path: &Path,
    also: Option<&str>,
) -> Result<Vec<BenchmarkResult>, ReadError> {
    let text = confinement::open(path).and_then(std::io::read_to_string);
    let text = text.map_err(|error| Cause::from(error).at(path))?;
    results(&text, also).map_err(|cause| cause.at(path))
}

/// Returns the files in `folder` or below it whose paths end in `pattern`, in which `*` stands for any part of a name.
pub fn find_result_files(folder: &Path, pattern: &str) -> Vec<PathBuf> {
    let ending = regex::escape(pattern.trim_start_matches("./")).replace(r"\*", "[^/]*");
    let Ok(ending) = Regex::new(&format!("(^|/){ending}$")) else {
        return Vec::new();
    };
    let entries = WalkDir::new(folder).max_depth(DEEPEST_RESULT);
    let entries = entries.sort_by_file_name().into_iter().flatten();
    let paths = entries.map(walkdir::DirEntry::into_path);
    paths
        .filter(|path| path.is_file() && ending.is_match(&path.to_string_lossy()))
        .collect()
}

fn benchmarks() -> impl Iterator<Item = &'static Benchmark> {
    engines::all()
        .iter()
        .filter_map(|engine| engine.benchmark.as_ref())
}

fn results(text: &str, also: Option<&str>) -> Result<Vec<BenchmarkResult>, Cause> {
    let text = as_strict_json(text.trim_start_matches('\u{feff}'));
    let mut runs = Vec::new();
    for value in serde_json::Deserializer::from_str(&text).into_iter() {
        match value.map_err(|error| Cause::Unreadable(format!("not JSON: {error}")))? {
            Value::Array(items) => runs.extend(items),
            run => runs.push(run),
        }
    }
    let results = runs.iter().map(|run| BenchmarkResult {
        figures: figures(run, also),
        work: work(run),
    });
    let results: Vec<_> = results.collect();
    if results.last().ok_or(Cause::Empty)?.figures.is_empty() {
        return Err(Cause::Unreadable(format!(
            "it has none of the keys of {} benchmark; name one with --metric",
            known_engines()
        )));
    }
    Ok(results)
}

/// Python writes `Infinity` and `NaN`, which JSON does not have. Outside strings, they become `null`.
fn as_strict_json(text: &str) -> String {
    let string_or_word =
        Regex::new(r#"("(?:[^"\\]|\\.)*")|-?Infinity|NaN"#).expect("a valid pattern");
    let replacement = |found: &Captures| {
        let string = found.get(1).map(|string| string.as_str());
        string.unwrap_or("null").to_owned()
    };
    string_or_word.replace_all(text, replacement).into()
}

fn figures(run: &Value, also: Option<&str>) -> BTreeMap<String, (f64, Better)> {
    let usual = benchmarks().flat_map(|benchmark| &benchmark.figures);
    let usual = usual.map(|(name, places)| (name.as_str(), first_at(run, places)));
    let asked = also.map(|key| (key, figure_under_key(run, key)));
    let mut figures = BTreeMap::new();
    for (name, value) in asked.into_iter().chain(usual) {
        let better = BenchmarkResult::direction_of(name).unwrap_or(Better::Lower);
        if let Some(value) = value {
            let figure = (value.as_f64().unwrap_or(f64::NAN), better);
            figures.entry(name.to_owned()).or_insert(figure);
        }
    }
    figures
}

fn first_at<'a>(run: &'a Value, places: &[String]) -> Option<&'a Value> {
    places.iter().find_map(|place| run.pointer(place))
}

/// The clients work their figures out from the requests that succeeded, so only the counts show that others failed.
fn work(run: &Value) -> Work {
    let count = |places: fn(&Benchmark) -> &Vec<String>| {
        benchmarks().find_map(|benchmark| first_at(run, places(benchmark))?.as_f64())
    };
    let completed = count(|benchmark| &benchmark.completed);
    let failed = count(|benchmark| &benchmark.failed);
    let output_tokens = count(|benchmark| &benchmark.output_tokens);
    let tokens_in_text = count(|benchmark| &benchmark.tokens_in_text);
    // Requests that should have produced tokens, and of which not one got any text, have all failed.
    let (completed, failed) = if tokens_in_text == Some(0.0) && output_tokens > Some(0.0) {
        (Some(0.0), completed)
    } else {
        (completed, failed)
    };
    let amounts = [
        (Unit::Requests, completed),
        (Unit::OutputTokens, output_tokens),
        (Unit::TokensInText, tokens_in_text),
    ];

    let mut work = Work::default();
    for (unit, amount) in amounts {
        work.amounts.extend(amount.map(|amount| (unit, amount)));
    }
    work.requests = completed.zip(failed).map(|(completed, failed)| Tally {
        all: (completed + failed) as u64,
        failed: failed as u64,
        example: None,
    });
    work
}

fn figure_under_key<'a>(run: &'a Value, name: &str) -> Option<&'a Value> {
    let mut keys = STATED_DIRECTIONS
        .iter()
        .filter_map(|(ending, _)| name.strip_suffix(ending));
    let key = keys.next().unwrap_or(name);
    let mut groups = benchmarks().flat_map(|benchmark| &benchmark.groups);
    let in_a_group = || groups.find_map(|group| run.pointer(group)?.get(key));
    run.get(key).or_else(in_a_group)
}

/// Returns the engines that have a benchmark, as in "A's, B's or C's".
fn known_engines() -> String {
    let known = engines::all()
        .iter()
        .filter(|engine| engine.benchmark.is_some());
    let mut names: Vec<_> = known.map(|engine| format!("{}'s", engine.name)).collect();
    let last = names.pop().unwrap_or_default();
    format!("{} or {last}", names.join(", "))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn figures_of_each(text: &str, also: Option<&str>) -> Vec<String> {
        let results = results(text, also).unwrap();
        let shown = results.iter().map(|run| format!("{:?}", run.figures));
        shown.collect()
    }

    #[test]
    fn each_line_is_a_run_with_figures_under_our_names() {
        let lines = r#"{"output_throughput": 1} {"mean_e2e_latency_ms": 3}"#;
        assert_eq!(
            figures_of_each(lines, None),
            [
                r#"{"throughput": (1.0, Higher)}"#,
                r#"{"e2el_ms": (3.0, Lower)}"#
            ]
        );
    }

    #[test]
    fn a_key_that_the_user_names_is_sought_in_groups_too() {
        let text = r#"[{"performance": {"request_throughput_req_s": 4, "total_ms": 5}}]"#;
        assert_eq!(
            figures_of_each(text, Some("total_ms")),
            [r#"{"request_throughput": (4.0, Higher), "total_ms": (5.0, Lower)}"#]
        );
    }

    #[test]
    fn a_direction_is_known_from_a_name_or_stated_after_it() {
        let names = [
            "qps",
            "p99_ttft_ms",
            "accept_length",
            "accept_length:higher",
        ];
        let expected = [
            Some(Better::Higher),
            Some(Better::Lower),
            None,
            Some(Better::Higher),
        ];
        assert_eq!(names.map(BenchmarkResult::direction_of), expected);
        assert_eq!(
            figures_of_each(r#"{"accept_length": 4}"#, Some(names[3])),
            [r#"{"accept_length:higher": (4.0, Higher)}"#]
        );
    }

    #[test]
    fn pythons_words_for_what_is_not_finite_are_read_but_not_inside_strings() {
        let text = r#"{"rate": -Infinity, "a \" NaN": 2, "output_throughput": NaN}"#;
        assert_eq!(
            figures_of_each(text, Some("a \" NaN")),
            [r#"{"a \" NaN": (2.0, Lower), "throughput": (NaN, Higher)}"#]
        );
    }

    #[test]
    fn completed_requests_without_any_text_have_failed() {
        let text = r#"{"output_throughput": 9, "completed": 20, "total_output_tokens": 241,
            "total_output_tokens_retokenized": 0}"#;
        let requests = results(text, None).unwrap().remove(0).work.requests;
        assert_eq!(requests.map(|it| (it.failed, it.all)), Some((20, 20)));
    }

    #[test]
    fn a_file_without_figures_is_refused_with_the_known_engines() {
        assert_eq!(
            results("{}", None).unwrap_err().to_string(),
            "it has none of the keys of vLLM's, SGLang's or TensorRT-LLM's benchmark; name one with --metric"
        );
    }
}
