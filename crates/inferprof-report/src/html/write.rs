//! Puts the results, the style and the scripts into one file.

use std::io::{self, Write};

use inferprof_analysis::gpu::replay::WhatIf;
use inferprof_profile::Warning;
use serde::Serialize;
use serde_json::Value;

use super::lines::Lines;
use super::links::{LinkedBlock, Linker};
use super::page::Page;
use super::requests::Requests;
use super::sections::{MOST_SECTIONS, SectionTree};
use super::steps::Steps;
use super::{answer, timeline};
use crate::compare::{self, ComparisonJson};
use crate::document::{Document, HtmlBlock};
use crate::sections::facts;
use crate::{escape, gpu, optimize, what_if, workflow};

const STYLE: &str = include_str!("assets/page.css");
const SCRIPT: &str = concat!(
    include_str!("assets/common.js"),
    include_str!("assets/history.js"),
    include_str!("assets/blocks.js"),
    include_str!("assets/answer.js"),
    include_str!("assets/slices.js"),
    include_str!("assets/drawing.js"),
    include_str!("assets/details.js"),
    include_str!("assets/search.js"),
    include_str!("assets/controls.js"),
    include_str!("assets/timeline.js"),
    include_str!("assets/steps.js"),
    include_str!("assets/requests.js"),
    include_str!("assets/sections.js"),
    include_str!("assets/lines.js"),
    include_str!("assets/comparison.js"),
    include_str!("assets/page.js"),
);

/// The script shows a part of the page for each of these that is not null.
#[derive(Serialize)]
struct Results<'a, Answer, Timeline> {
    title: &'a str,
    facts: Vec<String>,
    warnings: &'a [Warning],
    answer: Answer,
    timeline: Option<&'a Timeline>,
    steps: Option<Steps>,
    requests: Option<Requests>,
    kernels: Option<Vec<LinkedBlock>>,
    gains: Option<Vec<LinkedBlock>>,
    sections: Option<SectionTree<'a>>,
    lines: Option<Lines<'a>>,
    gpu: Option<Vec<LinkedBlock>>,
    workflow: Option<Vec<HtmlBlock>>,
    comparison: Option<ComparisonJson<'a>>,
    optimization: Option<Vec<HtmlBlock>>,
}

impl Page<'_> {
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        write!(
            out,
            include_str!("assets/page.html"),
            title = escape::xml(&self.title),
            style = STYLE,
            data = self.data()?,
            script = SCRIPT
        )
    }

    /// Returns the JSON that the script reads. It is a pair: the results, and the bulk of the timeline.
    fn data(&self) -> serde_json::Result<String> {
        let tracks = self.tracks.as_ref();
        let sections = self.sections.heaviest_rows(MOST_SECTIONS);
        let encoded = tracks.map(|tracks| timeline::encode(tracks, self, &sections));
        let encoded = encoded.as_ref();
        let linker = Linker {
            page: self,
            labels: encoded.map_or(&[], |encoded| &encoded.labels),
        };
        let kernels = linker.blocks(&gpu::kernels_page(&self.outcome.analysis));
        let has_gpu_data = self.outcome.analysis.headline.is_some();
        let workflow = self.outcome.workflow.as_ref();
        let optimization = self.optimization.as_ref();
        let results = Results {
            title: &self.title,
            facts: self.facts(),
            warnings: &self.warnings,
            answer: answer::answer(&linker),
            timeline: encoded.map(|encoded| &encoded.timeline),
            steps: Steps::of(&linker),
            requests: Requests::of(&linker),
            kernels: (!kernels.is_empty()).then_some(kernels),
            gains: self
                .what_if
                .as_ref()
                .map(|found| linker.blocks(&gains_page(found))),
            sections: SectionTree::of(&linker, &sections),
            lines: self.lines.as_ref().map(Lines::of),
            gpu: has_gpu_data.then(|| linker.blocks(&gpu::evidence_page(&self.outcome))),
            workflow: workflow.map(|found| workflow::steps_page(found).blocks()),
            comparison: self.comparison.map(|found| compare::to_json(found, None)),
            optimization: optimization.map(|view| optimize::page(view, true).blocks()),
        };
        // The bulk holds only numbers, so it is spared the search for control characters.
        let bulk = encoded.map(|encoded| &encoded.bulk);
        let json = serde_json::to_string(&(legible(serde_json::to_value(results)?), bulk))?;
        // Without a `<`, nothing in the data can end its element.
        Ok(json.replace('<', "\\u003c"))
    }

    fn facts(&self) -> Vec<String> {
        let mut facts = facts(&self.sections);
        if let [_, _, ..] = self.sections.runs[..]
            && let Some(first) = facts.first_mut()
        {
            first.insert_str(0, "The latest run: ");
        }
        facts
    }
}

fn gains_page(found: &WhatIf) -> Document {
    let mut page = what_if::flags_page(found);
    page.append(what_if::page(found));
    page
}

/// Spells out the control characters in every string, as the terminal does.
fn legible(value: Value) -> Value {
    match value {
        Value::String(text) => escape::terminal(&text.replace('\t', "    ")).into(),
        Value::Array(items) => items.into_iter().map(legible).collect(),
        Value::Object(members) => members
            .into_iter()
            .map(|(key, value)| (escape::terminal(&key), legible(value)))
            .collect(),
        other => other,
    }
}
