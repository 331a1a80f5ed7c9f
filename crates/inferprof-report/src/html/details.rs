//! Words what single slices have besides their label, and keeps as much of that as fits the page.

use std::cmp::Reverse;

use inferprof_analysis::tracks::{Detail, Tensor, Tracks};
use inferprof_profile::Nanos;
use serde_json::{Map, Value};

use crate::escape::shorten;
use crate::units::{bytes, count, length};

/// The details of all slices together may take this much of the page.
const DETAIL_BYTES: usize = 1_500_000;
const ARGUMENT_LETTERS: usize = 1024;

/// Each fact is a name and a value.
pub type Facts = Vec<[String; 2]>;

pub struct Details {
    pub kept: Vec<Facts>,
    /// This has, for each detail of the tracks, its index among those that are kept.
    pub numbers: Vec<Option<u32>>,
    /// This many slices lose theirs.
    pub slices_without: usize,
}

impl Details {
    /// Those of the slices with the most time are kept.
    pub fn that_fit(tracks: &Tracks) -> Self {
        let mut uses = vec![(Nanos::ZERO, 0); tracks.details.len()];
        for slice in tracks.tracks.iter().flat_map(|track| &track.rows).flatten() {
            if let Some(detail) = slice.detail {
                let (time, slices) = &mut uses[detail as usize];
                *time += slice.interval.length();
                *slices += 1;
            }
        }
        let mut used: Vec<_> = (0..uses.len()).filter(|&index| uses[index].1 > 0).collect();
        used.sort_by_key(|&index| Reverse(uses[index]));

        let mut details = Self {
            kept: Vec::new(),
            numbers: vec![None; uses.len()],
            slices_without: uses.iter().map(|(_, slices)| slices).sum(),
        };
        let mut size = 0;
        for index in used {
            let facts = facts(&tracks.details[index]);
            size += serde_json::to_string(&facts).map_or(0, |json| json.len());
            if size > DETAIL_BYTES {
                break;
            }
            details.numbers[index] = Some(details.kept.len() as u32);
            details.kept.push(facts);
            details.slices_without -= uses[index].1;
        }
        details
    }
}

fn facts(detail: &Detail) -> Facts {
    let inputs = Vec::from_iter(detail.inputs.iter().map(tensor)).join(", ");
    let own = [
        ("Ran in", detail.owner.clone()),
        ("On the GPU", detail.gpu_time.map(length)),
        ("Suspended", detail.suspended.map(length)),
        ("Size", detail.bytes.map(bytes)),
        ("Batch", detail.batch.map(|batch| count(batch as usize))),
        ("Tokens", detail.tokens.map(|tokens| count(tokens as usize))),
        ("Inputs", Some(inputs).filter(|inputs| !inputs.is_empty())),
    ];
    let mut facts = Facts::new();
    for (name, value) in own {
        facts.extend(value.map(|value| [name.to_owned(), value]));
    }
    let Some(args) = &detail.args else {
        return facts;
    };
    for (name, value) in serde_json::from_str::<Map<_, _>>(args).unwrap_or_default() {
        // Every value is given as text, since a script's numbers cannot hold a 64-bit id.
        let text = match value {
            Value::String(text) => text,
            other => other.to_string(),
        };
        facts.push([name, shorten(&text, ARGUMENT_LETTERS)]);
    }
    facts
}

/// Returns a text such as `64×896 bfloat16`.
fn tensor(tensor: &Tensor) -> String {
    let sizes = Vec::from_iter(tensor.shape.iter().map(u64::to_string)).join("×");
    let parts = [
        Some(sizes.as_str()).filter(|sizes| !sizes.is_empty()),
        tensor.data_type,
    ];
    Vec::from_iter(parts.into_iter().flatten()).join(" ")
}
