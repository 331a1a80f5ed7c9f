//! The text of `inferprof whatif`.

use std::collections::BTreeSet;

use inferprof_analysis::gpu::replay::{Change, PathPart, Prediction, Stage, WhatIf};
use inferprof_analysis::tracks::Purpose;
use inferprof_profile::Nanos;

use super::words;
use crate::document::{Document, Table, Target};
use crate::gpu::times;
use crate::units::{length, percent};

const PARTS_SHOWN: usize = 8;

pub fn page(result: &WhatIf) -> Document {
    let mut page = Document::default();
    page.paragraph(0, words::answer(result));
    page.paragraph(0, words::basis(result));
    let Ok(prediction) = &result.prediction else {
        return page;
    };
    if let Some(ranking) = &result.ranking {
        page.table("Each fix alone", fixes_table(result, &ranking.alone));
        if ranking.in_order.len() > 1 {
            page.table(
                "In the best order, each on top of those before",
                fixes_table(result, &ranking.in_order),
            );
        }
    }
    let whole: Nanos = prediction.critical_path.iter().map(|part| part.ns).sum();
    let parts = prediction.critical_path.iter().take(PARTS_SHOWN);
    let targets = parts.clone().map(target_of_part);
    let rows = parts.map(|part| {
        [
            words::part(part),
            length(part.ns),
            percent(part.ns.share_of(whole)),
        ]
    });
    let heading = if prediction.changes.is_empty() {
        "Critical path"
    } else {
        "Critical path afterwards"
    };
    page.table(
        heading,
        Table::new(&["Part", "Time", "Share"])
            .rows(rows)
            .leading_to(targets),
    );
    page.heading("Assumptions");
    for assumption in &prediction.assumptions {
        page.paragraph(2, format!("- {}", words::assumption(assumption)));
    }
    page
}

/// Explains the flags that name the fixes.
pub fn flags_page(result: &WhatIf) -> Document {
    let rankings = result.ranking.iter();
    let predictions = rankings.flat_map(|ranking| ranking.alone.iter().chain(&ranking.in_order));
    let changes = predictions.flat_map(|prediction| &prediction.changes);
    let meanings: BTreeSet<_> = changes.map(words::meaning).collect();
    let mut page = Document::default();
    if !meanings.is_empty() {
        let meanings = Vec::from_iter(meanings).join(" ");
        page.line(format!(
            "Each fix is named by its flag of inferprof whatif. {meanings}"
        ));
    }
    page
}

fn fixes_table(result: &WhatIf, predictions: &[Prediction]) -> Table {
    let row = |prediction: &Prediction| {
        let after = prediction.after.unwrap_or_default();
        let mut name = prediction
            .changes
            .last()
            .map(words::flag)
            .unwrap_or_default();
        if prediction.is_estimate {
            name += " (estimate)";
        }
        let bottleneck = prediction.bottleneck().map(words::part).unwrap_or_default();
        [
            name,
            length(after),
            words::range(prediction),
            times(result.before.share_of(after)),
            bottleneck,
        ]
    };
    Table::new(&["Fix", "After", "Likely", "Speed-up", "Bottleneck then"])
        .ending_in_text()
        .rows(predictions.iter().map(row))
        .leading_to(
            predictions
                .iter()
                .map(|prediction| target_of_change(prediction.changes.last()?)),
        )
}

/// Returns what the change would do away with.
fn target_of_change(change: &Change) -> Option<Target> {
    Some(match change {
        Change::Graph(_) | Change::GraphPieces => Target::Purpose(Purpose::Launch),
        Change::NoSync(_) => Target::Purpose(Purpose::Wait),
        Change::Pinned => Target::Purpose(Purpose::PageableCopy),
        Change::Overlap(name) | Change::Faster(name, _) => ranges_named(name),
        Change::NoProfiler => return None,
    })
}

fn target_of_part(part: &PathPart) -> Option<Target> {
    match part.stage {
        Stage::Host => part.name.as_deref().map(ranges_named),
        Stage::Copies => Some(Target::Class("copy".into())),
        Stage::Collectives => Some(Target::Class("collective".into())),
        _ => None,
    }
}

fn ranges_named(name: &str) -> Target {
    Target::Ranges {
        name: name.into(),
        level: None,
    }
}
