//! Leaves out the events that cannot have happened. One of them can decide a verdict, by stretching the window or
//! by filling it.

use inferprof_profile::{
    Activity, FileFlaw, Interval, NameId, Nanos, Profile, Stream, TableLengths, Time,
};
use rustc_hash::{FxHashMap, FxHashSet};

/// The host's and the GPU's clocks can disagree by microseconds, but work never starts this long before its launch.
const MOST_SKEW: Nanos = Nanos(1_000_000);
/// Time zero is no real time if everything else begins after this long, and after ten times as long as it lasts.
const LATE_START: Nanos = Nanos(1_000_000_000);
const LATE_START_FACTOR: f64 = 10.0;
/// A shorter activity changes no verdict, whatever is wrong with it.
const LEAST_SUSPECT: Nanos = Nanos(1_000_000);
/// A stream runs its work in turn. Kernels can overlap at their ends, so one is suspect only once it outlasts this
/// many later ones.
const OUTLASTED: usize = 3;
/// Some tracers show a queue of concurrent kernels as a stream, so the suspect must also take this many times as
/// long as is usual.
const OUTLASTING_FACTOR: f64 = 20.0;
/// An activity that only sticks out of the trace has less against it, and must take this many times as long.
const STICKING_OUT_FACTOR: f64 = 1000.0;
/// A kernel that has no usual length may really be the program's one long computation, up to this length.
const LONGEST_LONE_KERNEL: Nanos = Nanos(60_000_000_000);
/// With fewer uses, a kernel has no usual length of its own.
const FEWEST_USES: usize = 3;
/// One damaged activity can hide another inside it, so the search is repeated up to this many times.
const MOST_ROUNDS: usize = 8;

/// Checks the rows from `start` on, which are one file's and still have that file's own times.
pub fn leave_out_impossible(profile: &mut Profile, start: TableLengths) -> Vec<FileFlaw> {
    let at_zero = leave_out_untimed(profile, start) + leave_out_premature(profile, start);
    let mut too_long = 0;
    for _ in 0..MOST_ROUNDS {
        let rows = impossible_lengths(profile, start);
        if rows.is_empty() {
            break;
        }
        too_long += remove_activities(profile, start, |row, _| rows.contains(&row));
    }
    let flaws = [
        (at_zero > 0).then_some(FileFlaw::EventsAtZero(at_zero)),
        (too_long > 0).then_some(FileFlaw::ImpossibleLengths(too_long)),
    ];
    flaws.into_iter().flatten().collect()
}

/// `is_removed` gets rows that count from the file's first. This returns how many activities were removed.
fn remove_activities(
    profile: &mut Profile,
    start: TableLengths,
    is_removed: impl Fn(usize, &Activity) -> bool,
) -> usize {
    let mut row = 0..;
    let removed = profile
        .activities
        .extract_if(start.activities.., |activity| {
            is_removed(row.next().unwrap_or(0), activity)
        });
    removed.count()
}

fn intervals(profile: &Profile, start: TableLengths) -> impl Iterator<Item = Interval> {
    let ranges = profile
        .ranges
        .iter_from(start.ranges)
        .map(|range| range.interval);
    let activities = profile.activities[start.activities..].iter();
    ranges.chain(activities.map(|activity| activity.interval))
}

/// A driver that could not time an event leaves its start at zero.
fn leave_out_untimed(profile: &mut Profile, start: TableLengths) -> usize {
    let is_at_zero = |interval: &Interval| interval.start == Time(0);
    if !intervals(profile, start).any(|interval| is_at_zero(&interval)) {
        return 0;
    }
    let others = intervals(profile, start).filter(|interval| !is_at_zero(interval));
    let zero_is_unreal = others.reduce(Interval::hull).is_some_and(|rest| {
        let delay = rest.start - Time(0);
        delay > LATE_START && delay.as_f64() > LATE_START_FACTOR * rest.length().as_f64()
    });
    let mut count = remove_activities(profile, start, |_, activity| {
        let launched = activity
            .launch
            .map_or(Time(0), |launch| launch.interval.start);
        is_at_zero(&activity.interval) && (zero_is_unreal || launched - Time(0) > MOST_SKEW)
    });
    if zero_is_unreal {
        let before = profile.ranges.len();
        profile.retain_ranges(|row, range| row < start.ranges || !is_at_zero(&range.interval));
        count += before - profile.ranges.len();
        for activity in &mut profile.activities[start.activities..] {
            activity
                .launch
                .take_if(|launch| is_at_zero(&launch.interval));
        }
    }
    count
}

/// A start that is not zero can be just as unreal. If most activities precede their launches, though, the clocks
/// disagree, and no single one is at fault.
fn leave_out_premature(profile: &mut Profile, start: TableLengths) -> usize {
    let is_premature = |activity: &Activity| {
        let launch = activity.launch;
        launch.is_some_and(|launch| launch.interval.start - activity.interval.start > LATE_START)
    };
    let activities = &profile.activities[start.activities..];
    let count = activities
        .iter()
        .filter(|activity| is_premature(activity))
        .count();
    if count == 0 || 2 * count > activities.len() {
        return 0;
    }
    remove_activities(profile, start, |_, activity| is_premature(activity))
}

/// Returns the rows of the activities that are too long, counted from the file's first.
fn impossible_lengths(profile: &Profile, start: TableLengths) -> FxHashSet<usize> {
    let activities = &profile.activities[start.activities..];
    let outlasting = outlasting(activities)
        .into_iter()
        .map(|row| (row, OUTLASTING_FACTOR));
    let sticking_out = sticking_out(profile, start)
        .into_iter()
        .filter(|&row| !may_be_lone_computation(&activities[row], activities))
        .map(|row| (row, STICKING_OUT_FACTOR));
    let suspects: Vec<_> = outlasting.chain(sticking_out).collect();
    if suspects.is_empty() {
        return FxHashSet::default();
    }
    let usual = UsualLengths::new(activities);
    let is_far_too_long = |&(row, factor): &(usize, f64)| {
        let activity = &activities[row];
        activity.interval.length().as_f64() >= factor * usual.of(activity.name).as_f64()
    };
    suspects
        .into_iter()
        .filter(is_far_too_long)
        .map(|(row, _)| row)
        .collect()
}

fn may_be_lone_computation(suspect: &Activity, all: &[Activity]) -> bool {
    let mut namesakes = all.iter().filter(|other| other.name == suspect.name);
    suspect.interval.length() <= LONGEST_LONE_KERNEL && namesakes.nth(FEWEST_USES - 1).is_none()
}

/// Returns the rows of the activities that outlast several later ones of their stream.
fn outlasting(activities: &[Activity]) -> Vec<usize> {
    let mut long = FxHashMap::<Stream, Vec<usize>>::default();
    for (row, activity) in activities.iter().enumerate() {
        if activity.interval.length() >= LEAST_SUSPECT {
            long.entry(activity.stream()).or_default().push(row);
        }
    }
    // Only those are kept that end after all earlier ones, so that the last to begin is also the last to end.
    for rows in long.values_mut() {
        rows.sort_by_key(|&row| activities[row].interval.start);
        rows.dedup_by(|later, earlier| {
            activities[*later].interval.end <= activities[*earlier].interval.end
        });
    }
    let mut outlasted = FxHashMap::<usize, usize>::default();
    for later in activities {
        let Some(rows) = long.get(&later.stream()) else {
            continue;
        };
        let begun =
            rows.partition_point(|&row| activities[row].interval.start < later.interval.start);
        if let Some(&row) = rows[..begun].last()
            && later.interval.end < activities[row].interval.end
            && must_take_turns(&activities[row], later)
        {
            *outlasted.entry(row).or_default() += 1;
        }
    }
    outlasted.retain(|_, count| *count >= OUTLASTED);
    outlasted.into_keys().collect()
}

/// The branches of one graph run side by side, and two processes can each have a stream of the same number.
fn must_take_turns(one: &Activity, other: &Activity) -> bool {
    match (one.launch, other.launch) {
        (Some(ours), Some(theirs)) => ours.lane == theirs.lane && ours.interval != theirs.interval,
        _ => true,
    }
}

/// Returns the rows of the activities that go on after everything else, for longer than all that took.
fn sticking_out(profile: &Profile, start: TableLengths) -> Vec<usize> {
    let activities = &profile.activities[start.activities..];
    let ranges = profile
        .ranges
        .iter_from(start.ranges)
        .map(|range| range.interval);
    let starts = activities
        .iter()
        .map(|activity| Interval::new(activity.interval.start, activity.interval.start));
    let Some(rest) = ranges.chain(starts).reduce(Interval::hull) else {
        return Vec::new();
    };
    let limit = rest.end + rest.length().max(LATE_START);
    (0..activities.len())
        .filter(|&row| activities[row].interval.end > limit)
        .collect()
}

/// Holds the median length of each kernel that has one, and that of all activities.
struct UsualLengths {
    by_name: FxHashMap<NameId, Nanos>,
    overall: Nanos,
}

impl UsualLengths {
    fn new(activities: &[Activity]) -> Self {
        let mut lengths = FxHashMap::<NameId, Vec<Nanos>>::default();
        for activity in activities {
            lengths
                .entry(activity.name)
                .or_default()
                .push(activity.interval.length());
        }
        let overall = median(lengths.values().flatten().copied().collect());
        lengths.retain(|_, lengths| lengths.len() >= FEWEST_USES);
        let by_name = lengths
            .into_iter()
            .map(|(name, lengths)| (name, median(lengths)));
        Self {
            by_name: by_name.collect(),
            overall,
        }
    }

    fn of(&self, name: NameId) -> Nanos {
        self.by_name.get(&name).copied().unwrap_or(self.overall)
    }
}

/// `lengths` must not be empty.
fn median(mut lengths: Vec<Nanos>) -> Nanos {
    let middle = lengths.len() / 2;
    *lengths.select_nth_unstable(middle).1
}
