//! Works out which tasks each call waits for, and which other streams each task does.
//!
//! Where the trace has a record of a wait, that counts. Otherwise it follows from the kind of call and from what had
//! ended when the call returned.

use inferprof_profile::{
    Awaited, CallKind, CopyDirection, ProcessId, Profile, RangeId, Stream, Waiter,
};
use rustc_hash::FxHashMap;

use super::calls::Calls;
use super::tasks::Tasks;
use super::thresholds::{
    CLOCK_SLACK, LONGEST_HAND_OVER, SEARCH_DEPTH, SMALL_UPLOAD_BYTES, STREAMS_FOLLOWED,
};

/// Says why a call returns only when the GPU has caught up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Blocking {
    #[default]
    No,
    Sync,
    /// The call waits for its stream, and then for its own copy.
    Copy,
    /// Nothing says that the call waits, but it returned just as its stream had drained.
    Seemingly,
}

#[derive(Default)]
pub struct Waits {
    /// There is one for each call.
    pub blocking: Vec<Blocking>,
    /// Each pair is a call and a task that it waits for, in the order of the calls.
    pub of_calls: Vec<(usize, usize)>,
    /// Each task here waits for these tasks of other streams.
    pub of_tasks: FxHashMap<usize, Vec<usize>>,
    /// Some call names a stream or an event, the trace does not say which, and there is more than one.
    pub has_guesses: bool,
}

/// Holds what a process has done so far.
#[derive(Default)]
struct Submitted {
    /// This is the last task of each stream, with the stream that was used last at the end.
    last_tasks: Vec<(Stream, usize)>,
    /// These were the last tasks of streams that have been out of use since, and no sync has covered them yet.
    older_tasks: Vec<usize>,
    /// An event was recorded after each of these tasks.
    before_events: Vec<usize>,
    /// This is the number of events recorded since the last wait for one.
    new_events: usize,
    /// These were the last tasks when the latest event was recorded.
    at_last_event: Option<Vec<(Stream, usize)>>,
    /// A stream has been told to wait for one of these, and the next task shows which stream that was.
    awaited_by_next: Vec<(Stream, usize)>,
}

struct Finder<'a> {
    calls: &'a Calls,
    tasks: &'a Tasks<'a>,
    /// The trace itself says that these calls wait for these tasks, or for none.
    stated: FxHashMap<usize, Option<usize>>,
    waits: Waits,
}

impl Waits {
    pub fn new(profile: &Profile, calls: &Calls, tasks: &Tasks) -> Self {
        let mut finder = Finder {
            calls,
            tasks,
            stated: FxHashMap::default(),
            waits: Self::default(),
        };
        finder.read_records(profile);
        let mut processes = FxHashMap::<ProcessId, Submitted>::default();
        for (index, call) in calls.all.iter().enumerate() {
            let submitted = processes.entry(call.process).or_default();
            let (blocking, awaited) = finder.awaited_by(index, submitted);
            finder.waits.blocking.push(blocking);
            finder
                .waits
                .of_calls
                .extend(awaited.into_iter().map(|task| (index, task)));
            finder.note(index, submitted);
        }
        finder.waits
    }
}

impl Finder<'_> {
    fn read_records(&mut self, profile: &Profile) {
        let call_at = |row: Option<RangeId>| {
            let range = profile.ranges.get(row?);
            self.calls.starting_at(range.lane, range.interval.start)
        };
        for wait in &profile.waits {
            let Some(call) = call_at(wait.call) else {
                continue;
            };
            let (stream, before) = match wait.awaited {
                Awaited::Stream(stream) => (stream, Some(call)),
                Awaited::Event(event) => (
                    profile.gpu_events[event].stream,
                    call_at(profile.gpu_events[event].call),
                ),
                Awaited::Device(_) | Awaited::UnknownEvent => continue,
            };
            let Some(before) = before else {
                continue;
            };
            let awaited = self.tasks.split_at_call(stream, before).0.last().copied();
            match wait.waiter {
                Waiter::Call => _ = self.stated.insert(call, awaited),
                Waiter::Stream(waiter) => {
                    self.stated.insert(call, None);
                    if let Some((&task, awaited)) = self
                        .tasks
                        .split_at_call(waiter, call)
                        .1
                        .first()
                        .zip(awaited)
                    {
                        self.order_tasks(awaited, task);
                    }
                }
            }
        }
    }

    /// A task cannot have waited for one that ended after it began.
    fn order_tasks(&mut self, awaited: usize, task: usize) {
        let (earlier, later) = (
            self.tasks.all[awaited].activity,
            self.tasks.all[task].activity,
        );
        if earlier.stream() != later.stream()
            && earlier.interval.end <= later.interval.start + CLOCK_SLACK
        {
            self.waits.of_tasks.entry(task).or_default().push(awaited);
        }
    }

    fn note(&mut self, index: usize, submitted: &mut Submitted) {
        let call = &self.calls.all[index];
        let is_stated = self.stated.contains_key(&index);
        match call.kind {
            CallKind::EventRecord => {
                let last = submitted.last_tasks.last().map(|&(_, task)| task);
                submitted.before_events.extend(last);
                submitted.new_events += 1;
                submitted.at_last_event = Some(submitted.last_tasks.clone());
            }
            CallKind::StreamWait if !is_stated => {
                let awaited = submitted.at_last_event.as_ref();
                submitted.awaited_by_next = awaited.unwrap_or(&submitted.last_tasks).clone();
                self.waits.has_guesses = true;
            }
            CallKind::StreamSync => {
                self.waits.has_guesses |= !is_stated && submitted.last_tasks.len() > 1;
            }
            CallKind::EventSync => {
                self.waits.has_guesses |=
                    std::mem::take(&mut submitted.new_events) > 1 && !is_stated;
            }
            CallKind::Sync => submitted.older_tasks.clear(),
            _ => {}
        }
        for &task in &call.tasks {
            self.note_task(task, submitted);
        }
    }

    fn note_task(&mut self, task: usize, submitted: &mut Submitted) {
        let stream = self.tasks.all[task].activity.stream();
        let awaited = std::mem::take(&mut submitted.awaited_by_next);
        for &(_, awaited) in &awaited {
            self.order_tasks(awaited, task);
        }
        // The stream that was used last before the event has probably recorded it, and then the waiter is yet to come.
        let producer = awaited.last().filter(|&&(producer, _)| producer == stream);
        submitted.awaited_by_next.extend(producer);

        submitted.last_tasks.retain(|&(other, _)| other != stream);
        submitted.last_tasks.push((stream, task));
        if submitted.last_tasks.len() > STREAMS_FOLLOWED {
            submitted.older_tasks.push(submitted.last_tasks.remove(0).1);
        }
    }

    fn awaited_by(&self, index: usize, submitted: &Submitted) -> (Blocking, Vec<usize>) {
        let call = &self.calls.all[index];
        let Some(&first) = call.tasks.first() else {
            if !call.kind.is_blocking() {
                return (Blocking::No, Vec::new());
            }
            return (Blocking::Sync, self.awaited_by_sync(index, submitted));
        };
        let previous = self.tasks.all[first]
            .previous
            .filter(|&task| self.tasks.end_of(task) <= call.interval.end + CLOCK_SLACK);
        let waited = previous
            .map(|task| self.tasks.end_of(task) - call.interval.start)
            .unwrap_or_default();
        let has_waited =
            waited >= LONGEST_HAND_OVER && call.interval.length() - waited <= LONGEST_HAND_OVER;
        if self.is_blocking_copy(index, first, has_waited) {
            (Blocking::Copy, Vec::from_iter(previous))
        } else if has_waited {
            (Blocking::Seemingly, Vec::from_iter(previous))
        } else {
            (Blocking::No, Vec::new())
        }
    }

    /// A copy to or from pageable memory blocks even if its name says otherwise, unless it is a small upload.
    fn is_blocking_copy(&self, index: usize, task: usize, has_waited: bool) -> bool {
        let (call, activity) = (&self.calls.all[index], self.tasks.all[task].activity);
        let is_small = (1..=SMALL_UPLOAD_BYTES).contains(&activity.kind.bytes());
        let blocks = match (call.kind, activity.kind.copy_direction()) {
            (_, Some(CopyDirection::DeviceToDevice)) => false,
            (CallKind::BlockingCopy, _) => true,
            (CallKind::AsyncCopy, Some(CopyDirection::HostToDevice)) if is_small => has_waited,
            (CallKind::AsyncCopy, _) => activity.kind.is_pageable_copy() || has_waited,
            _ => false,
        };
        // A call that returned while its stream was still at earlier work has proved that it does not block.
        let previous = self.tasks.all[task].previous;
        blocks
            && previous
                .is_none_or(|task| self.tasks.end_of(task) <= call.interval.end + CLOCK_SLACK)
    }

    fn awaited_by_sync(&self, index: usize, submitted: &Submitted) -> Vec<usize> {
        let call = &self.calls.all[index];
        let is_done = |&task: &usize| self.tasks.end_of(task) <= call.interval.end + CLOCK_SLACK;
        if let Some(stated) = self
            .stated
            .get(&index)
            .filter(|stated| stated.iter().all(is_done))
        {
            return Vec::from_iter(*stated);
        }
        let streams = submitted.last_tasks.iter();
        let done = streams
            .filter_map(|&(stream, _)| self.tasks.last_done(stream, index, call.interval.end));
        if call.kind == CallKind::Sync {
            let older = submitted.older_tasks.iter().copied().filter(is_done);
            return done.chain(older).collect();
        }
        if call.kind != CallKind::EventSync || submitted.before_events.is_empty() {
            return done.collect();
        }
        // Which event it was is not known, so it is the last that had been passed, or else whatever ended the wait.
        let mut events = submitted
            .before_events
            .iter()
            .rev()
            .take(SEARCH_DEPTH)
            .copied();
        let event = events.find(is_done);
        let is_explained = |task| {
            call.interval.end - self.tasks.end_of(task).max(call.interval.start)
                <= LONGEST_HAND_OVER
        };
        if event.is_some_and(is_explained) || call.interval.length() <= LONGEST_HAND_OVER {
            return Vec::from_iter(event);
        }
        Vec::from_iter(done.max_by_key(|&task| self.tasks.end_of(task)))
    }
}
