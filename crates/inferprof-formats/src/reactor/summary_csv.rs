//! A table of section statistics, which is all that one of Reactor's baselines keeps. It may have been
//! through a spreadsheet.

use std::path::Path;

use csv::StringRecord;
use inferprof_profile::{APPLIED_SKIP_KEY, FileFlaw, PathId, Process, Profile, Summary};
use rustc_hash::FxHashSet;
use serde_json::Value;

use super::files::{add_path, parse, read_metadata};
use crate::{Cause, input};

const PATH: &str = "section_path";
const COUNT: &str = "count";
const TIMES: [&str; 5] = ["mean_ms", "p50_ms", "p90_ms", "p99_ms", "max_ms"];
/// A title or a few notes may stand above the header.
const LINES_SEARCHED: usize = 20;

fn is_header(line: &str) -> bool {
    let line = line.to_lowercase();
    line.contains(PATH) && line.contains("p50_ms")
}

pub fn is_summary(head: &str) -> bool {
    head.lines().take(LINES_SEARCHED).any(is_header)
}

pub fn read_summary(path: &Path, profile: &mut Profile) -> Result<Vec<FileFlaw>, Cause> {
    let text = String::from_utf8(input::read_up_to(path, u64::MAX)?)
        .map_err(|_| Cause::Unreadable("the file is not UTF-8; save it as CSV UTF-8".into()))?;
    add_table(&text, profile)?;

    let meta_file = path.with_file_name(profile.run.id.replace("_sections.csv", "_meta.json"));
    read_metadata(&meta_file, profile);
    let metadata = &mut profile.run.metadata;
    metadata
        .entry(APPLIED_SKIP_KEY.into())
        .or_insert("0".into());
    metadata.insert("summarised_runs".into(), count_runs(&meta_file).to_string());
    profile.add_process(Process::default());
    Ok(Vec::new())
}

fn count_runs(meta_file: &Path) -> usize {
    let meta: Value = parse(meta_file).unwrap_or_default();
    let sources = meta["source_files"].as_array().into_iter().flatten();
    // Reactor lists each run's meta file as a source too.
    let runs = sources
        .filter_map(Value::as_str)
        .filter(|file| !file.ends_with("_meta.json"));
    runs.count().max(1)
}

fn add_table(text: &str, profile: &mut Profile) -> Result<(), Cause> {
    let text = text
        .trim_start_matches('\u{feff}')
        .replace("\r\n", "\n")
        .replace('\r', "\n");
    let header_line = text.lines().find(|line| is_header(line));
    let reader = csv::ReaderBuilder::new()
        .delimiter(delimiter_of(header_line.ok_or(Cause::Foreign)?))
        .has_headers(false)
        .flexible(true)
        .trim(csv::Trim::All)
        .from_reader(text.as_bytes());
    let mut header = None;
    let mut seen = FxHashSet::default();
    for record in reader.into_records() {
        let record = record.map_err(|error| Cause::Unreadable(error.to_string()))?;
        let line = record.position().map_or(0, csv::Position::line);
        let refuse = |problem: String| Cause::Unreadable(format!("line {line}: {problem}"));
        if let Some(found) = Header::find_in(&record).map_err(refuse)? {
            header = Some(found);
        } else if let Some(header) = &header
            && record.iter().any(|cell| !cell.is_empty())
        {
            header
                .add_row(&record, &mut seen, profile)
                .map_err(refuse)?;
        }
    }
    Ok(())
}

fn delimiter_of(header: &str) -> u8 {
    let occurrences = |mark: &u8| header.matches(char::from(*mark)).count();
    let marks = [b',', b';', b'\t', b'|'];
    marks.into_iter().max_by_key(occurrences).unwrap_or(b',')
}

/// The positions of the columns.
struct Header {
    path: usize,
    count: usize,
    times: [usize; TIMES.len()],
    width: usize,
}

impl Header {
    /// Returns `None` for a record that is no header.
    fn find_in(record: &StringRecord) -> Result<Option<Self>, String> {
        let position = |name: &str| {
            record
                .iter()
                .position(|cell| cell.eq_ignore_ascii_case(name))
        };
        let Some((path, count)) = position(PATH).zip(position(COUNT)) else {
            return Ok(None);
        };
        let mut times = [0; TIMES.len()];
        for (column, name) in times.iter_mut().zip(TIMES) {
            *column = position(name).ok_or_else(|| format!("there is no column {name}"))?;
        }
        Ok(Some(Self {
            path,
            count,
            times,
            width: record.len(),
        }))
    }

    fn add_row(
        &self,
        record: &StringRecord,
        seen: &mut FxHashSet<PathId>,
        profile: &mut Profile,
    ) -> Result<(), String> {
        if record.iter().skip(self.width).any(|cell| !cell.is_empty()) {
            return Err(
                "more cells than the header has; are decimal commas in a comma-separated file?"
                    .into(),
            );
        }
        let cell = |column: usize| record.get(column).unwrap_or_default();
        let count = parse_count(cell(self.count))?;
        let mut times = [0.0; TIMES.len()];
        for (index, column) in self.times.into_iter().enumerate() {
            times[index] = parse_milliseconds(TIMES[index], cell(column))?;
        }
        let [mean, p50, p90, p99, max] = times;
        // This happens when a spreadsheet takes a decimal point for a thousands separator in some cells.
        if ![p50, p90, p99, max].is_sorted() || mean > max {
            return Err(
                "the percentiles are out of order, so the numbers were probably mangled".into(),
            );
        }
        let name = without_formula_guard(cell(self.path));
        if name.is_empty() {
            return Err("section_path is empty".into());
        }
        if is_row_of_totals(name, count, &profile.summaries) {
            return Err(format!(
                "'{name}' adds up the rows above it; delete that row"
            ));
        }
        let path = add_path(profile, name.split('/'));
        if !seen.insert(path) {
            return Err(format!("a second row for {name}"));
        }
        profile.summaries.push(Summary {
            path,
            count,
            mean,
            p50,
            p90,
            p99,
            max,
        });
        Ok(())
    }
}

fn not_a_number(column: &str, cell: &str) -> String {
    format!("{column} is '{cell}', which is not a plain number")
}

fn parse_count(cell: &str) -> Result<usize, String> {
    let digits = cell.trim_end_matches(".0");
    digits.parse().map_err(|_| not_a_number(COUNT, cell))
}

/// Returns nanoseconds.
fn parse_milliseconds(column: &str, cell: &str) -> Result<f64, String> {
    match cell.replace(',', ".").parse::<f64>() {
        Ok(milliseconds) if milliseconds.is_finite() && milliseconds >= 0.0 => {
            Ok(milliseconds * 1e6)
        }
        _ => Err(not_a_number(column, cell)),
    }
}

/// Our CSV files put an apostrophe before a name that a spreadsheet would take for a formula.
fn without_formula_guard(cell: &str) -> &str {
    match cell.strip_prefix('\'') {
        Some(name) if name.starts_with(['=', '+', '-', '@']) => name,
        _ => cell,
    }
}

fn is_row_of_totals(name: &str, count: usize, above: &[Summary]) -> bool {
    let is_named_so = name.eq_ignore_ascii_case("total") || name.eq_ignore_ascii_case("sum");
    let counts = above.iter().map(|row| row.count);
    is_named_so && count == counts.fold(0, usize::saturating_add)
}

#[cfg(test)]
mod tests {
    use super::*;

    const HEADER: &str = "section_path,count,mean_ms,p50_ms,p90_ms,p99_ms,max_ms\n";

    fn rows(text: &str) -> Result<Vec<(String, usize, f64)>, String> {
        let mut profile = Profile::default();
        add_table(text, &mut profile).map_err(|error| error.to_string())?;
        let describe = |row: &Summary| {
            (
                profile.paths.text(row.path, &profile.names),
                row.count,
                row.p50,
            )
        };
        Ok(profile.summaries.iter().map(describe).collect())
    }

    #[test]
    fn a_spreadsheets_copy_reads_as_the_clean_file() {
        let clean = rows(&format!("{HEADER}a/b,3,1.5,1.5,2,2,2\n'=c,1,1,1,1,1,1\n"));
        let saved = "\u{feff}Timings\r\nCOUNT;Section_Path;mean_ms;p50_ms;p90_ms;p99_ms;max_ms\r\n\
                     3.0;a/b;1,5;1,5;2;2;2\r\n;;;;;;\r\n1;'=c;1;1;1;1;1\r\n";
        assert_eq!(
            clean,
            Ok(vec![("a/b".into(), 3, 1.5e6), ("=c".into(), 1, 1e6)])
        );
        assert_eq!(rows(saved), clean);
    }

    #[test]
    fn a_doubtful_row_is_refused_with_its_line_and_cause() {
        let cases = [
            ("b,1,1,5,1,1,1,1", "more cells than the header has"),
            ("b,many,1,1,1,1,1", "count is 'many'"),
            ("b,1,1,-1,1,1,1", "p50_ms is '-1'"),
            ("b,1,1,1000,2,2,2", "the percentiles are out of order"),
            (",1,1,1,1,1,1", "section_path is empty"),
            ("Total,2,1,1,1,1,1", "'Total' adds up the rows above it"),
            ("a,1,1,1,1,1,1", "a second row for a"),
        ];
        for (row, cause) in cases {
            let error = rows(&format!("{HEADER}a,2,1,1,1,1,1\n{row}\n")).unwrap_err();
            assert!(error.starts_with(&format!("line 3: {cause}")), "{error}");
        }
    }
}
