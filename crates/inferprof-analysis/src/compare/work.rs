//! Works out from a run's events how much it did, how much of that failed, and how long the whole took.

use std::collections::BTreeMap;

use inferprof_profile::standard_sections::IDLE;
use inferprof_profile::{
    Better, Ending, Interval, Nanos, PathId, Profile, Request, StepGroup, StepKind, Tally, Time,
    Unit, WholeTime, Work,
};

use super::thresholds::LOAD_DIGITS;
use crate::interval_set::IntervalSet;
use crate::serving::loops::{MainLoops, TimedStep};

/// The first `skip` steps, and the first `skip` calls of the main section, are warm-up and count in no time.
pub fn work_of(profile: &Profile, skip: usize) -> Work {
    if let Some(stored) = &profile.stored_work {
        return stored.clone();
    }
    let loops = MainLoops::of(profile);
    // A thread's first step has no known start, and holds its start-up.
    let steady = loops.all.iter();
    let steady = steady.flat_map(|main_loop| main_loop.steps.iter().skip(skip.max(1)));
    let steps: Vec<_> = steady.copied().collect();
    let knows_exceptions = profile.run.capabilities.knows_exceptions;
    Work {
        time: whole_time(profile, &steps, skip),
        amounts: amounts(profile),
        steps: step_groups(profile, &steps),
        raised: knows_exceptions.then(|| raised(profile)),
        requests: requests(profile),
        request_time: mean_request_time(profile),
        metrics: metric_samples(profile),
        metric_means: metric_means(profile),
    }
}

fn whole_time(profile: &Profile, steps: &[TimedStep], skip: usize) -> Option<WholeTime> {
    let of_steps = steps.iter().map(|step| step.interval);
    let of_spans = profile.spans.intervals.iter().copied();
    let mut extent = of_spans.chain(of_steps).reduce(Interval::hull)?;
    extent.start = end_of_warm_up(profile, skip).unwrap_or(extent.start);

    let is_idle = |path| &profile.names[profile.paths.name(path)] == IDLE;
    let time_in = |wanted: &dyn Fn(PathId) -> bool| -> IntervalSet {
        let spans = profile.spans.iter().filter(|span| wanted(span.path));
        spans.map(|span| span.interval).collect()
    };
    // One thread may be idle while another works, but a section that lies around idle time does not end it.
    let mut holds_idle = vec![false; profile.paths.table_len()];
    for idle in profile.paths.ids().filter(|&path| is_idle(path)) {
        for path in profile.paths.ancestry(idle) {
            holds_idle[path.index()] = true;
        }
    }
    let idle = time_in(&is_idle).subtract(&time_in(&|path| !holds_idle[path.index()]));
    let covered = time_in(&|_| true);
    Some(WholeTime {
        busy: (extent.length() - idle.length_within(extent)).as_f64(),
        outside: (extent.length() - covered.length_within(extent)).as_f64(),
    })
}

/// Returns when the first counted call began, of the section with the most time among those that have such a call.
fn end_of_warm_up(profile: &Profile, skip: usize) -> Option<Time> {
    if skip == 0 {
        return None;
    }
    let mut sections = BTreeMap::<PathId, (usize, Nanos)>::new();
    for span in profile.spans.iter() {
        let (count, total) = sections.entry(span.path).or_default();
        *count += 1;
        *total += span.interval.length();
    }
    sections.retain(|&path, (count, _)| {
        *count > skip && &profile.names[profile.paths.name(path)] != IDLE
    });
    let (&main, _) = sections.iter().max_by_key(|(_, (_, total))| *total)?;
    let calls = profile.spans.iter().filter(|span| span.path == main);
    let mut starts: Vec<_> = calls.map(|span| span.interval.start).collect();
    Some(*starts.select_nth_unstable(skip).1)
}

fn amounts(profile: &Profile) -> BTreeMap<Unit, f64> {
    let mut amounts = BTreeMap::new();
    let mut add = |unit, amount: Option<u32>| {
        if let Some(amount) = amount {
            *amounts.entry(unit).or_default() += f64::from(amount);
        }
    };
    for request in &profile.requests {
        let is_finished = matches!(request.end, Some((_, Ending::Finished)));
        add(Unit::Requests, Some(is_finished.into()));
        add(Unit::OutputTokens, request.output_tokens);
    }
    for step in &profile.step_ends {
        add(Unit::Steps, Some(1));
        add(Unit::Load, step.tokens.or(step.batch));
    }
    amounts
}

fn step_groups(profile: &Profile, steps: &[TimedStep]) -> Vec<StepGroup> {
    let mut totals = BTreeMap::<_, (u64, Nanos)>::new();
    for step in steps {
        let role = &profile.process(profile.lane(step.end.lane).process).role;
        let loads = [step.end.batch, step.end.tokens].map(|load| load.map(rounded));
        let (count, total) = totals.entry((role, step.end.phase, loads)).or_default();
        *count += 1;
        *total += step.interval.length();
    }
    let mut groups = Vec::new();
    for ((role, phase, [batch, tokens]), (count, total)) in totals {
        let kind = StepKind {
            role: role.clone(),
            phase: profile.names[phase].to_owned(),
            batch,
            tokens,
        };
        groups.push(StepGroup {
            kind,
            count,
            total_ns: total.as_f64(),
        });
    }
    groups
}

fn rounded(load: u32) -> u32 {
    let dropped_digits = (u32::BITS - load.leading_zeros()).saturating_sub(LOAD_DIGITS);
    load >> dropped_digits << dropped_digits
}

fn raised(profile: &Profile) -> BTreeMap<String, Tally> {
    let mut tallies = vec![Tally::default(); profile.paths.table_len()];
    for (row, path) in profile.spans.paths.iter().enumerate() {
        let exception = profile.spans.detail(row).and_then(|detail| detail.raised);
        tallies[path.index()].count(exception.map(|name| &profile.names[name]));
    }
    let paths = profile.paths.ids();
    let paths = paths.filter(|path| tallies[path.index()].failed > 0);
    let entry = |path: PathId| {
        let full_path = profile.paths.text(path, &profile.names);
        (full_path, tallies[path.index()].clone())
    };
    paths.map(entry).collect()
}

fn requests(profile: &Profile) -> Option<Tally> {
    let mut tally = Tally::default();
    for (_, ending) in profile.requests.iter().filter_map(|request| request.end) {
        tally.count((ending == Ending::Aborted).then_some("aborted"));
    }
    // A few requests are under way whenever a recording ends, but not most of them.
    let unfinished = profile.requests.len() as u64 - tally.all;
    if unfinished > tally.all {
        let example = Some("never finished".to_owned());
        tally.add(&Tally {
            all: unfinished,
            failed: unfinished,
            example,
        });
    }
    (tally.all > 0).then_some(tally)
}

fn mean_request_time(profile: &Profile) -> Option<f64> {
    let time = |request: &Request| match request.end? {
        (end, Ending::Finished) => Some((end - request.arrived).as_f64()),
        _ => None,
    };
    mean(&Vec::from_iter(profile.requests.iter().filter_map(time)))
}

fn metric_means(profile: &Profile) -> BTreeMap<String, f64> {
    let mut samples = BTreeMap::<_, Vec<f64>>::new();
    for sample in profile.metrics.iter().filter(|it| it.value.is_finite()) {
        samples.entry(sample.name).or_default().push(sample.value);
    }
    samples.retain(|_, values| values.len() > 1);
    let named =
        |(name, values): (_, Vec<f64>)| Some((profile.names[name].to_owned(), mean(&values)?));
    samples.into_iter().filter_map(named).collect()
}

fn mean(values: &[f64]) -> Option<f64> {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    mean.is_finite().then_some(mean)
}

fn metric_samples(profile: &Profile) -> BTreeMap<String, Tally> {
    let mut tallies = BTreeMap::<_, Tally>::new();
    for sample in &profile.metrics {
        let tally = tallies.entry(sample.name).or_default();
        tally.count(flaw_of_sample(sample.value, sample.better));
    }
    let named = |(name, tally)| (profile.names[name].to_owned(), tally);
    tallies.into_iter().map(named).collect()
}

/// A rate of zero means that nothing was done, and a program that divides by that gets no number.
pub(super) fn flaw_of_sample(value: f64, better: Option<Better>) -> Option<&'static str> {
    if !value.is_finite() {
        Some("not finite")
    } else if value == 0.0 && better == Some(Better::Higher) {
        Some("zero")
    } else {
        None
    }
}
