//! Tells the time in which a collective waited for other ranks from that in which it moved data.
//!
//! A collective ends for all ranks together, and the last to arrive does not wait. So the shortest of their times is
//! the transfer, and the others waited for the rest of theirs. That needs no common clock.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use inferprof_profile::{Activity, Interval, Nanos};

use super::devices::StudiedDevice;
use super::rounds::{Collective, Rounds, collectives_of};
use super::thresholds::MOST_CUT_COLLECTIVES;
use crate::interval_set::IntervalSet;

/// Holds, for each device of a group by its index, the collectives that they all ran together, in order.
pub type Group<'a> = Vec<(usize, Vec<&'a Activity>)>;
/// This is the same with the positions of those collectives among the device's own.
type Members = Vec<(usize, Range<usize>)>;

/// Returns the waiting of each device. It is None where no other device ran the same collectives.
pub fn waiting_for_ranks(devices: &[Rounds]) -> Vec<Option<IntervalSet>> {
    let mut waiting = vec![None; devices.len()];
    for members in find_members(devices) {
        let shared = |(member, rounds): &(usize, Range<usize>)| {
            &devices[*member].collectives[rounds.clone()]
        };
        let shortest = |round: usize| {
            members
                .iter()
                .map(|member| shared(member)[round].interval.length())
                .min()
        };
        let transfers: Vec<_> = (0..members[0].1.len()).filter_map(shortest).collect();
        for member in &members {
            let rounds = shared(member).iter().zip(&transfers);
            waiting[member.0] = Some(
                rounds
                    .map(|(collective, &transfer)| wait_in(collective, transfer))
                    .collect(),
            );
        }
    }
    waiting
}

/// Returns the groups of at least two devices that ran the same collectives.
pub fn groups<'a>(devices: &[StudiedDevice<'a>]) -> Vec<Group<'a>> {
    let rounds: Vec<_> = devices.iter().map(Rounds::of).collect();
    let with_activities = |(member, shared): (usize, Range<usize>)| {
        (member, collectives_of(&devices[member])[shared].to_vec())
    };
    let groups = find_members(&rounds).into_iter();
    groups
        .map(|members| members.into_iter().map(with_activities).collect())
        .collect()
}

fn find_members(devices: &[Rounds]) -> Vec<Members> {
    let mut alike = BTreeMap::<(u32, BTreeSet<u64>), Vec<usize>>::new();
    for (index, device) in devices.iter().enumerate() {
        let names = device.collectives.iter().map(|collective| collective.name);
        alike
            .entry((device.replica, names.collect()))
            .or_default()
            .push(index);
    }
    let mut found = Vec::new();
    for members in alike.into_values() {
        let all = members.iter().map(|&member| &devices[member].collectives);
        let Some(fewest) = all
            .min_by_key(|own| own.len())
            .filter(|own| !own.is_empty())
        else {
            continue;
        };
        let aligned =
            |&member: &usize| Some((member, rounds_like(fewest, &devices[member].collectives)?));
        let members: Vec<_> = members.iter().filter_map(aligned).collect();
        if members.len() >= 2 {
            found.push(members);
        }
    }
    found
}

/// A capture cuts each rank at another moment, so one may have a few more collectives at either end. This returns
/// the positions of those of `own` that are the rounds of `fewest`, going by their names and then by when they end.
fn rounds_like(fewest: &[Collective], own: &[Collective]) -> Option<Range<usize>> {
    let extra = own.len() - fewest.len();
    if extra > MOST_CUT_COLLECTIVES {
        return None;
    }
    let pairs = |first: usize| own[first..].iter().zip(fewest);
    let distance = |&first: &usize| {
        let apart =
            pairs(first).map(|(a, b)| Nanos((a.interval.end - b.interval.end).0.saturating_abs()));
        apart.sum::<Nanos>()
    };
    let candidates = (0..=extra).filter(|&first| pairs(first).all(|(a, b)| a.name == b.name));
    let first = candidates.min_by_key(distance)?;
    Some(first..first + fewest.len())
}

fn wait_in(collective: &Collective, transfer: Nanos) -> Interval {
    let start = collective.interval.start;
    Interval::new(start, start + (collective.interval.length() - transfer))
}
