//! Where the worker that wrote a trace stands among the others of its launch, going by the trace's name.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::LazyLock;

use borsh::{BorshDeserialize, BorshSerialize};
use regex::Regex;

/// Workers of one launch save their traces within this many nanoseconds of each other, which no second launch can.
const SAVED_TOGETHER_NS: u64 = 5_000_000_000;
/// The outermost of these axes comes first. Its workers are replicas, which do not wait for each other.
const AXES: [&str; 4] = ["DP", "PP", "TP", "EP"];

/// Holds a worker's index on each of the axes along which its engine runs in parallel.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    BorshSerialize,
    BorshDeserialize,
)]
pub struct Coordinates([Option<u32>; AXES.len()]);

impl Coordinates {
    /// Reads SGLang's `TP-1-DP-0` and `[TP01-DP00]`, and vLLM's `dp0_pp0_tp1`.
    pub fn in_text(text: &str) -> Self {
        static AXIS: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?:^|[^A-Za-z0-9])(DP|PP|TP|EP|dp|pp|tp|ep)-?([0-9]+)")
                .expect("a valid pattern")
        });
        let mut coordinates = Self::default();
        for found in AXIS.captures_iter(text) {
            let axis = AXES
                .iter()
                .position(|axis| axis.eq_ignore_ascii_case(&found[1]));
            if let Some(axis) = axis {
                coordinates.0[axis] = found[2].parse().ok();
            }
        }
        coordinates
    }

    pub fn is_empty(self) -> bool {
        self == Self::default()
    }

    pub fn replica(self) -> u32 {
        self.0[0].unwrap_or(0)
    }

    /// Returns the index of a worker that has only one axis, which is then its rank.
    fn only_index(self) -> Option<u32> {
        let mut indexes = self.0.into_iter().flatten();
        indexes.next().filter(|_| indexes.next().is_none())
    }

    /// Returns a text such as `DP-0 TP-1`.
    pub fn text(self) -> String {
        let axes = AXES.iter().zip(self.0);
        let parts = axes.filter_map(|(axis, index)| Some(format!("{axis}-{}", index?)));
        parts.collect::<Vec<_>>().join(" ")
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Place {
    /// The trace or its name states this rank. Each replica may count from zero.
    pub rank: Option<u32>,
    pub coordinates: Coordinates,
    /// SGLang starts the names of one profile's files with this id.
    pub profile_id: Option<String>,
    /// SGLang can write a file for each stage, such as `EXTEND` and `DECODE`.
    pub stage: Option<String>,
    /// PyTorch names a trace after its process, and after the time at which it was saved.
    process: Option<(String, u64)>,
}

impl Place {
    pub fn of(path: &Path, stated_rank: Option<u32>) -> Self {
        static SGLANG: LazyLock<Regex> = LazyLock::new(|| {
            let pattern = r"^(?:(?<id>.*)-)?TP-[0-9]+(?:-[DPE]P-[0-9]+)*(?:-(?<stage>[A-Z_]+)\.)?";
            Regex::new(pattern).expect("a valid pattern")
        });
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let sglang = SGLANG.captures(&name);
        let group = |group: &str| Some(sglang.as_ref()?.name(group)?.as_str().to_owned());
        let rank = stated_rank.or_else(|| rank_in_name(path));
        // In other names, such as `llama_tp8`, the number is the size of the whole launch.
        let is_vllms = (name.starts_with("dp") || name.contains("_dp") && name.contains("_pp"))
            && name.contains("_rank");
        let has_coordinates = sglang.is_some() || is_vllms;
        Self {
            rank,
            coordinates: if has_coordinates {
                Coordinates::in_text(&name)
            } else {
                Coordinates::default()
            },
            profile_id: group("id"),
            stage: group("stage"),
            process: process_and_time(&name),
        }
    }

    pub fn at(coordinates: Coordinates) -> Self {
        Self {
            rank: coordinates.only_index(),
            coordinates,
            ..Self::default()
        }
    }

    /// Returns whether the two traces are those of different workers, in one recording of one launch.
    pub fn lies_beside(&self, other: &Self) -> bool {
        let is_other_worker = self.rank != other.rank
            || self.coordinates != other.coordinates
            || self.was_saved_with(other);
        self.rank.is_some()
            && other.rank.is_some()
            && is_other_worker
            && self.stage == other.stage
            && !self.is_of_another_profile(other)
    }

    /// Older versions of SGLang let each worker take its id from its own clock.
    fn is_of_another_profile(&self, other: &Self) -> bool {
        let (Some(ours), Some(theirs)) = (&self.profile_id, &other.profile_id) else {
            return false;
        };
        let [(our_prefix, ours), (their_prefix, theirs)] = [ours, theirs].map(|id| {
            let prefix = id.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
            (prefix, id[prefix.len()..].parse().unwrap_or(0.0_f64))
        });
        our_prefix != their_prefix || (ours - theirs).abs() * 1e9 > SAVED_TOGETHER_NS as f64
    }

    fn was_saved_with(&self, other: &Self) -> bool {
        match (&self.process, &other.process) {
            (Some((ours, our_time)), Some((theirs, their_time))) => {
                ours != theirs && our_time.abs_diff(*their_time) <= SAVED_TOGETHER_NS
            }
            _ => false,
        }
    }
}

/// Reads a name such as `host_4001.1700000000000000000.pt.trace.json`.
fn process_and_time(name: &str) -> Option<(String, u64)> {
    let (process, time) = name.split_once(".pt.trace.")?.0.rsplit_once('.')?;
    // Older versions count in milliseconds, so the time is brought to the nineteen digits of nanoseconds.
    Some((process.to_owned(), format!("{time:0<19}").parse().ok()?))
}

pub fn rank_in_name(path: &Path) -> Option<u32> {
    static RANK: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?i)(?:rank[-_]?|\bTP-)(\d+)").expect("a valid pattern"));
    let name = path.file_name()?.to_string_lossy();
    RANK.captures(&name)?[1].parse().ok()
}

/// Says who a worker is within its run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Worker {
    /// No other worker of the run has this rank.
    pub rank: Option<u32>,
    pub replica: u32,
    pub coordinates: Coordinates,
}

impl Worker {
    pub fn of_rank(rank: Option<u32>) -> Self {
        Self {
            rank,
            ..Self::default()
        }
    }
}

/// Returns the worker at each of `places`. Where ranks repeat, the workers are numbered anew, replica by replica.
pub fn workers(places: &[Place]) -> Vec<Worker> {
    let ranks: BTreeSet<_> = places.iter().map(|place| place.rank).collect();
    let mut workers: Vec<_> = places
        .iter()
        .map(|place| Worker {
            coordinates: place.coordinates,
            ..Worker::of_rank(place.rank)
        })
        .collect();
    if ranks.len() == places.len() {
        return workers;
    }
    let mut order: Vec<_> = (0..places.len()).collect();
    order.sort_by_key(|&index| {
        (
            places[index].coordinates,
            &places[index].process,
            places[index].rank,
        )
    });
    let mut earlier_namesakes = BTreeMap::<_, u32>::new();
    for (rank, index) in (0..).zip(order) {
        let place = &places[index];
        let namesakes = earlier_namesakes
            .entry((place.coordinates, place.rank))
            .or_default();
        workers[index].rank = Some(rank);
        workers[index].replica = place.coordinates.replica() + *namesakes;
        *namesakes += 1;
    }
    workers
}

#[cfg(test)]
mod tests {
    use super::{Path, Place, workers};

    fn place(name: &str, stated_rank: Option<u32>) -> Place {
        Place::of(Path::new(name), stated_rank)
    }

    #[test]
    fn only_other_workers_of_the_same_recording_lie_beside_a_trace() {
        let cases = [
            ("17-TP-0-DP-0.trace.json", "17-TP-0-DP-1.trace.json", true),
            (
                "17-TP-0-DECODE.trace.json",
                "17-TP-1-DECODE.trace.json",
                true,
            ),
            (
                "17-TP-0-DECODE.trace.json",
                "17-TP-1-EXTEND.trace.json",
                false,
            ),
            ("1700.25-TP-0.trace.json", "1700.31-TP-1.trace.json", true),
            ("1700.25-TP-0.trace.json", "1900.25-TP-1.trace.json", false),
            (
                "dp0_pp0_tp0_rank0.1.pt.trace.json",
                "dp1_pp0_tp0_rank0.9.pt.trace.json",
                true,
            ),
            ("llama_tp4_rank0.json", "llama_tp8_rank0.json", false),
        ];
        for (one, other, expected) in cases {
            assert_eq!(
                place(one, None).lies_beside(&place(other, None)),
                expected,
                "{one} and {other}"
            );
        }
    }

    #[test]
    fn replicas_that_all_state_rank_zero_are_told_by_when_they_saved() {
        let first = place("host_1.1700000000000000000.pt.trace.json", Some(0));
        let replica = place("host_2.1700000001000000000.pt.trace.json", Some(0));
        let later_launch = place("host_3.1700000100000.pt.trace.json", Some(0));
        assert!(first.lies_beside(&replica));
        assert!(!first.lies_beside(&later_launch));
        let found = workers(&[replica, first]);
        assert_eq!((found[0].rank, found[0].replica), (Some(1), 1));
        assert_eq!((found[1].rank, found[1].replica), (Some(0), 0));
    }

    #[test]
    fn repeated_ranks_are_numbered_anew_replica_by_replica() {
        let names = [
            "1-TP-1-DP-0.json",
            "1-TP-0-DP-1.json",
            "1-TP-0-DP-0.json",
            "1-TP-1-DP-1.json",
        ];
        let found = workers(&names.map(|name| place(name, None)));
        let found: Vec<_> = found
            .iter()
            .map(|worker| (worker.rank.unwrap(), worker.replica))
            .collect();
        assert_eq!(found, [(1, 0), (2, 1), (0, 0), (3, 1)]);
    }
}
