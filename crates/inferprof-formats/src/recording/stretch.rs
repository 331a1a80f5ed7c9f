//! A long log is handed on in stretches, so that its events never have to fit into memory together.

use std::mem::{swap, take};
use std::panic::resume_unwind;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread;

use inferprof_profile::{Profile, Spans};

/// This many events stay in the processor's cache, and outweigh what each stretch costs by itself.
const STRETCH_EVENTS: usize = 1 << 15;
/// Most logs thus have no seam at all, and a longer one has none in its start-up.
const FIRST_STRETCH_EVENTS: usize = 1 << 19;
/// A stretch waits for a missing definition or GPU time until it has this many events.
const MOST_WAITING_EVENTS: usize = 1 << 20;
/// While one is visited, these others let the reader go on.
const STRETCHES_IN_USE: usize = 3;

/// A stretch is some consecutive events of a log, in a profile that has the log's paths and lanes so far.
#[derive(Default)]
pub struct Stretch {
    pub profile: Profile,
    pub is_last: bool,
    /// The log has said which requests its steps served.
    pub serves_requests: bool,
}

/// Has `read` run on another thread, and visits the stretches that it hands on meanwhile.
pub fn with_stretches<T: Send>(
    read: impl FnOnce(Stretches) -> T + Send,
    visit: &mut dyn FnMut(&mut Stretch),
) -> T {
    let (filled, to_visit) = channel();
    let (give_back, empty) = channel();
    for _ in 0..STRETCHES_IN_USE {
        let _ = give_back.send(Stretch::default());
    }
    let stretches = Stretches {
        due_at: FIRST_STRETCH_EVENTS,
        empty,
        filled,
    };
    thread::scope(move |scope| {
        let reader = scope.spawn(|| read(stretches));
        for mut stretch in to_visit {
            visit(&mut stretch);
            let _ = give_back.send(stretch);
        }
        reader.join().unwrap_or_else(|panic| resume_unwind(panic))
    })
}

/// This is the reader's side.
pub struct Stretches {
    /// The next attempt to end a stretch is at this many events.
    due_at: usize,
    empty: Receiver<Stretch>,
    filled: Sender<Stretch>,
}

impl Stretches {
    pub(super) fn is_due(&self, events: usize) -> bool {
        events >= self.due_at
    }

    pub(super) fn can_wait(&self, events: usize) -> bool {
        events < MOST_WAITING_EVENTS
    }

    /// Has the next attempt wait until there are a stretch's worth more than `events`.
    ///
    /// Each stretch costs something for every lane and path, so with very many of those the stretches grow.
    pub(super) fn postpone(&mut self, events: usize, profile: &Profile) {
        let tables = profile.lanes.len() + profile.paths.table_len();
        self.due_at = events + STRETCH_EVENTS.max(tables / 4);
    }

    /// Takes the events out of `read`, and hands them on.
    pub(super) fn hand_on(&mut self, read: &mut Profile, is_last: bool, serves_requests: bool) {
        let mut profile = self.empty.recv().unwrap_or_default().profile;
        catch_up(&mut profile, read);
        // The table is used again, unless it has grown far past the usual.
        if profile.spans.len() > 4 * STRETCH_EVENTS {
            profile.spans = Spans::default();
        }
        profile.spans.truncate(0);
        swap(&mut profile.spans, &mut read.spans);
        profile.step_ends = take(&mut read.step_ends);
        profile.marks = take(&mut read.marks);
        profile.metrics = take(&mut read.metrics);
        read.clues.clear();
        let _ = self.filled.send(Stretch {
            profile,
            is_last,
            serves_requests,
        });
    }
}

/// Copies what the events refer to. Names and paths are only ever added, so they get the same ids.
fn catch_up(profile: &mut Profile, read: &Profile) {
    for name in read.names.ids().skip(profile.names.ids().len()) {
        profile.names.intern(&read.names[name]);
    }
    for path in read.paths.ids().skip(profile.paths.table_len() - 1) {
        profile
            .paths
            .child(read.paths.parent(path), read.paths.name(path));
    }
    profile.lanes.clone_from(&read.lanes);
    profile.processes.clone_from(&read.processes);
    profile.run.capabilities = read.run.capabilities;
}
