//! Encodes the tracks in few bytes. Each row is a list of numbers, and what only some slices have stands beside it.

use std::collections::BTreeMap;

use inferprof_analysis::sections::SectionRow;
use inferprof_analysis::tracks::{Label, LaunchLink, Slice, TrackKind, Tracks};
use inferprof_profile::{Interval, Nanos};
use serde::Serialize;

use super::details::{Details, Facts};
use super::page::Page;
use crate::escape::shorten;
use crate::units::{count, counted, length};

const NAME_LETTERS: usize = 200;
const SIGNATURE_LETTERS: usize = 600;
/// The lists of what merged slices hold, with the labels that only they need, may take about this much of the page.
const MIXTURE_BYTES: usize = 700_000;
/// No more colours than this can be told apart, also by colour-blind readers.
const COLOURS: usize = 5;

#[derive(Serialize)]
pub struct Timeline {
    extent: [Nanos; 2],
    /// These are the start and end of all steady steps, and those of a typical one.
    steady: Option<[[Nanos; 2]; 2]>,
    tracks: Vec<TrackHeading>,
    labels: Vec<LinkedLabel>,
    details: Vec<Facts>,
    coloured: Vec<String>,
    notes: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct TrackHeading {
    group: String,
    name: String,
    kind: TrackKind,
    /// The tracks of one device, thread or task have the same number here.
    owner: usize,
    first_step: usize,
    rows: usize,
}

#[derive(Serialize)]
struct LinkedLabel {
    #[serde(flatten)]
    label: Label,
    /// This is the index of the row of its section.
    #[serde(skip_serializing_if = "Option::is_none")]
    section: Option<usize>,
}

/// This is the bulk of the page, and holds only numbers.
#[derive(Serialize)]
pub struct Bulk {
    rows: Vec<Row>,
    /// Each lists the other labels in a merged slice.
    mixtures: Vec<Vec<i64>>,
    /// Each launch has four numbers: the row and the index of the work, and those of the call. Each is given as its
    /// difference from the same number of the launch before.
    launches: Vec<i64>,
}

/// Where a list names a slice, it gives the difference from the index of the one that it named before.
#[derive(Default, Serialize)]
struct Row {
    /// Each slice has three numbers: the time since the last one's end, its length and its label.
    slices: Vec<i64>,
    /// Each merged slice has four: itself, how many it holds, the thousandths of it that they cover, and its mixture.
    /// The mixture is -1 if all have one label, and -2 if it was left out.
    merged: Vec<i64>,
    /// Each slice with a detail has two: itself and the detail.
    details: Vec<i64>,
}

pub struct Encoded {
    pub timeline: Timeline,
    pub bulk: Bulk,
    /// These are the indexes of the labels that the page has, in its order.
    pub labels: Vec<u32>,
}

/// `sections` are the rows that the page lists.
pub fn encode(tracks: &Tracks, page: &Page, sections: &[&SectionRow]) -> Encoded {
    let mut encoder = Encoder {
        tracks,
        details: Details::that_fit(tracks),
        labels: Vec::new(),
        label_numbers: vec![None; tracks.labels.len()],
        mixtures: Vec::new(),
        mixture_numbers: vec![None; tracks.mixtures.len()],
        mixture_bytes: 0,
    };
    let rows = tracks.tracks.iter().flat_map(|track| &track.rows);
    let rows = rows.map(|slices| encoder.row(slices)).collect();
    let from_origin = |time: Interval| [time.start - tracks.origin, time.end - tracks.origin];
    Encoded {
        timeline: Timeline {
            extent: from_origin(tracks.extent),
            steady: tracks.steady.map(|both| both.map(from_origin)),
            tracks: headings(tracks),
            labels: linked_labels(&encoder.labels, tracks, page, sections),
            notes: notes(tracks, page, encoder.details.slices_without),
            details: encoder.details.kept,
            coloured: coloured_names(page),
        },
        bulk: Bulk {
            rows,
            mixtures: encoder.mixtures,
            launches: encode_launches(&tracks.launches),
        },
        labels: encoder.labels,
    }
}

/// Merging leaves many labels unused, so the encoder numbers only those that it meets.
struct Encoder<'a> {
    tracks: &'a Tracks,
    details: Details,
    labels: Vec<u32>,
    label_numbers: Vec<Option<i64>>,
    mixtures: Vec<Vec<i64>>,
    mixture_numbers: Vec<Option<i64>>,
    mixture_bytes: usize,
}

impl Encoder<'_> {
    fn row(&mut self, slices: &[Slice]) -> Row {
        let mut row = Row::default();
        let mut previous_end = self.tracks.origin;
        let (mut last_merged, mut last_detailed) = (0, 0);
        for (index, slice) in (0..).zip(slices) {
            let pause = slice.interval.start - previous_end;
            let length = slice.interval.length();
            row.slices
                .extend([pause.0, length.0, self.label(slice.label)]);
            previous_end = slice.interval.end;
            if slice.count > 1 {
                let thousandths = (slice.covered.share_of(length) * 1000.0).round() as i64;
                let mixture = slice
                    .mixture
                    .map_or(-1, |mixture| self.mixture(mixture).unwrap_or(-2));
                row.merged.extend([
                    index - last_merged,
                    slice.count as i64,
                    thousandths,
                    mixture,
                ]);
                last_merged = index;
            }
            if let Some(detail) = slice
                .detail
                .and_then(|detail| self.details.numbers[detail as usize])
            {
                row.details.extend([index - last_detailed, detail.into()]);
                last_detailed = index;
            }
        }
        row
    }

    fn label(&mut self, index: u32) -> i64 {
        *self.label_numbers[index as usize].get_or_insert_with(|| {
            self.labels.push(index);
            self.labels.len() as i64 - 1
        })
    }

    fn mixture(&mut self, index: u32) -> Option<i64> {
        let index = index as usize;
        if self.mixture_numbers[index].is_none() && self.mixture_bytes < MIXTURE_BYTES {
            let mut numbers = Vec::new();
            for &label in &self.tracks.mixtures[index] {
                let is_new = self.label_numbers[label as usize].is_none();
                self.mixture_bytes += if is_new {
                    NAME_LETTERS
                } else {
                    size_of::<u32>()
                };
                numbers.push(self.label(label));
            }
            self.mixture_numbers[index] = Some(self.mixtures.len() as i64);
            self.mixtures.push(numbers);
        }
        self.mixture_numbers[index]
    }
}

fn encode_launches(launches: &[LaunchLink]) -> Vec<i64> {
    let mut previous = [0; 4];
    let mut numbers = Vec::new();
    for LaunchLink { work, call } in launches {
        let own = [work.row, work.index, call.row, call.index].map(i64::from);
        numbers.extend(
            own.iter()
                .zip(previous)
                .map(|(own, previous)| own - previous),
        );
        previous = own;
    }
    numbers
}

fn headings(tracks: &Tracks) -> Vec<TrackHeading> {
    let headings = tracks.tracks.iter().map(|track| {
        let heading = &track.heading;
        let mut all = tracks.tracks.iter();
        TrackHeading {
            group: heading.group.clone(),
            name: heading.name.clone(),
            kind: heading.kind,
            owner: all
                .position(|first| first.heading.owner == heading.owner)
                .unwrap_or(0),
            first_step: heading.first_step,
            rows: track.rows.len(),
        }
    });
    headings.collect()
}

fn linked_labels(
    used: &[u32],
    tracks: &Tracks,
    page: &Page,
    sections: &[&SectionRow],
) -> Vec<LinkedLabel> {
    let rows: BTreeMap<_, _> = sections.iter().map(|row| row.path).zip(0..).collect();
    let labels = used.iter().map(|&index| {
        let label = &tracks.labels[index as usize];
        let section = page.section_links.of_label[index as usize];
        LinkedLabel {
            label: Label {
                name: shorten(&label.name, NAME_LETTERS),
                signature: shorten(&label.signature, SIGNATURE_LETTERS),
                ..label.clone()
            },
            section: section.and_then(|path| rows.get(&path).copied()),
        }
    });
    labels.collect()
}

/// Returns the names that get a colour of their own.
fn coloured_names(page: &Page) -> Vec<String> {
    let mut distinct = Vec::new();
    for name in names_by_weight(page) {
        if distinct.len() < COLOURS && !distinct.contains(&name) {
            distinct.push(name);
        }
    }
    let shortened = distinct.iter().map(|name| shorten(name, NAME_LETTERS));
    shortened.collect()
}

/// Returns what the GPU waits for, or else what takes the most time.
fn names_by_weight<'a>(page: &'a Page) -> Vec<&'a str> {
    if let Some(headline) = &page.outcome.analysis.headline {
        let ranges = headline.attribution.host_by_range.iter();
        let named = ranges.filter(|range| range.kind.is_some());
        named.map(|range| range.name.as_str()).collect()
    } else if let Some(workflow) = &page.outcome.workflow {
        let steps = workflow.steps_by_delay().into_iter();
        steps.map(|step| step.name.as_str()).collect()
    } else {
        let sections = page.sections.by_own_cost().into_iter();
        sections
            .map(|(path, ..)| page.sections.name(path))
            .collect()
    }
}

/// Says what the timeline covers, and what it simplifies or leaves out.
fn notes(tracks: &Tracks, page: &Page, without_details: usize) -> Vec<String> {
    let source = if page.served_is_in_timeline {
        "run"
    } else {
        "the kernel trace beside run"
    };
    let covered = length(tracks.extent.length());
    let mut notes = vec![format!(
        "The timeline covers {covered} of {source} {}.",
        page.served.run
    )];
    if let Some(grain) = tracks.grain {
        notes.push(format!(
            "It is aggregated: of its {} spans, neighbours within {} are drawn as one \
             block. The figures elsewhere use them all.",
            count(tracks.spans),
            length(grain)
        ));
    }
    if tracks.tracks_left_out > 0 {
        let left_out = counted(tracks.tracks_left_out, "quiet track", "quiet tracks");
        notes.push(format!("It leaves out {left_out}."));
    }
    if tracks.too_deep > 0 {
        let spans = counted(tracks.too_deep, "span", "spans");
        notes.push(format!("It leaves out {spans} nested too deeply."));
    }
    if without_details > 0 {
        let spans = count(without_details);
        notes.push(format!(
            "The arguments of the {spans} shortest spans are left out."
        ));
    }
    notes
}
