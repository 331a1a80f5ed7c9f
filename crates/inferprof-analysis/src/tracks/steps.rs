//! Fills the tracks of steps. They are numbered as `explain` numbers them.

use inferprof_profile::{Interval, NameId, Nanos, Profile, Time};

use super::gather::{Gathered, Heading, Items, Owner, Standing, TrackKind};
use super::labels::{Descriptions, Detail, Kind, Label};
use super::places::lane_name;
use super::rows::Item;
use crate::serving::loops::{MainLoop, MainLoops, first_number};
use crate::steps::{Step, with_warm_up};

/// Of more threads with steps, only the slowest have them drawn, so that the other tracks stay in view.
const MOST_LOOPS: usize = 16;

pub fn heading(group: &str, owner: Owner) -> Heading {
    Heading::new(group, "Steps".into(), TrackKind::Steps, owner)
}

/// The steps stay in one row and in their order, because a step's position gives its number.
pub fn row(steps: &[Step], descriptions: &mut Descriptions) -> Vec<Item> {
    let mut previous_end = Time(i64::MIN);
    let mut items = Vec::new();
    for step in steps {
        let kind = if step.is_warm_up {
            Kind::WarmUp
        } else {
            Kind::Step
        };
        let name = match step.phase.as_str() {
            "" if step.is_warm_up => "warm-up",
            "" => "step",
            phase => phase,
        };
        let detail = Detail {
            batch: step.requests,
            ..Detail::default()
        };
        let interval = Interval::new(step.window.start.max(previous_end), step.window.end);
        previous_end = interval.end;
        items.push(Item {
            detail: descriptions.shared_detail(detail),
            ..Item::new(interval, descriptions.label_as_is(Label::new(name, kind)))
        });
    }
    items
}

/// Adds a track for each thread that calls `step()`. Without a GPU's verdict, the slowest stands for the straggler.
pub fn add_loops(gathered: &mut Gathered, profile: &Profile, loops: &MainLoops, has_devices: bool) {
    let mut shown: Vec<_> = loops.all.iter().enumerate().collect();
    shown.sort_by_cached_key(|(_, main_loop)| -mean_step(main_loop).0);
    if let [(_, slowest), _, ..] = shown[..]
        && !has_devices
    {
        gathered.raise(slowest.thread(profile).0, Standing::Straggler);
    }
    gathered.left_out += shown.len().saturating_sub(MOST_LOOPS);
    shown.truncate(MOST_LOOPS);
    shown.sort_by_key(|(_, main_loop)| {
        let (process, thread) = main_loop.thread(profile);
        let process = profile.process(process);
        (process.rank, process.pid, thread)
    });
    for (index, main_loop) in shown {
        let heading = Heading {
            name: name(profile, loops, main_loop),
            first_step: first_number(&main_loop.steps),
            ..heading("", Owner::Loop(index))
        };
        let calls = main_loop.steps.iter();
        let steps = with_warm_up(calls.map(|step| (step.interval, &profile.names[step.end.phase])));
        if !has_devices {
            widen_steady(&mut gathered.steady, &steps);
        }
        let items = loop_row(&steps, main_loop, &mut gathered.descriptions);
        let standing = gathered.standing_of(main_loop.thread(profile).0);
        let standing = standing.min(Standing::DecidesVerdict);
        gathered.add_track(heading, standing, Items::InRows(vec![items]));
    }
}

fn mean_step(main_loop: &MainLoop) -> Nanos {
    let total: Nanos = main_loop
        .steps
        .iter()
        .map(|step| step.interval.length())
        .sum();
    Nanos(total.0 / main_loop.steps.len() as i64)
}

/// The steady time covers the steps of all threads, and the typical step is that of the slowest.
fn widen_steady(steady: &mut Option<[Interval; 2]>, steps: &[Step]) {
    if let Some([own, own_typical]) = steady_and_typical(steps) {
        let [all, typical] = steady.get_or_insert([own, own_typical]);
        *all = all.hull(own);
        *typical = std::cmp::max_by_key(*typical, own_typical, |step| step.length());
    }
}

fn loop_row(steps: &[Step], main_loop: &MainLoop, descriptions: &mut Descriptions) -> Vec<Item> {
    let mut items = row(steps, descriptions);
    for (item, step) in items.iter_mut().zip(&main_loop.steps) {
        item.detail = descriptions.shared_detail(Detail {
            batch: step.end.batch,
            tokens: step.end.tokens,
            ..Detail::default()
        });
    }
    items
}

fn name(profile: &Profile, loops: &MainLoops, main_loop: &MainLoop) -> String {
    let (process, _) = main_loop.thread(profile);
    let in_process = loops
        .all
        .iter()
        .filter(|other| other.thread(profile).0 == process);
    let in_process = in_process.count();
    let mut parts = vec!["Steps".to_owned()];
    if in_process < loops.all.len() {
        parts.push(profile.process(process).label());
    }
    if in_process > 1 {
        let mut thread = *profile.lane(main_loop.steps[0].end.lane);
        thread.task_name = NameId::EMPTY;
        parts.push(lane_name(profile, &thread));
    }
    parts.join(", ")
}

/// Returns the time of all steps past warm-up, and one of median length among them.
pub fn steady_and_typical(steps: &[Step]) -> Option<[Interval; 2]> {
    if steps.len() < 2 {
        return None;
    }
    let steady = steps.iter().filter(|step| !step.is_warm_up);
    let mut windows: Vec<_> = steady.map(|step| step.window).collect();
    windows.sort_by_key(|window| window.length());
    let all = windows.iter().copied().reduce(Interval::hull)?;
    Some([all, windows[windows.len() / 2]])
}
