//! Reads a run that has a trace for each rank, without having more than a few of those in memory.

use inferprof_analysis::gpu::{Cluster, Options};
use inferprof_formats::{RunOutline, StoredRun};
use inferprof_profile::Interval;

use crate::jobs::{Job, Task};
use crate::load::{Loaded, with_progress};
use crate::window::Cut;
use crate::{Error, Observer, Window, workers};

pub(crate) fn jobs(stored: &StoredRun, cut: Option<&Cut>, task: &Task) -> Vec<Job> {
    let job = |file| Job {
        file,
        window: cut.map(|cut| cut.interval),
        task: task.clone(),
    };
    stored.run_files().into_iter().map(job).collect()
}

/// A window counts from the first event of any rank, so placing it takes a pass over all the traces.
pub(crate) fn place_window(
    stored: &StoredRun,
    window: Window,
    observer: &dyn Observer,
) -> Result<Option<Cut>, Error> {
    if window.is_whole() {
        return Ok(None);
    }
    let extents = workers::map(&jobs(stored, None, &Task::Extent), observer, |summaries| {
        summaries
            .map(|summary| Ok(summary?.extent))
            .collect::<Result<Vec<_>, _>>()
    })?;
    let extent = extents.into_iter().flatten().reduce(Interval::hull);
    window.place(extent.unwrap_or_default()).map(Some)
}

/// Summarises every rank, and then loads the two that tell the most.
pub(crate) fn load(
    stored: &StoredRun,
    window: Window,
    options: &Options,
    observer: &dyn Observer,
) -> Result<(Loaded, Cluster), Error> {
    let cut = place_window(stored, window, observer)?;
    let origin = cut.as_ref().map(|cut| cut.origin);
    let task = Task::Devices(Options {
        origin,
        ..options.clone()
    });
    let jobs = jobs(stored, cut.as_ref(), &task);
    let mut outline = RunOutline::new(stored);
    let mut ranks = Vec::new();
    workers::map(&jobs, observer, |summaries| {
        for summary in summaries {
            let summary = summary?;
            outline.add(summary.outline);
            ranks.push(summary.rank);
        }
        Ok(())
    })?;
    let cluster = Cluster::new(ranks);

    let telling = cluster.telling_ranks();
    let bytes = telling.iter().map(|&index| jobs[index].file.bytes()).sum();
    let mut profile = with_progress(bytes, observer, |progress| {
        stored.load_some(&telling, progress)
    })?;
    let outline = outline.finish()?;
    profile.run.metadata = outline.run.metadata;
    profile.warnings = outline.warnings;
    let has_activities = !profile.activities.is_empty();
    if let Some(cut) = &cut {
        cut.apply(&mut profile);
    }
    let loaded = Loaded {
        profile,
        origin,
        has_activities,
    };
    Ok((loaded, cluster))
}
