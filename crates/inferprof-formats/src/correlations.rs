//! Joins GPU activities and waits to the calls that they came from.

use std::hash::Hash;

use inferprof_profile::{Activity, Launch, Profile, RangeId};
use rustc_hash::FxHashMap;

use crate::file_ids::FileIds;
use crate::waits::WaitRecords;

/// No merged trace has more workers than this, and the limit keeps the join linear.
const MOST_RIVALS: usize = 1024;

struct Submitted<K> {
    id: K,
    row: u32,
    /// This many ranges came before the activity in its file.
    position: u32,
}

/// Records arrive in any order, each with a correlation id of type `K`.
#[derive(Default)]
pub struct Correlations<K> {
    activities: Vec<Submitted<K>>,
    calls: Vec<(K, RangeId)>,
    pub waits: WaitRecords<K>,
}

impl<K: Hash + Eq + Copy> Correlations<K> {
    pub fn add_activity(&mut self, profile: &mut Profile, activity: Activity, id: Option<K>) {
        if let Some(id) = id {
            self.activities.push(Submitted {
                id,
                row: profile.activities.len() as u32,
                position: profile.ranges.len() as u32,
            });
        }
        profile.activities.push(activity);
    }

    pub fn add_call(&mut self, call: RangeId, id: K) {
        self.calls.push((id, call));
    }

    pub fn join(self, profile: &mut Profile, file_ids: &FileIds) {
        let (calls, rivals) = self.wanted_calls(profile);
        for Submitted { id, row, position } in self.activities {
            let Some(mut call) = calls[&id] else {
                continue;
            };
            // A trace that was joined from several has each one's events together, so the nearest call is the right one.
            for &rival in rivals.get(&id).into_iter().flatten() {
                let distance = |call: RangeId| call.index().abs_diff(position as usize);
                call = std::cmp::min_by_key(call, rival, |&call| distance(call));
            }
            let range = profile.ranges.get(call);
            let activity = &mut profile.activities[row as usize];
            activity.call = Some(call);
            activity.launch = Some(Launch {
                interval: range.interval,
                lane: range.lane,
                name: range.name,
            });
        }
        self.waits.add_to(profile, file_ids, |id| calls[&id]);
    }

    /// Returns the call for each id that some record has, and the calls of other processes that use the same id.
    ///
    /// Of several calls with one id, such as a runtime call and the driver call in it, the first to return counts.
    fn wanted_calls(
        &self,
        profile: &Profile,
    ) -> (FxHashMap<K, Option<RangeId>>, FxHashMap<K, Vec<RangeId>>) {
        let of_activities = self.activities.iter().map(|activity| activity.id);
        let wanted = of_activities.chain(self.waits.call_ids());
        let mut calls: FxHashMap<K, Option<RangeId>> = wanted.map(|id| (id, None)).collect();
        let mut rivals = FxHashMap::<K, Vec<RangeId>>::default();
        let end = |call: RangeId| profile.ranges.get(call).interval.end;
        let process = |call: RangeId| profile.lane(profile.ranges.get(call).lane).process;
        for &(id, call) in &self.calls {
            match calls.get_mut(&id) {
                Some(Some(first)) if process(*first) != process(call) => {
                    let others = rivals.entry(id).or_default();
                    if others.len() < MOST_RIVALS {
                        others.push(call);
                    }
                }
                Some(first) if first.is_none_or(|first| end(call) < end(first)) => {
                    *first = Some(call)
                }
                _ => {}
            }
        }
        (calls, rivals)
    }
}
