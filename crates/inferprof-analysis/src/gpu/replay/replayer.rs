//! Replays a studied trace, first as it is and then with changes.

use std::cell::OnceCell;

use inferprof_profile::{Activity, Interval, Nanos, Profile, RangeClass, Time};

use super::change::{Assumption, Change, Refusal};
use super::critical_path::{Innermost, Replayed};
use super::model::Model;
use super::named::Runs;
use super::planner::{Drivers, Planner};
use super::prediction::{Prediction, interval_around};
use super::scenario::Scenario;
use super::thresholds::{EVENT_COSTS, MOST_ACTIVITIES, MOST_ERROR, MOST_LOST, MOST_UNEXPLAINED};
use super::timeline::predicted_profile;
use super::yardstick::{Yardstick, mean_length};
use crate::gpu::collectives::groups;
use crate::gpu::devices::StudiedDevice;
use crate::gpu::study::Study;
use crate::interval_set::IntervalSet;

pub struct Replayer<'a> {
    pub(super) model: Model<'a>,
    pub(super) drivers: Drivers,
    pub(super) yardstick: Yardstick,
    innermost: OnceCell<Innermost>,
    /// This is what a step takes in a replay that changes nothing.
    unchanged: Nanos,
    /// While the activities stay as they are, no step can take less than this.
    pub floor: Nanos,
    /// It is None if the replay can be trusted.
    pub doubt: Option<Refusal>,
}

impl<'a> Replayer<'a> {
    /// Returns None for a profile without activities.
    pub fn new(study: &Study<'a>) -> Option<Self> {
        let main = study.main_device()?;
        let model = Model::new(
            study.profile,
            &choose_activities(study, main),
            &groups(&study.devices),
        );
        let steps = main.steps.iter().filter(|steps| steps.all.len() > 1);
        let steady = steps
            .flat_map(|steps| steps.steady())
            .map(|step| step.window);
        let yardstick = Yardstick::new(&model, main.timeline.activities[0].device, steady)?;
        let measured: IntervalSet = yardstick.recorded.iter().copied().collect();
        let mut replayer = Self {
            floor: Nanos(
                main.timeline.busiest_stream(&measured).0 / yardstick.recorded.len() as i64,
            ),
            drivers: drivers(study),
            model,
            yardstick,
            innermost: OnceCell::new(),
            unchanged: Nanos::ZERO,
            doubt: None,
        };
        replayer.unchanged = replayer.replayed_mean(&replayer.plan(&[]).ok()?);
        replayer.doubt = replayer.find_doubt(main);
        Some(replayer)
    }

    pub fn before(&self) -> Nanos {
        self.yardstick.recorded_mean()
    }

    pub fn speedup_bound(&self) -> Option<f64> {
        (self.floor > Nanos::ZERO).then(|| self.before().share_of(self.floor))
    }

    /// Returns by what share the unchanged replay misses the trace.
    pub fn error(&self) -> f64 {
        (self.unchanged - self.before()).share_of(self.before())
    }

    /// Returns the same for the device's whole window, with its warm-up.
    pub fn window_error(&self) -> f64 {
        let window = self.yardstick.of_window(&self.model);
        let schedule = self.model.network.run(|edge| Some(edge.cost), &[]);
        let replayed = mean_length(&window.measure(&self.model, &schedule).0);
        (replayed - window.recorded_mean()).share_of(window.recorded_mean())
    }

    fn find_doubt(&self, main: &StudiedDevice) -> Option<Refusal> {
        let lost = main.timeline.lost.share();
        let device = main.timeline.activities[0].device;
        let waits = self
            .model
            .unexplained
            .iter()
            .filter(|&&(of, _)| of == device);
        let idle =
            IntervalSet::from_iter(waits.map(|&(_, wait)| wait)).subtract(&main.timeline.busy);
        let unexplained = idle
            .length()
            .share_of(self.yardstick.of_window(&self.model).recorded_mean());
        if !main.timeline.has_launch_records()
            || self.model.calls.all.is_empty()
            || self.before() == Nanos::ZERO
        {
            Some(Refusal::NoLaunches)
        } else if lost > MOST_LOST {
            Some(Refusal::LostWork(lost))
        } else if unexplained > MOST_UNEXPLAINED {
            Some(Refusal::Unexplained(unexplained))
        } else {
            (self.error().abs() > MOST_ERROR).then(|| Refusal::ReplayError(self.error()))
        }
    }

    pub(super) fn plan(&self, changes: &[Change]) -> Result<Scenario, Refusal> {
        Planner::new(&self.model, &self.drivers).plan(changes)
    }

    fn replayed_mean(&self, scenario: &Scenario) -> Nanos {
        mean_length(
            &self
                .yardstick
                .measure(&self.model, &scenario.run(&self.model))
                .0,
        )
    }

    /// Takes out what the unchanged replay misses, so that a change which gains nothing predicts the trace itself.
    fn corrected(&self, replayed: Nanos) -> Nanos {
        Nanos((self.before().as_f64() * replayed.share_of(self.unchanged)).round() as i64)
    }

    fn within_bound(&self, scenario: &Scenario, time: Nanos) -> Nanos {
        if scenario.keeps_durations() {
            time.max(self.floor)
        } else {
            time
        }
    }

    fn after(&self, scenario: &Scenario) -> Nanos {
        self.within_bound(scenario, self.corrected(self.replayed_mean(scenario)))
    }

    /// Returns how many times as fast the changes make a step, if that can be said.
    pub fn speedup(&self, changes: &[Change]) -> Option<f64> {
        let scenario = self.plan(changes).ok().filter(|_| self.doubt.is_none())?;
        Some(self.before().share_of(self.after(&scenario))).filter(|&speedup| speedup > 0.0)
    }

    pub fn predict(&self, changes: &[Change]) -> Result<Prediction, Refusal> {
        // A wrong name is the user's to correct, whatever else is wrong.
        let mut scenario = match (self.plan(changes), &self.doubt) {
            (Err(refusal @ Refusal::UnknownName { .. }), _) => return Err(refusal),
            (_, Some(doubt)) => return Err(doubt.clone()),
            (planned, None) => planned?,
        };
        let (after, interval) = if scenario.untraced.is_some() {
            (None, self.range_without_profiler(&mut scenario, changes))
        } else {
            let after = self.after(&scenario);
            (
                Some(after),
                interval_around(self.before(), after, changes, scenario.is_estimate),
            )
        };
        let schedule = scenario.run(&self.model);
        let (steps, last) = self.yardstick.measure(&self.model, &schedule);
        let replayed = Replayed {
            model: &self.model,
            scenario: &scenario,
            schedule: &schedule,
        };
        let innermost = self
            .innermost
            .get_or_init(|| Innermost::new(&self.model, &self.drivers));
        Ok(Prediction {
            changes: changes.to_vec(),
            after,
            interval: interval.map(|end| self.within_bound(&scenario, end)),
            is_estimate: scenario.is_estimate || after.is_none(),
            assumptions: self.assumptions(&scenario),
            critical_path: replayed.critical_path(innermost, &steps, last),
        })
    }

    /// The scenario is left with the least cost for an event.
    fn range_without_profiler(&self, scenario: &mut Scenario, changes: &[Change]) -> [Nanos; 2] {
        let [least, most] = EVENT_COSTS.map(|cost| {
            if let Some(untraced) = &mut scenario.untraced {
                untraced.event_cost = cost;
            }
            interval_around(
                self.before(),
                self.after(scenario),
                changes,
                scenario.is_estimate,
            )
        });
        [least[0], most[1]]
    }

    fn assumptions(&self, scenario: &Scenario) -> Vec<Assumption> {
        let model = &self.model;
        let has_stacks = model
            .profile
            .ranges
            .iter()
            .any(|range| range.kind.class() == RangeClass::Frame);
        let general = [
            (scenario.keeps_durations(), Assumption::SameDurations),
            (
                has_stacks && scenario.untraced.is_none(),
                Assumption::StacksTraced,
            ),
            (
                model.held_streams > 0,
                Assumption::HeldStreams(model.held_streams),
            ),
            (model.lone_collectives > 0, Assumption::LoneCollectives),
            (model.waits.has_guesses, Assumption::GuessedWaits),
            (model.calls.has_shared_chain(), Assumption::ThreadsTakeTurns),
            (
                model.tasks.all.len() < model.profile.activities.len(),
                Assumption::PartOfTrace(model.tasks.all.len()),
            ),
        ];
        let general = general
            .into_iter()
            .filter_map(|(holds, assumption)| holds.then_some(assumption));
        scenario
            .assumptions
            .iter()
            .cloned()
            .chain(general)
            .collect()
    }

    /// Returns the profile as it would be after the changes.
    pub fn timeline(&self, changes: &[Change]) -> Result<Profile, Refusal> {
        let mut scenario = self.plan(changes)?;
        if let Some(untraced) = &mut scenario.untraced {
            untraced.event_cost = EVENT_COSTS[1];
        }
        Ok(predicted_profile(
            &self.model,
            &scenario,
            &scenario.run(&self.model),
        ))
    }
}

/// Of a very large trace this takes only some, from the step before the steady ones on.
fn choose_activities<'a>(study: &Study<'a>, main: &StudiedDevice) -> Vec<&'a Activity> {
    let mut from = Time(i64::MIN);
    if study.profile.activities.len() > MOST_ACTIVITIES
        && let Some(steps) = &main.steps
    {
        let warm_up = steps.all.iter().take_while(|step| step.is_warm_up);
        from = warm_up.last().map_or(from, |step| step.window.start);
    }
    let of_device = |device: &StudiedDevice<'a>| {
        let all = &device.timeline.activities;
        let later = &all[all.partition_point(|activity| activity.interval.start < from)..];
        later[..later.len().min(MOST_ACTIVITIES)].to_vec()
    };
    let mut activities: Vec<_> = study.devices.iter().flat_map(of_device).collect();
    activities.sort_by_key(|activity| activity.interval.start);
    activities.truncate(MOST_ACTIVITIES);
    activities
}

fn drivers(study: &Study) -> Drivers {
    let mut drivers = Drivers {
        lanes: Default::default(),
        steps: Runs::new(),
        warm_up: Default::default(),
    };
    for device in &study.devices {
        drivers.lanes.extend(device.timeline.driving_lanes());
        let launch = device
            .timeline
            .activities
            .iter()
            .find_map(|activity| activity.launch);
        if let Some((launch, steps)) = launch.zip(device.steps.as_ref()) {
            let hosts: Vec<Interval> = steps.all.iter().map(|step| step.host).collect();
            let process = study.profile.lane(launch.lane).process;
            drivers.steps.entry(process).or_insert(hosts);
            let warm_up = steps.all.first().into_iter().chain(steps.warm_up());
            let starts = warm_up.map(|step| (process, step.host.start));
            drivers.warm_up.extend(starts);
        }
    }
    drivers
}
