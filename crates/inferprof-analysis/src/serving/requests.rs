//! The latencies of requests, and what each request spent its time on.

use std::cmp::Reverse;

use inferprof_profile::{Ending, Interval, Nanos, Profile, Request, Time};
use rustc_hash::FxHashMap;

use super::loops::{MainLoops, thread_of};
use super::serving_steps::{ServingStep, ServingSteps};
use crate::distribution::Distribution;
use crate::durations::Durations;
use crate::interval_set::IntervalSet;
use crate::percentiles::percentiles;

const SLOWEST_KEPT: usize = 10;

/// The parts add up to a request's whole time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RequestParts<T> {
    /// This is the time until its first step, and from each preemption to its next step.
    pub queueing: T,
    /// This is the time from the start of its first step to its first token.
    pub prefill: T,
    pub decode: T,
    /// After its first token it waited this long for steps that prefilled.
    pub behind_prefills: T,
}

#[derive(Clone, Debug)]
pub struct TimedRequest {
    pub id: String,
    pub arrived: Time,
    pub time_to_first_token: Option<Nanos>,
    pub end_to_end: Nanos,
    /// There are no parts unless the steps that served it are known.
    pub parts: Option<RequestParts<Nanos>>,
    pub steps: usize,
    pub preemptions: usize,
    pub prompt_tokens: Option<u32>,
    pub cached_tokens: Option<u32>,
    pub output_tokens: Option<u32>,
}

#[derive(Clone, Debug, Default)]
pub struct RequestReport {
    pub count: usize,
    pub finished: usize,
    pub aborted: usize,
    pub preemptions: usize,
    pub prompt_tokens: u64,
    pub cached_tokens: u64,
    pub output_tokens: u64,
    pub time_to_first_token: Option<Distribution>,
    /// These are the times between the ends of the steps that decoded for one request.
    pub inter_token: Option<Distribution>,
    /// This and what follows are of the finished requests alone.
    pub end_to_end: Option<Distribution>,
    pub parts: RequestParts<Option<Distribution>>,
    pub slowest: Vec<TimedRequest>,
}

/// This pools the requests of any number of runs.
#[derive(Debug, Default)]
pub struct RequestSamples {
    counts: RequestReport,
    first_tokens: Vec<Nanos>,
    token_gaps: Durations,
    finished: Vec<TimedRequest>,
}

/// Holds what is needed of a loop to split the time of the requests that it served.
struct Server<'a> {
    steps: &'a [ServingStep],
    prefills: IntervalSet,
    usual_decode: Nanos,
}

impl RequestSamples {
    pub(crate) fn add(&mut self, profile: &Profile, steps: &ServingSteps) {
        let mut servers = FxHashMap::default();
        for request in &profile.requests {
            let server = request.stints.first().and_then(|stint| {
                let thread = thread_of(profile, stint.lane);
                let server = servers
                    .entry(thread)
                    .or_insert_with(|| steps.of_thread(thread).map(Server::new));
                server.as_ref()
            });
            self.count(request);
            self.add_times(request, server);
            self.token_gaps.condense_if_long();
        }
    }

    fn count(&mut self, request: &Request) {
        let counts = &mut self.counts;
        let ending = request.end.map(|(_, ending)| ending);
        counts.count += 1;
        counts.finished += usize::from(ending == Some(Ending::Finished));
        counts.aborted += usize::from(ending == Some(Ending::Aborted));
        counts.preemptions += request.preemptions.len();
        counts.prompt_tokens += u64::from(request.prompt_tokens.unwrap_or(0));
        counts.cached_tokens += u64::from(request.cached_tokens.unwrap_or(0));
        counts.output_tokens += u64::from(request.output_tokens.unwrap_or(0));
    }

    fn add_times(&mut self, request: &Request, server: Option<&Server>) {
        let served = server.and_then(|server| server.served(request));
        let first_token = match &served {
            Some(served) => request.first_token.or(served.end_of_prefill(request)),
            None => request.first_token,
        };
        let time_to_first_token = first_token.map(|time| time - request.arrived);
        self.first_tokens.extend(time_to_first_token);
        if let Some(served) = &served {
            self.token_gaps.extend(served.token_gaps());
        }
        let Some((end, Ending::Finished)) = request.end else {
            return;
        };
        let parts = served.as_ref().map(|served| {
            let first_token = first_token.unwrap_or(end).clamp(request.arrived, end);
            served.split(request, Interval::new(first_token, end))
        });
        self.finished.push(TimedRequest {
            id: request.id.clone(),
            arrived: request.arrived,
            time_to_first_token,
            end_to_end: end - request.arrived,
            parts,
            steps: served.map_or(0, |served| served.steps.len()),
            preemptions: request.preemptions.len(),
            prompt_tokens: request.prompt_tokens,
            cached_tokens: request.cached_tokens,
            output_tokens: request.output_tokens,
        });
    }

    /// Returns None if there were no requests.
    pub fn summarise(mut self) -> Option<RequestReport> {
        self.finished
            .sort_by_key(|request| Reverse(request.end_to_end));
        let part = |choose: fn(RequestParts<Nanos>) -> Nanos| {
            let all = self.finished.iter().filter_map(|request| request.parts);
            Distribution::of(&mut all.map(choose).collect::<Vec<_>>())
        };
        let mut wholes: Vec<_> = self.finished.iter().map(|one| one.end_to_end).collect();
        (self.counts.count > 0).then(|| RequestReport {
            time_to_first_token: Distribution::of(&mut self.first_tokens),
            inter_token: self.token_gaps.distribution(),
            end_to_end: Distribution::of(&mut wholes),
            parts: RequestParts {
                queueing: part(|parts| parts.queueing),
                prefill: part(|parts| parts.prefill),
                decode: part(|parts| parts.decode),
                behind_prefills: part(|parts| parts.behind_prefills),
            },
            slowest: self.finished.iter().take(SLOWEST_KEPT).cloned().collect(),
            ..self.counts
        })
    }
}

/// Returns the `most` finished requests that took longest, in the order of their arrival, and how many finished.
pub fn slowest_requests(profile: &Profile, most: usize) -> (Vec<TimedRequest>, usize) {
    let mut samples = RequestSamples::default();
    if !profile.requests.is_empty() {
        samples.add(profile, &ServingSteps::of(profile));
    }
    let mut requests = samples.finished;
    let finished = requests.len();
    requests.sort_by_key(|request| Reverse(request.end_to_end));
    requests.truncate(most);
    requests.sort_by_key(|request| request.arrived);
    (requests, finished)
}

/// Returns the times of one request, if it has finished.
pub(crate) fn time_request(
    profile: &Profile,
    loops: &MainLoops,
    request: &Request,
) -> Option<TimedRequest> {
    let index = request
        .stints
        .first()
        .and_then(|stint| loops.index_of(stint.lane));
    let steps: Option<Vec<_>> =
        index.map(|index| ServingStep::all_of(profile, &loops.all[index]).collect());
    let server = steps.as_deref().map(Server::new);
    let mut samples = RequestSamples::default();
    samples.add_times(request, server.as_ref());
    samples.finished.pop()
}

impl<'a> Server<'a> {
    fn new(steps: &'a [ServingStep]) -> Self {
        let is_prefill = |step: &&ServingStep| step.is_prefill;
        let decodes = steps.iter().filter(|step| !is_prefill(step));
        let mut decodes: Vec<_> = decodes.map(|step| step.interval.length()).collect();
        let mut usual_decode = Nanos::ZERO;
        if !decodes.is_empty() {
            usual_decode = Nanos(percentiles(&mut decodes, [0.5])[0] as i64);
        }
        Self {
            steps,
            prefills: steps
                .iter()
                .filter(is_prefill)
                .map(|step| step.interval)
                .collect(),
            usual_decode,
        }
    }

    fn served(&self, request: &Request) -> Option<Served<'_>> {
        let end = request.end.map_or(Time(i64::MAX), |(time, _)| time);
        let mut steps = Vec::new();
        for stint in &request.stints {
            let from = stint.step_ends.start.max(request.arrived);
            let first = self.steps.partition_point(|step| step.interval.end < from);
            let is_in_stint = |&index: &usize| {
                let step = self.steps[index].interval;
                step.end <= stint.step_ends.end && step.start < end
            };
            steps.extend((first..self.steps.len()).take_while(is_in_stint));
        }
        let first_token = request.first_token.unwrap_or(Time(i64::MAX));
        let is_own_prefill = |&&index: &&usize| {
            self.steps[index].is_prefill && self.steps[index].interval.start < first_token
        };
        let further_chunks = steps.get(1..)?.iter().take_while(is_own_prefill).count();
        // Each token after the first takes a step, unless several are guessed at once. So where nothing says when the
        // first came, the steps that they need are no chunks of the prompt, even if they prefill for another request.
        let tokens = request
            .output_tokens
            .filter(|_| request.first_token.is_none());
        let spare_steps = tokens.and_then(|tokens| steps.len().checked_sub(tokens as usize));
        Some(Served {
            server: self,
            steps,
            prefill_steps: 1 + further_chunks.min(spare_steps.unwrap_or(further_chunks)),
        })
    }
}

/// Holds the steps that served one request, by index. There is at least one.
struct Served<'a> {
    server: &'a Server<'a>,
    steps: Vec<usize>,
    /// This many of them, at the start, worked on its prompt.
    prefill_steps: usize,
}

impl Served<'_> {
    fn intervals(&self) -> impl Iterator<Item = Interval> + Clone {
        self.steps
            .iter()
            .map(|&index| self.server.steps[index].interval)
    }

    /// A request that is not streamed has no first token to show, so it counts from when the token was made.
    fn end_of_prefill(&self, request: &Request) -> Option<Time> {
        let made = self.intervals().nth(self.prefill_steps - 1)?.end;
        match request.end {
            Some((end, Ending::Finished)) => Some(made.min(end)),
            _ => (self.steps.len() > self.prefill_steps).then_some(made),
        }
    }

    fn token_gaps(&self) -> impl Iterator<Item = Nanos> {
        let ends = self
            .intervals()
            .skip(self.prefill_steps - 1)
            .map(|step| step.end);
        let later = ends.clone().skip(1);
        later.zip(ends).map(|(later, earlier)| later - earlier)
    }

    /// `output` reaches from the request's first token to its end.
    fn split(&self, request: &Request, output: Interval) -> RequestParts<Nanos> {
        let first_start = self.server.steps[self.steps[0]].interval.start;
        let served_from = first_start.clamp(request.arrived, output.start);
        let mut parts = RequestParts {
            queueing: served_from - request.arrived,
            prefill: output.start - served_from,
            decode: Nanos::ZERO,
            behind_prefills: self.behind_prefills(output),
        };
        let mut counted_until = output.start;
        for &preempted in &request.preemptions {
            let mut starts = self.intervals().map(|step| step.start);
            let resumed = starts
                .find(|&start| start > preempted)
                .unwrap_or(output.end);
            let pause = Interval::new(preempted.max(counted_until), resumed).overlap(output);
            counted_until = counted_until.max(pause.end);
            parts.queueing += pause.length();
            let behind = parts.behind_prefills - self.server.prefills.length_within(pause);
            parts.behind_prefills = behind.max(Nanos::ZERO);
        }
        let others = parts.queueing + parts.prefill + parts.behind_prefills;
        parts.decode = (output.end - request.arrived) - others;
        parts
    }

    /// A step that prefills and also decodes for the request delays it only by what exceeds a step of decoding.
    fn behind_prefills(&self, output: Interval) -> Nanos {
        let server = self.server;
        let own_prefill = server.steps[self.steps[self.prefill_steps - 1]].interval;
        let after = Interval::new(output.start.max(own_prefill.end), output.end);
        let mut behind = server.prefills.length_within(after);
        for &index in &self.steps[self.prefill_steps..] {
            if server.steps[index].is_prefill {
                let shared = server.steps[index].interval.overlap(after).length();
                behind = behind - shared.min(server.usual_decode);
            }
        }
        behind
    }
}

/// Gives each finished request that was not streamed the time at which its first token was made.
pub fn fill_in_first_tokens(profile: &mut Profile) {
    let (timed, _) = slowest_requests(profile, usize::MAX);
    let times = timed
        .iter()
        .map(|it| ((it.id.as_str(), it.arrived), it.time_to_first_token));
    let times: FxHashMap<_, _> = times.collect();
    for request in &mut profile.requests {
        let time = times
            .get(&(request.id.as_str(), request.arrived))
            .copied()
            .flatten();
        request.first_token = request
            .first_token
            .or(time.map(|time| request.arrived + time));
    }
}
