//! The text of `inferprof explain`.

use std::cmp::Reverse;

use inferprof_analysis::slow_steps::{CauseGroup, Explanation, JudgedStep};

use super::words::{self, OUTSIDE_SECTIONS};
use crate::document::{Document, Table, Target};
use crate::units::{count, counted, length, percent};

const SECTIONS_SHOWN: usize = 8;
const INDENT: usize = 2;

/// It lists the `top` slowest steps.
pub fn page(explanation: &Explanation, top: usize) -> Document {
    let mut page = Document::default();
    page.paragraph(0, words::answer(explanation));
    if let Some(steps) = &explanation.asked_steps {
        for step in steps {
            add_step(&mut page, explanation, step);
        }
        return page;
    }
    for group in &explanation.causes {
        add_cause(&mut page, explanation, group);
    }
    let mut slowest: Vec<_> = explanation.slow_steps.iter().collect();
    slowest.sort_by_key(|step| Reverse(step.excess()));
    page.table(
        "Slowest steps",
        steps_table(explanation, slowest.into_iter().take(top)),
    );
    if explanation.request.is_some() {
        return page;
    }
    if !explanation.slow_spells.is_empty() {
        page.heading("Slow spells");
        for spell in explanation.slow_spells.iter().take(top) {
            page.paragraph(INDENT, words::spell(explanation, spell));
        }
    }
    if !explanation.creep.is_empty() {
        page.heading("Creep");
        for creep in explanation.creep.iter().take(top) {
            page.paragraph(INDENT, words::creep(explanation, creep));
        }
        page.paragraph(
            INDENT,
            "Look there for a list, a cache or a context that only grows.".to_owned(),
        );
    }
    page
}

fn add_cause(page: &mut Document, explanation: &Explanation, group: &CauseGroup) {
    page.heading(format!(
        "{}: {}, {} ({} of the tail)",
        group.cause.name(),
        counted(group.steps, "step", "steps"),
        length(group.excess),
        percent(group.share)
    ));
    let steps = explanation
        .slow_steps
        .iter()
        .filter(|step| step.cause() == Some(group.cause));
    if let Some(worst) = steps.max_by_key(|step| step.excess()) {
        let evidence = words::evidence(worst).unwrap_or_default();
        let place = group
            .place
            .as_ref()
            .map(|place| format!("Mostly at {}. ", words::place(place)));
        page.paragraph(
            INDENT,
            format!(
                "{}The worst is step {}: {evidence}",
                place.unwrap_or_default(),
                worst.index
            ),
        );
    }
    page.paragraph(INDENT, words::remedy(group.cause).to_owned());
}

fn add_step(page: &mut Document, explanation: &Explanation, step: &JudgedStep) {
    let mut facts = vec![format!("Step {}", step.index)];
    facts.extend(words::process(explanation, step.process));
    facts.push(format!("thread {}", step.thread));
    facts.extend((!step.phase.is_empty()).then(|| step.phase.clone()));
    facts.extend(
        step.batch
            .map(|batch| format!("batch {}", count(batch as usize))),
    );
    facts.extend(
        step.tokens
            .map(|tokens| counted(tokens as usize, "token", "tokens")),
    );
    page.heading(facts.join(", "));
    if let Some(diagnosis) = &step.diagnosis {
        page.paragraph(0, words::evidence(step).unwrap_or_default());
        page.lines(
            diagnosis
                .place
                .as_ref()
                .map(|place| format!("At {}:{} in {}", place.file, place.line, place.function)),
        );
        page.paragraph(0, words::remedy(diagnosis.evidence.cause()).to_owned());
    }
    let mut table = Table::new(&["Section", "Self time", "Usual"]);
    for (name, part) in step.sections.iter().take(SECTIONS_SHOWN) {
        table.push([
            name.as_deref().unwrap_or(OUTSIDE_SECTIONS).to_owned(),
            length(part.own),
            length(part.usual),
        ]);
    }
    page.table("", table);
}

pub fn steps_table<'a>(
    explanation: &Explanation,
    steps: impl Iterator<Item = &'a JudgedStep>,
) -> Table {
    let row = |step: &JudgedStep| {
        let mut name = vec![step.index.to_string()];
        name.extend((!step.phase.is_empty()).then(|| step.phase.clone()));
        name.extend(words::process(explanation, step.process));
        let place = step
            .diagnosis
            .as_ref()
            .and_then(|diagnosis| diagnosis.place.as_ref());
        [
            name.join(", "),
            length(step.interval.start - explanation.start),
            length(step.interval.length()),
            length(step.expected),
            step.section().unwrap_or(OUTSIDE_SECTIONS).to_owned(),
            step.cause()
                .map(|cause| cause.name().to_owned())
                .unwrap_or_default(),
            place.map(words::place).unwrap_or_default(),
        ]
    };
    let headers = [
        "Step", "At", "Took", "Expected", "Section", "Cause", "Where",
    ];
    let steps = Vec::from_iter(steps);
    let targets = steps.iter().map(|step| {
        let (lane, interval) = (step.lane, step.interval);
        Some(Target::Step { lane, interval })
    });
    let table = Table::new(&headers).ending_in_text().leading_to(targets);
    table.rows(steps.into_iter().map(row))
}
