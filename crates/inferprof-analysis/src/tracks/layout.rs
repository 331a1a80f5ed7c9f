//! Stacks the tracks into rows, and merges their slices until they fit the page.

use inferprof_profile::{Interval, LaneId, Nanos, Profile, Time};

use super::devices::add_devices;
use super::gather::{Gathered, Heading, Items, Owner, Standing};
use super::hosts::add_lanes;
use super::labels::{Detail, Label};
use super::launches::{self, LaunchLink};
use super::rows::{self, Mixtures, Slice};
use super::steps;
use crate::gpu::{Straggler, Study};
use crate::serving::loops::MainLoops;

/// With more slices than these, the page would be slow to open.
const MOST_SLICES: usize = 300_000;

pub struct Track {
    pub heading: Heading,
    /// The outermost row comes first. The slices of a row are in order, and do not overlap.
    pub rows: Vec<Vec<Slice>>,
}

pub struct Tracks {
    /// Times count from this, as those of `analyze` do. It lies before the extent if a window was cut out.
    pub origin: Time,
    pub extent: Interval,
    pub labels: Vec<Label>,
    pub details: Vec<Detail>,
    /// Each lists the labels that a merged slice holds.
    pub mixtures: Vec<Vec<u32>>,
    pub tracks: Vec<Track>,
    pub launches: Vec<LaunchLink>,
    /// These are all the steps past warm-up, and one of median length among them.
    pub steady: Option<[Interval; 2]>,
    /// There were this many spans before any were merged.
    pub spans: usize,
    /// Neighbours that fit into this much time together are merged.
    pub grain: Option<Nanos>,
    pub tracks_left_out: usize,
    pub too_deep: usize,
    /// Both are indexed by lane.
    places: Vec<usize>,
    loops: Vec<Option<usize>>,
}

impl Tracks {
    /// Returns `None` where nothing has a start time.
    pub fn new(profile: &Profile, study: &Study, straggler: Option<&Straggler>) -> Option<Self> {
        let mut gathered = Gathered::default();
        let loops = gather_overview(&mut gathered, profile, study, straggler);
        let places = add_lanes(&mut gathered, profile);
        gathered.choose();

        let spans = gathered.tracks.iter().map(|track| track.items.len()).sum();
        let mut too_deep = 0;
        let mut headings = Vec::new();
        let mut stacked = Vec::new();
        for track in gathered.tracks {
            headings.push(track.heading);
            stacked.push(match track.items {
                Items::Unstacked(items) => rows::stack(items, &mut too_deep),
                Items::InRows(rows) => rows,
            });
        }
        let extent = profile.extent();
        let grain = rows::grain(&stacked, extent.length(), MOST_SLICES);
        let all_rows = headings
            .iter()
            .zip(&stacked)
            .flat_map(|(heading, rows)| rows.iter().map(move |row| (heading.kind, &row[..])));
        let launches = launches::link(all_rows, grain);

        let mut mixtures = Mixtures::default();
        let mut tracks = Vec::new();
        for (heading, rows) in headings.into_iter().zip(stacked) {
            let rows = rows
                .into_iter()
                .map(|row| rows::merge(&row, grain, &mut mixtures));
            let rows = rows.collect();
            tracks.push(Track { heading, rows });
        }
        (spans > 0).then(|| Self {
            origin: study.origin().min(extent.start),
            extent,
            labels: gathered.descriptions.labels,
            details: gathered.descriptions.details,
            mixtures: mixtures.all,
            tracks,
            launches,
            steady: gathered.steady,
            spans,
            grain,
            tracks_left_out: gathered.left_out,
            too_deep,
            places,
            loops,
        })
    }

    /// Returns the owner of the tracks that have the sections and ranges of `lane`.
    pub fn owner_of(&self, lane: LaneId) -> Option<Owner> {
        self.places.get(lane.index()).copied().map(Owner::Place)
    }

    pub fn owner_of_steps(&self, lane: LaneId) -> Option<Owner> {
        self.loops.get(lane.index())?.map(Owner::Loop)
    }
}

/// Adds the devices and the steps, and returns the number of each lane's loop.
fn gather_overview(
    gathered: &mut Gathered,
    profile: &Profile,
    study: &Study,
    straggler: Option<&Straggler>,
) -> Vec<Option<usize>> {
    let devices = study.moments();
    let has_devices = !devices.is_empty();
    add_devices(gathered, profile, devices, straggler);
    if has_devices || profile.step_ends.is_empty() {
        gathered.steady = study
            .steps()
            .and_then(|found| steps::steady_and_typical(&found.all));
    }
    let loops = MainLoops::of(profile);
    steps::add_loops(gathered, profile, &loops, has_devices);
    if let Some(marked) = study
        .steps()
        .filter(|_| !has_devices && loops.all.is_empty())
    {
        let row = steps::row(&marked.all, &mut gathered.descriptions);
        let heading = steps::heading("", Owner::Loop(0));
        gathered.add_track(heading, Standing::DecidesVerdict, Items::InRows(vec![row]));
    }
    let lanes = (0..profile.lanes.len() as u32).map(LaneId);
    lanes.map(|lane| loops.index_of(lane)).collect()
}
