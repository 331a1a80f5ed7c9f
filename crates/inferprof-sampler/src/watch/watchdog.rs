//! The watchdog's rounds: it judges the steps that have ended, and samples those that are late.

use std::sync::Arc;
use std::time::Duration;

use inferprof::internal::{Session, Stream, lock};
use inferprof_analysis::slow_steps::DELAY_BY_SET_UP;
use inferprof_profile::Nanos;
use inferprof_profile::clues::Seen;

use super::interpreter::Interpreter;
use super::mailbox::{Finished, Mailbox, now, to_nanos};
#[cfg(not(target_os = "linux"))]
use super::no_stack::Sampler;
use super::sampling::Budget;
#[cfg(target_os = "linux")]
use super::stack::Sampler;
use super::surroundings::Throttling;
use super::watched::Watched;

/// Each waking costs some microseconds, so a faster loop is not followed step by step.
pub const LEAST_SLEEP: Duration = Duration::from_millis(4);
/// This is how soon the watchdog learns a new phase, or notices that its recording has ended.
const MOST_SLEEP: Duration = Duration::from_millis(250);
const SLEEP_WHILE_LEARNING: Duration = Duration::from_millis(20);

pub struct Watchdog {
    stream: Stream,
    /// This is None once the sampler has been made from it, which takes some tens of milliseconds.
    interpreter: Option<Interpreter>,
    sampler: Option<Sampler>,
    set_up_until: Duration,
    throttling: Option<Throttling>,
    budget: Budget,
    loops: Vec<Watched>,
}

impl Watchdog {
    pub fn new(session: Arc<Session>, interpreter: Option<Interpreter>) -> Self {
        Self {
            stream: Stream::new(session),
            interpreter,
            sampler: None,
            set_up_until: Duration::ZERO,
            throttling: None,
            budget: Budget::new(now()),
            loops: Vec::new(),
        }
    }

    pub fn add(&mut self, mailboxes: Vec<Arc<Mailbox>>) {
        self.loops.extend(mailboxes.into_iter().map(Watched::new));
    }

    /// Frees what must not be held while the watchdog has no thread.
    pub fn let_go(&mut self) {
        self.stream.return_block();
    }

    pub fn judge_steps(&mut self) {
        self.throttling
            .get_or_insert_with(Throttling::find)
            .note(now());
        for index in (0..self.loops.len()).rev() {
            let watched = &mut self.loops[index];
            let has_thread_ended = Arc::strong_count(&watched.mailbox) == 1;
            let steps = lock(&watched.mailbox.letters).steps.split_off(0);
            watched.other_threads.note(
                now(),
                self.sampler.as_ref().map_or(&[], Sampler::python_threads),
            );
            for step in steps {
                self.judge(index, step);
            }
            self.loops[index].renew_forecasts();
            if has_thread_ended {
                self.loops.swap_remove(index);
            }
        }
    }

    fn judge(&mut self, index: usize, mut step: Finished) {
        let watched = &mut self.loops[index];
        let (samples, cost) = watched.samples.take_for(&step);
        if !step.is_late {
            self.budget.waste(cost);
            watched.remember(&step);
            return;
        }
        let mut clues: Vec<_> = samples
            .into_iter()
            .map(|(ticks, sample)| (ticks, Seen::Stack(sample)))
            .collect();
        let throttled = self
            .throttling
            .as_mut()
            .and_then(|throttling| throttling.since(step.start));
        let others = watched.other_threads.since(step.start);
        let seen = std::mem::take(&mut step.seen)
            .into_iter()
            .chain(throttled)
            .chain(others);
        clues.extend(seen.map(|seen| (step.end_ticks, seen)));

        for (ticks, seen) in &clues {
            self.stream.clue(
                step.lane,
                *ticks,
                &serde_json::to_string(seen).unwrap_or_default(),
            );
        }
        let seen: Vec<_> = clues.into_iter().map(|(_, seen)| seen).collect();
        let tolerated = if step.start < self.set_up_until {
            DELAY_BY_SET_UP
        } else {
            Nanos::ZERO
        };
        match watched.diagnose(&step, &seen, tolerated) {
            Some(cause) => self.stream.slow_step(cause.name()),
            None => self.budget.waste(cost),
        }
        watched.remember(&step);
    }

    fn set_up_sampler(&mut self, interpreter: Interpreter) {
        let (began, ticks) = (now(), self.stream.now());
        self.sampler = Sampler::new(interpreter);
        self.set_up_until = now();
        let json = serde_json::to_string(&Seen::SetUp(to_nanos(now() - began))).unwrap_or_default();
        for lane in self.loops.iter().filter_map(|watched| watched.lane) {
            self.stream.clue(lane, ticks, &json);
        }
    }

    /// Returns when the next round is due.
    pub fn sample_late_steps(&mut self) -> Duration {
        if let Some(interpreter) = self.interpreter.take() {
            self.set_up_sampler(interpreter);
        }
        let mut next_round = now() + MOST_SLEEP;
        let is_frugal = self.budget.is_spent(now());
        for watched in &mut self.loops {
            if watched.is_learning() {
                next_round = next_round.min(now() + SLEEP_WHILE_LEARNING);
            }
            let Some(deadline) = watched.mailbox.deadline.get() else {
                continue;
            };
            if now() < deadline {
                next_round = next_round.min(deadline.max(now() + LEAST_SLEEP));
            } else if let Some(sampler) = &mut self.sampler {
                let take = || Some((self.stream.now(), sampler.sample(&watched.mailbox)?));
                next_round = next_round.min(watched.samples.add_if_due(deadline, is_frugal, take));
            }
        }
        next_round
    }
}
