//! GPU work in traces from JAX and TensorFlow, which only the names of its rows give away.

use inferprof_engines::{self as engines, Topic};
use inferprof_profile::{Activity, Lane, Profile, RangeClass};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::builder::ProfileBuilder;
use crate::classify::without_version;
use crate::correlations::Correlations;
use crate::file_ids::FileIds;
use crate::nesting::NamedRange;

/// On NVIDIA's GPUs, XLA names a launch after the work that it submits, so we show it under this name.
const UNNAMED_LAUNCH: &str = "Launch";

/// Holds a range that is a section, unless the names of its rows turn out to say otherwise.
pub struct Unsorted {
    pub range: NamedRange,
    pub correlation: Option<i64>,
}

/// Says what a lane shows.
#[derive(Clone, Copy)]
enum Row {
    Host,
    Stream {
        device: i64,
    },
    /// A device's other rows show the same work again, by operation, module or source line.
    Repetition,
}

/// Adds the activities and runtime calls among `unsorted` to the profile, and returns the sections.
pub fn take_gpu_work(
    unsorted: Vec<Unsorted>,
    builder: &mut ProfileBuilder,
    file_ids: &mut FileIds,
    correlations: &mut Correlations<i64>,
) -> Vec<NamedRange> {
    let lanes = builder.profile.lanes.iter();
    let rows: Vec<_> = lanes.map(|lane| row_of(&builder.profile, lane)).collect();
    note_unread_device(&mut builder.profile, file_ids);
    let on_streams = unsorted
        .iter()
        .filter(|each| matches!(rows[each.range.lane.index()], Row::Stream { .. }));
    let submitted: FxHashSet<_> = on_streams.filter_map(|each| each.correlation).collect();
    let mut call_names = FxHashMap::default();
    let keep_if_section = |Unsorted { range, correlation }| {
        let name = range.name;
        match rows[range.lane.index()] {
            Row::Host => {
                let Some(id) = correlation else {
                    return Some(range);
                };
                let names = &mut builder.profile.names;
                let is_call = *call_names
                    .entry(name)
                    .or_insert_with(|| is_name_of_call(&names[name]));
                if !is_call && !submitted.contains(&id) {
                    return Some(range);
                }
                let name = if is_call {
                    name
                } else {
                    names.intern(UNNAMED_LAUNCH)
                };
                let call = builder.add_range(RangeClass::Call, name, range.interval, range.lane);
                correlations.add_call(call, id);
            }
            Row::Stream { device } => {
                builder.profile.run.uses_xla = true;
                let activity = Activity {
                    interval: range.interval,
                    device: file_ids.device(&mut builder.profile, device),
                    stream: builder.profile.lanes[range.lane].thread,
                    kind: builder.activity_kind(name),
                    name,
                    ..Activity::default()
                };
                correlations.add_activity(&mut builder.profile, activity, correlation);
            }
            Row::Repetition => {}
        }
        None
    };
    // Collecting like this reuses the memory of `unsorted`.
    unsorted.into_iter().filter_map(keep_if_section).collect()
}

/// A kernel such as `cutlass_gemm` starts like a call, but no call has such characters before its version.
fn is_name_of_call(name: &str) -> bool {
    engines::is(Topic::RuntimeCall, name) && !without_version(name).contains(['_', ':'])
}

fn row_of(profile: &Profile, lane: &Lane) -> Row {
    let is_stream = profile.names[lane.thread_name].starts_with("Stream #");
    match device_in_name(&profile.processes[lane.process].name) {
        Some(device) if is_stream => Row::Stream { device },
        Some(_) => Row::Repetition,
        None => Row::Host,
    }
}

pub fn device_in_name(process: &str) -> Option<i64> {
    let (_, rest) = process.split_once("/device:GPU:")?;
    rest.split(' ').next()?.parse().ok()
}

fn note_unread_device(profile: &mut Profile, file_ids: &FileIds) {
    let names = file_ids.processes().map(|id| &profile.processes[id].name);
    if let Some(name) = names
        .filter(|name| engines::is(Topic::UnreadDevice, name))
        .min()
    {
        profile.run.unread_device = Some(name.clone());
    }
}
