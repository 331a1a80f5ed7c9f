//! Joins the slices of a GPU's work to those of the calls that launched it.

use inferprof_profile::Nanos;
use rustc_hash::FxHashMap;

use super::gather::TrackKind;
use super::rows::{Item, groups};

/// The rows are numbered through all tracks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SliceId {
    pub row: u32,
    pub index: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LaunchLink {
    pub work: SliceId,
    pub call: SliceId,
}

/// Returns the links in order. Either end may be a merged slice, but not both, since that would say nothing.
pub fn link<'a>(
    rows: impl Iterator<Item = (TrackKind, &'a [Item])> + Clone,
    grain: Option<Nanos>,
) -> Vec<LaunchLink> {
    let slices_of = |wanted: TrackKind| {
        let rows = (0..)
            .zip(rows.clone())
            .filter(move |(_, (kind, _))| *kind == wanted);
        rows.flat_map(move |(row, (_, items))| {
            let numbered = (0..).zip(groups(items, grain));
            numbered.map(move |(index, group)| (SliceId { row, index }, group))
        })
    };
    let mut calls = FxHashMap::default();
    for (slice, group) in slices_of(TrackKind::Driver) {
        let ids = group.iter().filter_map(|item| item.call);
        calls.extend(ids.map(|id| (id, (slice, group.len() == 1))));
    }
    let mut links = Vec::new();
    for (work, group) in slices_of(TrackKind::Stream) {
        for item in group {
            if let Some(&(call, is_single)) = item.call.and_then(|id| calls.get(&id))
                && (is_single || group.len() == 1)
            {
                links.push(LaunchLink { work, call });
            }
        }
    }
    links.sort_unstable();
    links.dedup();
    links
}
