//! Collects the tracks, and chooses those that the page has room for.

use std::cmp::Reverse;

use inferprof_profile::{Interval, ProcessId};
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::labels::Descriptions;
use super::rows::Item;

/// With more tracks, the page would be slow to open. A straggler may have as many again.
const MOST_TRACKS: usize = 120;

/// The names of the last six are also those of their tracks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum TrackKind {
    Steps,
    /// Its first row has the whole gaps, and its second their parts.
    Idle,
    Stream,
    Sections,
    Marks,
    Modules,
    Operators,
    Driver,
    Python,
}

/// The tracks with one owner belong together.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Owner {
    /// The analysis calls the device by this id.
    Device(String),
    /// This numbers a thread, a task, or those that share a track.
    Place(usize),
    /// This numbers a thread that has steps.
    Loop(usize),
}

/// Says how much a track matters to the answer. Those that matter most come first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    Straggler,
    DecidesVerdict,
    #[default]
    Other,
}

#[derive(Clone)]
pub struct Heading {
    /// This names the device, or the thread or task.
    pub group: String,
    pub name: String,
    pub kind: TrackKind,
    pub owner: Owner,
    /// The first slice of a track of steps has this number.
    pub first_step: usize,
}

impl Heading {
    pub(super) fn new(group: &str, name: String, kind: TrackKind, owner: Owner) -> Self {
        Self {
            group: group.into(),
            name,
            kind,
            owner,
            first_step: 0,
        }
    }
}

pub enum Items {
    Unstacked(Vec<Item>),
    InRows(Vec<Vec<Item>>),
}

impl Items {
    pub fn len(&self) -> usize {
        match self {
            Self::Unstacked(items) => items.len(),
            Self::InRows(rows) => rows.iter().map(Vec::len).sum(),
        }
    }
}

pub struct GatheredTrack {
    pub heading: Heading,
    pub standing: Standing,
    pub items: Items,
}

#[derive(Default)]
pub struct Gathered {
    pub descriptions: Descriptions,
    pub tracks: Vec<GatheredTrack>,
    pub left_out: usize,
    /// These are all the steps past warm-up, and a typical one.
    pub steady: Option<[Interval; 2]>,
    standings: FxHashMap<ProcessId, Standing>,
}

impl Gathered {
    pub fn add_track(&mut self, heading: Heading, standing: Standing, items: Items) {
        if items.len() > 0 {
            self.tracks.push(GatheredTrack {
                heading,
                standing,
                items,
            });
        }
    }

    pub fn raise(&mut self, process: ProcessId, standing: Standing) {
        let known = self.standings.entry(process).or_default();
        *known = standing.min(*known);
    }

    pub fn standing_of(&self, process: ProcessId) -> Standing {
        self.standings.get(&process).copied().unwrap_or_default()
    }

    /// Leaves out the tracks past the limit, and puts those that matter most at the top, under the steps.
    pub fn choose(&mut self) {
        let mut tracks: Vec<_> = self.tracks.drain(..).enumerate().collect();
        tracks.sort_by_key(|(_, track)| {
            let is_overview = matches!(track.heading.kind, TrackKind::Steps | TrackKind::Idle);
            (track.standing, !is_overview, Reverse(track.items.len()))
        });
        let stragglers = tracks.partition_point(|(_, track)| track.standing == Standing::Straggler);
        let room = MOST_TRACKS + stragglers.min(MOST_TRACKS);
        self.left_out += tracks.len().saturating_sub(room);
        tracks.truncate(room);
        tracks.sort_by_key(|(position, track)| {
            let standing = (!track.heading.group.is_empty()).then_some(track.standing);
            (standing, *position)
        });
        self.tracks
            .extend(tracks.into_iter().map(|(_, track)| track));
    }
}
