//! A loop's report as text or Markdown.

use inferprof_analysis::optimize::{Attempt, BeforeAfter, Journal, Measurement, Round, Target};

use super::view::View;
use super::wording::{place, recommendations, summary, verdict};
use crate::document::{Document, Table};
use crate::lines::class_and_source;
use crate::shell::path_word;
use crate::units::{number, percent, signed_percent, time};

const HOTSPOTS_SHOWN: usize = 5;

/// The `whole` report adds a title, and each attempt's options, diff and metrics.
pub fn page(view: &View, whole: bool) -> Document {
    let journal = view.journal;
    let mut page = Document::default();
    if whole {
        page.title("Optimisation report");
    }
    page.paragraph(0, summary(view));
    if let Some(summary) = &journal.gpu_summary {
        page.paragraph(0, summary.clone());
    }
    page.lines(how_to_go_on(view));
    if let Some(measured) = &journal.cumulative {
        page.table("All kept changes", metrics_table(measured));
    }
    for round in &journal.rounds {
        page.append(round_page(journal, round, whole));
    }
    page.table("Hotspots left", hotspots_table(&journal.hotspots));
    if view.is_by_hand && view.worktree.is_some() {
        let recordings = path_word(&view.recordings);
        page.lines([format!(
            "For all of them, with the source: inferprof lines {recordings}"
        )]);
    }
    page.append(list("Rewrites that did not apply", &journal.not_applicable));
    page.append(list("Recommendations", &recommendations(view)));
    page
}

fn how_to_go_on(view: &View) -> Vec<String> {
    match &view.worktree {
        None => Vec::new(),
        Some(folder) if view.is_by_hand => vec![
            format!("Edit the files in {}", folder.display()),
            "and then run: inferprof optimize try".into(),
        ],
        Some(_) => {
            vec!["Unless it is still running, go on with: inferprof optimize --resume".into()]
        }
    }
}

fn round_page(journal: &Journal, round: &Round, whole: bool) -> Document {
    let affinity = match &round.cpu_affinity {
        Some(cpus) if whole => Some(format!("CPU affinity: {cpus}.")),
        _ => None,
    };
    let mut page = Document::default();
    if round.attempts.is_empty() {
        let affinity = affinity.as_deref().unwrap_or_default();
        page.heading(&round.label);
        page.paragraph(2, format!("{}. {affinity}", baseline_metrics(journal)));
    }
    for attempt in &round.attempts {
        let mut sentences = vec![
            format!("{}.", attempt.option),
            verdict(attempt, &journal.metric),
        ];
        sentences.extend(line_timings(attempt));
        sentences.extend(affinity.clone());
        page.heading(attempt_heading(attempt));
        page.paragraph(2, sentences.join(" "));
        if whole {
            page.append(attempt_details(attempt));
        }
    }
    page
}

fn baseline_metrics(journal: &Journal) -> String {
    let metrics: Vec<_> = journal
        .baseline
        .iter()
        .map(|(name, value)| format!("{name} {}", number(*value)))
        .collect();
    metrics.join(", ")
}

fn attempt_heading(attempt: &Attempt) -> String {
    let place = attempt.hotspot.as_ref();
    let place = place.map(|hotspot| format!(" at {}:{}", hotspot.file, hotspot.line));
    let fate = if attempt.is_kept() {
        "kept"
    } else {
        "not kept"
    };
    format!("{}{}: {fate}", attempt.label, place.unwrap_or_default())
}

fn line_timings(attempt: &Attempt) -> Option<String> {
    let change = |times: BeforeAfter| format!("{} to {}", time(times.before), time(times.after));
    let hotspot = change(attempt.hotspot_ns?);
    let function = change(attempt.function_ns?);
    Some(format!(
        "For each call, the hotspot went from {hotspot}, and its function from {function}."
    ))
}

fn attempt_details(attempt: &Attempt) -> Document {
    let mut page = Document::default();
    if let Some(hotspot) = &attempt.hotspot {
        let text = format!(
            "{} in {}. {}",
            hotspot.class, hotspot.function, hotspot.evidence
        );
        page.paragraph(0, text);
        page.table("", options_table(hotspot));
    }
    // Only what is on the branch gets the colours of a diff.
    if attempt.is_kept() {
        page.code("diff", &attempt.diff);
    } else if !attempt.diff.trim().is_empty() {
        page.paragraph(
            0,
            "This change was rolled back, and is not on the branch:".into(),
        );
        page.code("text", &attempt.diff);
    }
    // The first line of the detail is in the verdict.
    if let Some((_, output)) = attempt.detail.split_once('\n') {
        page.code("text", output);
    }
    if let Some(measured) = &attempt.measurement {
        page.table("", metrics_table(measured));
    }
    page
}

fn options_table(hotspot: &Target) -> Table {
    let mut table = Table::new(&["Estimated saving", "Risk", "Option"]).ending_in_text();
    for option in &hotspot.options {
        let saving = (option.saving_ns > 0).then(|| time(option.saving_ns as f64));
        table.push([
            saving.unwrap_or_default(),
            option.risk.to_string(),
            option.description.clone(),
        ]);
    }
    table
}

fn metrics_table(measured: &Measurement) -> Table {
    let mut table = Table::new(&["Metric", "Before", "After", "Change"]);
    for (name, &BeforeAfter { before, after }) in &measured.metrics {
        let change = signed_percent(after / before - 1.0);
        table.push([name.clone(), number(before), number(after), change]);
    }
    table
}

fn hotspots_table(hotspots: &[Target]) -> Table {
    let mut table = Table::new(&["Line", "Share", "Class and source"]).ending_in_text();
    for hotspot in hotspots.iter().take(HOTSPOTS_SHOWN) {
        let what = class_and_source(&hotspot.class, &hotspot.source);
        table.push([place(hotspot), percent(hotspot.share), what]);
    }
    table
}

/// Returns indented lines under a heading, or nothing if there are no lines.
fn list(heading: &str, lines: &[String]) -> Document {
    let mut page = Document::default();
    if !lines.is_empty() {
        page.heading(heading);
        page.lines(lines.iter().map(|line| format!("  {line}")));
    }
    page
}
