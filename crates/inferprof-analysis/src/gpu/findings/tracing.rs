//! Finds host time that the profiler itself may have made.

use inferprof_profile::{HostRange, Interval, Nanos, OverheadKind, RangeClass, RangeKind, Time};

use super::finding::{Cause, Confidence, Finding};
use super::input::{RuleInput, median, take};
use crate::gpu::thresholds::{
    COST_PER_FRAME, FEWEST_CALLS_FOR_RAMP, MAJORITY, ORDINARY_PAUSE, RAMP_GROWTH, RAMP_PARTS,
};
use crate::gpu::verdict::Verdict;
use crate::interval_set::IntervalSet;
use crate::timeline::Timeline;

pub fn profiler_overhead(input: &RuleInput, rest: &mut IntervalSet) -> Option<Finding> {
    if input.balance.verdict == Verdict::GpuBound {
        return None;
    }
    growing_cost(input, rest)
        .or_else(|| bookkeeping(input, rest))
        .or_else(|| many_frames(input))
}

fn growing_cost(input: &RuleInput, rest: &mut IntervalSet) -> Option<Finding> {
    let ramps = find_ramps(input.timeline);
    let worst = ramps.iter().max_by_key(|ramp| ramp.excess)?;
    let exposed = |ramp: &Ramp| ramp.excess.min(rest.length_within(ramp.frame.interval));
    let ns = ramps.iter().map(exposed).sum();
    if !input.matters(ns) {
        return None;
    }
    take(
        rest,
        &ramps.iter().map(|ramp| ramp.frame.interval).collect(),
    );
    let profile = input.timeline.profile;
    Some(Finding {
        cause: Cause::GrowingTracingCost {
            frame: profile.stable_name(worst.frame.name).to_owned(),
            first_pause: worst.first_pause,
            last_pause: worst.last_pause,
        },
        confidence: Confidence::High,
        ns,
    })
}

fn bookkeeping(input: &RuleInput, rest: &mut IntervalSet) -> Option<Finding> {
    let profile = input.timeline.profile;
    // PyTorch gives these ranges no thread. Those on the profiler's own threads hold nothing up.
    let holds_up_launches = |range: &HostRange| {
        range.kind == RangeKind::Overhead(OverheadKind::Profiler)
            && (input.timeline.is_driven_by(range.lane) || !profile.lane(range.lane).has_thread())
    };
    let ranges = profile.ranges.iter().filter(holds_up_launches);
    let time = IntervalSet::from_iter(ranges.map(|range| range.interval)).intersect(rest);
    input.matters(time.length()).then(|| Finding {
        cause: Cause::ProfilerBookkeeping,
        confidence: Confidence::Medium,
        ns: take(rest, &time),
    })
}

/// This is only an estimate, so it takes no time from the other rules. Calls that the GPU's work hides cost nothing.
fn many_frames(input: &RuleInput) -> Option<Finding> {
    let exposed = input.timeline.host.intersect(input.scope);
    let mut hint = 0;
    let mut is_exposed = |start: Time| {
        exposed.length_within_near(Interval::new(start, start + Nanos(1)), &mut hint) > Nanos::ZERO
    };
    let frames = input
        .timeline
        .ranges(RangeClass::Frame)
        .filter(|frame| is_exposed(frame.interval.start))
        .count();
    let host_ns = input.balance.host_ns;
    let ns = Nanos(COST_PER_FRAME.0.saturating_mul(frames as i64)).min(host_ns);
    (ns.share_of(host_ns) >= MAJORITY && input.matters(ns)).then_some(Finding {
        cause: Cause::StackTracing { frames },
        confidence: Confidence::Low,
        ns,
    })
}

/// A ramp is one call of a function whose pauses between its own calls grow. The tracer looks up the line of each
/// call that it sees, at a cost that rises with the line's distance from the start, and generated code has
/// thousands of lines.
struct Ramp {
    frame: HostRange,
    first_pause: Nanos,
    last_pause: Nanos,
    /// The pauses took this much longer than ordinary ones.
    excess: Nanos,
}

impl Ramp {
    fn if_growing(frame: HostRange, pauses: &[Nanos]) -> Option<Self> {
        if pauses.len() < FEWEST_CALLS_FOR_RAMP {
            return None;
        }
        let median_of = |part: &[Nanos]| median(part.iter().copied());
        let parts = pauses.chunks(pauses.len().div_ceil(RAMP_PARTS));
        let medians: Vec<_> = parts.map(median_of).collect();
        let growth = medians.last()?.share_of(medians[0].max(ORDINARY_PAUSE));
        if !medians.is_sorted_by(|a, b| a < b) || growth < RAMP_GROWTH {
            return None;
        }
        let twentieth = pauses.len() / 20;
        let excess = |&pause: &Nanos| (pause - ORDINARY_PAUSE).max(Nanos::ZERO);
        Some(Self {
            frame,
            first_pause: median_of(&pauses[..twentieth]),
            last_pause: median_of(&pauses[pauses.len() - twentieth..]),
            excess: pauses.iter().map(excess).sum(),
        })
    }
}

struct OpenFrame {
    frame: HostRange,
    /// The frame last had control at this time.
    resumed: Time,
    /// Its pauses begin at this index of the list that all open frames share.
    first_pause: usize,
}

#[derive(Default)]
struct RampFinder {
    open: Vec<OpenFrame>,
    pauses: Vec<Nanos>,
    ramps: Vec<Ramp>,
}

impl RampFinder {
    fn close_while(&mut self, has_ended: impl Fn(&HostRange) -> bool) {
        while let Some(closed) = self.open.pop_if(|open| has_ended(&open.frame)) {
            let pauses = &self.pauses[closed.first_pause..];
            self.ramps.extend(Ramp::if_growing(closed.frame, pauses));
            self.pauses.truncate(closed.first_pause);
        }
    }

    fn enter(&mut self, frame: HostRange) {
        if let Some(caller) = self.open.last_mut() {
            self.pauses.push(frame.interval.start - caller.resumed);
            caller.resumed = frame.interval.end;
        }
        self.open.push(OpenFrame {
            frame,
            resumed: frame.interval.start,
            first_pause: self.pauses.len(),
        });
    }
}

fn find_ramps(timeline: &Timeline) -> Vec<Ramp> {
    let ranges = &timeline.profile.ranges;
    let is_frame = |range: &HostRange| {
        range.kind.class() == RangeClass::Frame && timeline.is_driven_by(range.lane)
    };
    let mut frames: Vec<_> = ranges.ids_where(is_frame).collect();
    ranges.sort_for_nesting(&mut frames);
    let mut finder = RampFinder::default();
    for next in frames.into_iter().map(|id| ranges.get(id)) {
        finder.close_while(|frame| {
            frame.lane != next.lane || frame.interval.end <= next.interval.start
        });
        finder.enter(next);
    }
    finder.close_while(|_| true);
    finder.ramps
}
