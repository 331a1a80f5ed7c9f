//! Says what each stretch of a device's idle time was spent on, for the page's timeline.

use inferprof_profile::{DeviceId, Interval};
use rustc_hash::FxHashMap;

use super::blame::{Blame, Level, Stacks};
use super::devices::StudiedDevice;
use super::study::Study;
use crate::interval_set::IntervalSet;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum IdleCause {
    /// `section` is the path of the section that was open, and may be empty.
    Host {
        range: String,
        section: String,
    },
    /// The next activity was launched, and about to start.
    Queued,
    Unexplained,
}

pub struct IdlePiece {
    pub interval: Interval,
    /// This is an index into `IdleTime::causes`.
    pub cause: usize,
}

pub struct IdleTime {
    pub device: DeviceId,
    /// The analysis calls the device by this id.
    pub id: String,
    pub causes: Vec<IdleCause>,
    pub pieces: Vec<IdlePiece>,
}

impl Study<'_> {
    pub(crate) fn idle_times(&self) -> Vec<IdleTime> {
        let stacks = self.stacks();
        let devices = self.devices.iter();
        devices
            .map(|device| IdleTime::new(device, &stacks))
            .collect()
    }
}

impl IdleTime {
    fn new(device: &StudiedDevice, stacks: &Stacks) -> Self {
        let timeline = &device.timeline;
        let mut idle = Self {
            device: timeline.activities[0].device,
            id: device.id.clone(),
            causes: Vec::new(),
            pieces: Vec::new(),
        };
        let queued = timeline
            .whole()
            .subtract(&timeline.busy)
            .subtract(&timeline.host)
            .subtract(&timeline.unexplained);
        idle.add_all(IdleCause::Queued, &queued);
        idle.add_all(IdleCause::Unexplained, &timeline.unexplained);
        idle.add_host_time(device, stacks);
        idle
    }

    fn add_cause(&mut self, cause: IdleCause) -> usize {
        self.causes.push(cause);
        self.causes.len() - 1
    }

    fn add_all(&mut self, cause: IdleCause, time: &IntervalSet) {
        let cause = self.add_cause(cause);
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
                    self.add_cause(IdleCause::Host {
                        range: blame.name(range).into(),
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
}
