//! Says what each stretch of a device's idle time was spent on, for the page's timeline.

use std::collections::BTreeMap;

use inferprof_profile::{DeviceId, Interval, Nanos, ProcessId};
use rustc_hash::FxHashMap;

use super::blame::{Blame, Level, Stacks};
use super::devices::StudiedDevice;
use super::study::Study;
use super::work::cause_of;
use crate::interval_set::IntervalSet;
use crate::steps::Step;
use crate::timeline::Timeline;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum IdleCause {
    /// `section` is the path of the section that was open, and may be empty.
    Host {
        range: String,
        level: Option<Level>,
        section: String,
    },
    /// The next activity was launched, and about to start.
    Queued,
    Unexplained,
    /// This names the cause of a whole gap that is mostly not the host's.
    NotTheHost(&'static str),
}

impl From<&'static str> for IdleCause {
    fn from(name: &'static str) -> Self {
        Self::NotTheHost(name)
    }
}

#[derive(Clone, Copy)]
pub struct IdlePiece {
    pub interval: Interval,
    /// This is an index into `IdleTime::causes`.
    pub cause: usize,
}

#[derive(Default)]
pub struct IdleTime {
    pub causes: Vec<IdleCause>,
    /// These are the whole gaps, in order, each with the cause that `analyze` gives it.
    pub gaps: Vec<IdlePiece>,
    /// These divide the gaps by cause, and are in order too.
    pub pieces: Vec<IdlePiece>,
    indexes: FxHashMap<IdleCause, usize>,
}

/// Holds what the timeline shows of a device, besides its activities.
pub struct DeviceMoments<'a> {
    pub device: DeviceId,
    /// The analysis calls the device by this id.
    pub id: &'a str,
    pub decides_verdict: bool,
    /// These processes drive it.
    pub processes: Vec<ProcessId>,
    pub steps: &'a [Step],
    pub idle: IdleTime,
}

impl Study<'_> {
    pub(crate) fn moments(&self) -> Vec<DeviceMoments<'_>> {
        let stacks = self.stacks();
        let main = self.main_device().map(|device| &device.id);
        let moments = self.devices.iter().map(|device| {
            let timeline = &device.timeline;
            let drivers = timeline
                .driving_lanes()
                .map(|lane| self.profile.lane(lane).process);
            DeviceMoments {
                device: timeline.activities[0].device,
                id: &device.id,
                decides_verdict: main == Some(&device.id),
                processes: drivers.chain(timeline.device.process).collect(),
                steps: device.steps.as_ref().map_or(&[], |steps| &steps.all),
                idle: IdleTime::new(device, &stacks),
            }
        });
        moments.collect()
    }
}

impl IdleTime {
    fn new(device: &StudiedDevice, stacks: &Stacks) -> Self {
        let timeline = &device.timeline;
        let mut idle = Self::default();
        let queued = timeline
            .whole()
            .subtract(&timeline.busy)
            .subtract(&timeline.host)
            .subtract(&timeline.unexplained);
        idle.add_all(IdleCause::Queued, &queued);
        idle.add_all(IdleCause::Unexplained, &timeline.unexplained);
        idle.add_host_time(device, stacks);
        idle.pieces.sort_by_key(|piece| piece.interval);
        idle.add_gaps(timeline);
        idle
    }

    fn index_of(&mut self, cause: IdleCause) -> usize {
        *self.indexes.entry(cause).or_insert_with_key(|cause| {
            self.causes.push(cause.clone());
            self.causes.len() - 1
        })
    }

    fn add_all(&mut self, cause: IdleCause, time: &IntervalSet) {
        let cause = self.index_of(cause);
        for &interval in time.pieces() {
            self.pieces.push(IdlePiece { interval, cause });
        }
    }

    /// The steady steps are blamed on their own, as they are for the verdict.
    fn add_host_time(&mut self, device: &StudiedDevice, stacks: &Stacks) {
        let outside_scope = device.timeline.whole().subtract(&device.scope);
        let mut known = FxHashMap::default();
        for part in [&device.scope, &outside_scope] {
            let blame = Blame::new(stacks, &device.timeline, part, None);
            blame.visit(part, |interval, stack| {
                let range = blame.cause(&stack);
                let section = stack[Level::Section as usize];
                let cause = *known.entry((range, section)).or_insert_with(|| {
                    self.index_of(IdleCause::Host {
                        range: blame.name(range).into(),
                        level: range.map(|range| range.level),
                        section: stacks.paths.text(section, &stacks.names),
                    })
                });
                self.add_or_extend(IdlePiece { interval, cause });
            });
        }
    }

    fn add_or_extend(&mut self, piece: IdlePiece) {
        match self.pieces.last_mut() {
            Some(last)
                if last.cause == piece.cause && last.interval.end == piece.interval.start =>
            {
                last.interval.end = piece.interval.end;
            }
            _ => self.pieces.push(piece),
        }
    }

    fn add_gaps(&mut self, timeline: &Timeline) {
        for gap in &timeline.gaps {
            let cause = cause_of(gap, timeline, || self.main_host_cause(gap.interval));
            let cause = self.index_of(cause);
            let interval = gap.interval;
            self.gaps.push(IdlePiece { interval, cause });
        }
    }

    /// Returns the range with the most of `gap`, in the section in which it has its longest piece.
    fn main_host_cause(&self, gap: Interval) -> Option<IdleCause> {
        let first = self
            .pieces
            .partition_point(|piece| piece.interval.end <= gap.start);
        let pieces = self.pieces[first..].iter();
        let mut by_range = BTreeMap::<_, (Nanos, (Nanos, usize))>::new();
        for piece in pieces.take_while(|piece| piece.interval.start < gap.end) {
            if let IdleCause::Host { range, level, .. } = &self.causes[piece.cause] {
                let length = piece.interval.overlap(gap).length();
                let (total, longest) = by_range.entry((range, level)).or_default();
                *total += length;
                *longest = (*longest).max((length, piece.cause));
            }
        }
        let (_, (_, cause)) = by_range.into_values().max()?;
        Some(self.causes[cause].clone())
    }
}
