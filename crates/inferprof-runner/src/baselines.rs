//! Saving a baseline, which is a folder with Reactor's files for each run.

use std::path::{Path, PathBuf};

use inferprof_formats::StoredRun;
use inferprof_profile::{APPLIED_SKIP_KEY, Format, Run};
use inferprof_query::{Window, gather_samples};
use inferprof_report::export::reactor;

use crate::files::unused_name;
use crate::reactor_files::{now, save_samples};
use crate::{Context, Error};

/// Makes `baseline_<time>` in `parent`, with each run's samples after the first `skip`, and returns its path.
pub fn save(
    runs: &[StoredRun],
    skip: usize,
    parent: &Path,
    context: &Context,
) -> Result<PathBuf, Error> {
    if runs
        .iter()
        .any(|stored| stored.run.format == Format::Summary)
    {
        return Err(Error::Usage(
            "a CSV has no samples to make a baseline of; pass the runs' files".into(),
        ));
    }
    let saved = now();
    let folder = unused_name(parent, "baseline_", saved, "");
    let mut sources = Vec::new();
    // The first run describes the baseline, and dates each run that has no time of its own.
    let mut first: Option<Run> = None;
    for stored in runs {
        let mut samples = gather_samples(stored, skip, Window::default(), context)?;
        let run = &mut samples.runs[0].run;
        if skip > 0 {
            run.metadata
                .entry(APPLIED_SKIP_KEY.into())
                .or_insert(skip.to_string());
        }
        let first = first.get_or_insert_with(|| run.clone());
        let time = stored.run.started.or(first.started).unwrap_or(saved);
        let json = save_samples(&samples, &folder, time, context)?;
        sources.push(json.display().to_string());
    }
    if let Some(first) = first {
        let time = first.started.unwrap_or(saved);
        context.save_quietly(&folder.join("profiling_aggregate_meta.json"), |out| {
            reactor::write_meta(&first, time, Some((saved, &sources)), out)
        })?;
    }
    context.note(format!("saved the baseline {}", folder.display()));
    Ok(folder)
}
