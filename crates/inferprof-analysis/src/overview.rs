//! The last moments of a server's run, for the live view.

use inferprof_profile::{Interval, Nanos, Profile, Time};

use crate::serving::loops::MainLoops;
use crate::serving::{PhaseBreakdown, RequestReport, RequestSamples, ServingSteps, StepSamples};
use crate::slow_steps::{Explanation, Question};

const SECOND: i64 = 1_000_000_000;
pub const STEP_WINDOW: Nanos = Nanos(10 * SECOND);
/// Requests are rarer than steps, and need longer for a percentile to mean anything.
pub const REQUEST_WINDOW: Nanos = Nanos(60 * SECOND);
const SECONDS_OF_HISTORY: usize = 300;

pub struct Overview {
    pub run: String,
    /// This is the time since the last step. The windows end with that step.
    pub quiet_for: Option<Nanos>,
    /// These are the steps of the busiest thread in each second up to now, with the latest first.
    pub steps_by_second: Vec<u64>,
    /// This is that thread's rate over the step window up to now.
    pub steps_per_second: f64,
    pub phases: Vec<PhaseBreakdown>,
    pub requests: Option<RequestReport>,
    pub explanation: Explanation,
}

impl Overview {
    pub fn new(mut profile: Profile, now: Time) -> Self {
        let explanation = Explanation::new(&profile, Question::default());
        let loops = MainLoops::of(&profile);
        let busiest = loops.all.iter().max_by_key(|found| found.steps.len());
        let ends: Vec<_> = busiest
            .iter()
            .flat_map(|found| &found.steps)
            .map(|step| step.interval.end)
            .collect();
        let last_step = ends.last().copied();
        let before = |window: Nanos| last_step.unwrap_or(now) + (Nanos::ZERO - window);

        let mut requests = RequestSamples::default();
        profile.requests.retain(|request| {
            request
                .end
                .is_none_or(|(end, _)| end >= before(REQUEST_WINDOW))
        });
        requests.add(&profile, &ServingSteps::of(&profile));

        let mut steps = StepSamples::default();
        profile.cut(Interval::new(before(STEP_WINDOW), Time(i64::MAX)));
        // The first step in the window has lost its start.
        steps.add(&profile, 1);
        Self {
            run: profile.run.id,
            quiet_for: last_step.map(|last| (now - last).max(Nanos::ZERO)),
            steps_by_second: count_by_second(&ends, now),
            steps_per_second: rate(&ends, now),
            phases: steps.summarise(),
            requests: requests.summarise(),
            explanation,
        }
    }
}

fn count_by_second(ends: &[Time], now: Time) -> Vec<u64> {
    let mut counts = vec![0; SECONDS_OF_HISTORY];
    for &end in ends {
        if let Some(count) = counts.get_mut(((now - end).0.max(0) / SECOND) as usize) {
            *count += 1;
        }
    }
    counts
}

fn rate(ends: &[Time], now: Time) -> f64 {
    let window = ends.first().map_or(STEP_WINDOW, |&first| {
        (now - first).clamp(Nanos(1), STEP_WINDOW)
    });
    ends.iter().filter(|&&end| now - end < window).count() as f64 / window.seconds()
}
