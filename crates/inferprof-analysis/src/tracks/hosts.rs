//! Fills the tracks of each thread and its tasks.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use inferprof_profile::{
    CallKind, HostRange, Interval, LaneId, Nanos, Operand, Profile, RangeClass, RangeId, RangeKind,
    SpanTime,
};

use super::gather::{Gathered, Heading, Items, Owner, TrackKind};
use super::labels::{Descriptions, Detail, Kind, Label, LabelKey, Purpose, Tensor};
use super::places::{Group, Place, Slot, lane_name, places};
use super::rows::Item;

/// An operator that takes a long list of tensors keeps only the first of them.
const MOST_INPUTS: usize = 12;

/// Returns the number of each lane's place.
pub fn add_lanes(gathered: &mut Gathered, profile: &Profile) -> Vec<usize> {
    let mut sorter = Sorter {
        profile,
        places: places(profile),
        descriptions: &mut gathered.descriptions,
        tracks: BTreeMap::new(),
    };
    sorter.add_sections();
    sorter.add_marks();
    sorter.add_ranges();
    let Sorter { places, tracks, .. } = sorter;

    let mut sizes = BTreeMap::<Group, usize>::new();
    for ((place, _), items) in &tracks {
        *sizes.entry(place.group).or_default() += items.len();
    }
    // The busiest threads come first.
    let mut tracks = Vec::from_iter(tracks);
    tracks.sort_by_key(|((place, _), _)| Reverse(sizes[&place.group].ilog10()));

    let groups = places.iter().map(|place| place.group);
    let lane_of_group: BTreeMap<_, _> = groups.zip(&profile.lanes).collect();
    let numbers: BTreeMap<_, _> = places.iter().copied().zip(0..).collect();
    for ((place, part), items) in tracks {
        let lane = lane_of_group[&place.group];
        let group = place.group.name(profile, lane);
        let name = track_name(profile, place, part);
        let heading = Heading::new(&group, name, part, Owner::Place(numbers[&place]));
        let standing = gathered.standing_of(lane.process);
        gathered.add_track(heading, standing, Items::Unstacked(items));
    }
    places.iter().map(|place| numbers[place]).collect()
}

fn track_name(profile: &Profile, place: Place, part: TrackKind) -> String {
    let owner = match place.slot {
        Slot::Thread => return part.to_string(),
        Slot::Task(name) => profile.names[name].to_owned(),
        Slot::Shared(number) => place.group.shared_name(number),
    };
    match part {
        TrackKind::Sections => owner,
        _ => format!("{owner}: {part}"),
    }
}

/// The sorter puts each row of the host's tables on its track.
struct Sorter<'a> {
    profile: &'a Profile,
    places: Vec<Place>,
    descriptions: &'a mut Descriptions,
    tracks: BTreeMap<(Place, TrackKind), Vec<Item>>,
}

impl Sorter<'_> {
    fn put(&mut self, lane: LaneId, part: TrackKind, item: Item) {
        let place = self.places[lane.index()];
        self.tracks.entry((place, part)).or_default().push(item);
    }

    /// Only a slice on a shared track needs to say whose it is.
    fn owner(&self, lane: LaneId) -> Option<String> {
        let is_shared = matches!(self.places[lane.index()].slot, Slot::Shared(_));
        is_shared.then(|| lane_name(self.profile, self.profile.lane(lane)))
    }

    fn add_sections(&mut self) {
        let Profile {
            spans,
            paths,
            names,
            ..
        } = self.profile;
        for (row, span) in spans.iter().enumerate() {
            let key = LabelKey {
                kind: Kind::Section,
                index: span.path.index(),
                category: span.category,
                purpose: None,
            };
            let label = self.descriptions.label(key, || Label {
                category: names[span.category].into(),
                path: paths.text(span.path, names),
                ..Label::new(&names[paths.name(span.path)], Kind::Section)
            });
            let mut detail = Detail {
                owner: self.owner(span.lane),
                ..Detail::default()
            };
            if let Some(stored) = spans.detail(row) {
                detail.args = stored.args.as_ref().map(|args| args.get().into());
                detail.suspended = Some(stored.suspended).filter(|&time| time > Nanos::ZERO);
                if let SpanTime::GpuEvent(on_gpu) = stored.time {
                    detail.gpu_time = Some(on_gpu.length());
                }
            }
            let item = Item {
                detail: self.descriptions.detail(detail),
                ..Item::new(span.interval, label)
            };
            self.put(span.lane, TrackKind::Sections, item);
        }
    }

    fn add_marks(&mut self) {
        for mark in &self.profile.marks {
            let detail = Detail {
                args: mark.args.as_ref().map(|args| args.get().into()),
                owner: self.owner(mark.lane),
                ..Detail::default()
            };
            let label = self
                .descriptions
                .label_of_name(self.profile, mark.name, Kind::Mark);
            let item = Item {
                detail: self.descriptions.detail(detail),
                ..Item::new(Interval::new(mark.time, mark.time), label)
            };
            self.put(mark.lane, TrackKind::Marks, item);
        }
    }

    fn add_ranges(&mut self) {
        let ranges = &self.profile.ranges;
        // A thread with nothing but overhead is the tracer's own.
        let work = ranges
            .iter()
            .filter(|range| range.kind.class() != RangeClass::Overhead);
        let working: BTreeSet<_> = work.map(|range| range.lane).collect();
        let mut operands = self
            .profile
            .operands
            .chunk_by(|a, b| a.operator == b.operator)
            .peekable();
        for (row, range) in ranges.iter().enumerate() {
            let id = RangeId::new(row);
            let inputs = operands.next_if(|inputs| inputs[0].operator == id);
            if working.contains(&range.lane) {
                self.add_range(id, range, inputs);
            }
        }
    }

    fn add_range(&mut self, id: RangeId, range: HostRange, inputs: Option<&[Operand]>) {
        let (kind, part) = match range.kind {
            RangeKind::Module => (Kind::Module, TrackKind::Modules),
            RangeKind::Operator => (Kind::Operator, TrackKind::Operators),
            RangeKind::Frame(_) => (Kind::Frame, TrackKind::Python),
            RangeKind::Call(_) | RangeKind::Overhead(_) => (Kind::Call, TrackKind::Driver),
        };
        let label = self
            .descriptions
            .label(LabelKey::of_name(range.name, kind), || Label {
                purpose: range.kind.call().and_then(purpose),
                ..Label::new(&self.profile.names[range.name], kind)
            });
        let detail = inputs.map(|inputs| Detail {
            inputs: inputs.iter().take(MOST_INPUTS).map(tensor).collect(),
            ..Detail::default()
        });
        let item = Item {
            detail: detail.and_then(|detail| self.descriptions.shared_detail(detail)),
            call: (kind == Kind::Call).then_some(id),
            ..Item::new(range.interval, label)
        };
        self.put(range.lane, part, item);
    }
}

fn purpose(call: CallKind) -> Option<Purpose> {
    if call.is_launch() {
        Some(Purpose::Launch)
    } else {
        call.is_blocking().then_some(Purpose::Wait)
    }
}

fn tensor(operand: &Operand) -> Tensor {
    Tensor {
        shape: operand.shape.clone(),
        data_type: operand.data_type.map(Into::into),
    }
}
