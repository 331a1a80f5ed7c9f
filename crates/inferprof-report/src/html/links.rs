//! Turns what a card or a row is about into a place in the timeline. What the timeline lacks gets no link.

use inferprof_analysis::gpu::Level;
use inferprof_analysis::tracks::{
    Heading, Kind, Label, LongestCall, Owner, Purpose, TrackKind, Tracks,
};
use inferprof_profile::{Interval, LaneId, Nanos};
use serde::Serialize;

use super::page::Page;
use crate::document::{Document, HtmlBlock, Target};
use crate::escape::shorten;

const TITLE_LETTERS: usize = 120;

/// Times count from the timeline's origin. Tracks and labels are given by their numbers on the page.
#[derive(Serialize)]
#[serde(untagged)]
pub enum Link {
    /// This is the slice that fits the time best, on one of the tracks.
    Slice {
        slice: [Nanos; 2],
        tracks: Vec<usize>,
    },
    Stretch {
        stretch: [Nanos; 2],
    },
    /// These are all the slices with one of the labels, on any of the tracks.
    Matches {
        title: String,
        labels: Vec<usize>,
        tracks: Vec<usize>,
    },
    Track {
        track: usize,
    },
}

#[derive(Serialize)]
pub struct LinkedBlock {
    #[serde(flatten)]
    block: HtmlBlock,
    /// A table has an entry for each of its rows.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    links: Vec<Option<Link>>,
}

pub struct Linker<'a> {
    pub page: &'a Page<'a>,
    /// These are the indexes of the labels that the page has, in its order.
    pub labels: &'a [u32],
}

impl Linker<'_> {
    pub fn blocks(&self, document: &Document) -> Vec<LinkedBlock> {
        let linked = document.blocks().into_iter().map(|block| {
            let targets = match &block {
                HtmlBlock::Table { targets, .. } => &targets[..],
                _ => &[],
            };
            let links = targets
                .iter()
                .map(|target| self.link(target.as_ref()?))
                .collect();
            LinkedBlock { block, links }
        });
        linked.collect()
    }

    pub fn link(&self, target: &Target) -> Option<Link> {
        let on_device = |kind| self.of_deciding_device(kind);
        match target {
            &Target::Gap { at, length } => Some(Link::Slice {
                slice: [at, at + length],
                tracks: on_device(TrackKind::Idle)?,
            }),
            Target::Blamed { name, level } => {
                let level = level.map(|level| level.to_string()).unwrap_or_default();
                self.matches(
                    &format!("gaps with {name}"),
                    on_device(TrackKind::Idle)?,
                    |label| {
                        label.kind == Kind::HostGap
                            && label.name == *name
                            && label.category == level
                    },
                )
            }
            Target::Ranges { name, level } => self.matches(name, self.all_tracks()?, |label| {
                let own_level = level_of(label.kind);
                label.name == *name
                    && own_level.is_some()
                    && level.is_none_or(|_| own_level == *level)
            }),
            Target::Kernels(name) => self.matches(name, on_device(TrackKind::Stream)?, |label| {
                label.kind == Kind::Kernel && label.full_name() == name
            }),
            Target::Class(class) => self.matches(
                &format!("class {class}"),
                on_device(TrackKind::Stream)?,
                |label| matches!(label.kind, Kind::Kernel | Kind::Copy) && label.category == *class,
            ),
            &Target::Purpose(purpose) => {
                self.matches(title_of(purpose), self.all_tracks()?, |label| {
                    label.purpose == Some(purpose)
                })
            }
            Target::Device(id) => {
                let owner = Owner::Device(id.clone());
                let track = self.tracks(|heading| heading.owner == owner)?[0];
                Some(Link::Track { track })
            }
            &Target::Step { lane, interval } => match self.track_of_steps(lane) {
                Some(track) => self.slice(interval, vec![track]),
                None => self.link(&Target::Stretch(interval)),
            },
            &Target::Stretch(interval) => {
                let stretch = self.times(interval)?;
                Some(Link::Stretch { stretch })
            }
        }
    }

    pub fn call(&self, call: &LongestCall) -> Option<Link> {
        let owner = self.timeline()?.owner_of(call.lane)?;
        // In a trace without sections, the operators stand in for them.
        let tracks = self.tracks(|heading| {
            heading.owner == owner
                && matches!(heading.kind, TrackKind::Sections | TrackKind::Operators)
        });
        self.slice(call.interval, tracks?)
    }

    /// `lane` is one of those that have the page's single steps.
    pub fn track_of_steps(&self, lane: LaneId) -> Option<usize> {
        let timeline = self
            .timeline()
            .filter(|_| self.page.served_is_in_timeline)?;
        let owner = timeline.owner_of_steps(lane)?;
        Some(self.tracks(|heading| heading.owner == owner)?[0])
    }

    /// Returns the times of `interval` in the timeline, if any of it lies there.
    pub fn times(&self, interval: Interval) -> Option<[Nanos; 2]> {
        let Tracks { origin, extent, .. } = *self.timeline()?;
        let is_shown = interval.start <= extent.end && interval.end >= extent.start;
        is_shown.then(|| [interval.start - origin, interval.end - origin])
    }

    fn timeline(&self) -> Option<&Tracks> {
        self.page.tracks.as_ref()
    }

    fn slice(&self, interval: Interval, tracks: Vec<usize>) -> Option<Link> {
        let slice = self.times(interval)?;
        Some(Link::Slice { slice, tracks })
    }

    /// Returns the numbers of the tracks that are `wanted`, unless there is none.
    fn tracks(&self, wanted: impl Fn(&Heading) -> bool) -> Option<Vec<usize>> {
        let all = &self.timeline()?.tracks;
        let found: Vec<_> = (0..all.len())
            .filter(|&number| wanted(&all[number].heading))
            .collect();
        (!found.is_empty()).then_some(found)
    }

    fn all_tracks(&self) -> Option<Vec<usize>> {
        self.tracks(|_| true)
    }

    fn of_deciding_device(&self, kind: TrackKind) -> Option<Vec<usize>> {
        let owner = Owner::Device(self.page.outcome.analysis.headline.as_ref()?.device.clone());
        self.tracks(|heading| heading.owner == owner && heading.kind == kind)
    }

    fn matches(
        &self,
        title: &str,
        tracks: Vec<usize>,
        wanted: impl Fn(&Label) -> bool,
    ) -> Option<Link> {
        let all = &self.timeline()?.labels;
        let numbers = 0..self.labels.len();
        let labels: Vec<_> = numbers
            .filter(|&number| wanted(&all[self.labels[number] as usize]))
            .collect();
        (!labels.is_empty()).then(|| Link::Matches {
            title: shorten(title, TITLE_LETTERS),
            labels,
            tracks,
        })
    }
}

fn level_of(kind: Kind) -> Option<Level> {
    match kind {
        Kind::Section => Some(Level::Section),
        Kind::Module => Some(Level::Module),
        Kind::Operator => Some(Level::Operator),
        Kind::Frame => Some(Level::Frame),
        _ => None,
    }
}

fn title_of(purpose: Purpose) -> &'static str {
    match purpose {
        Purpose::Launch => "launches",
        Purpose::Wait => "calls that wait for the GPU",
        Purpose::PageableCopy => "copies of pageable memory",
    }
}
