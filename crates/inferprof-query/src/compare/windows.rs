//! Compares two time windows, as of a server whose setting was changed while it ran.

use inferprof_analysis::compare::{Comparison, Gate, figures_of_parts};
use inferprof_formats::Catalog;
use inferprof_profile::{Nanos, Warning};

use crate::sampling::load_to_judge;
use crate::{Error, Observer, Sampling, Window, load};

/// Takes the latest run of each side. The new side's window is that of `sampling`.
pub fn compare(
    catalogs: [&Catalog; 2],
    baseline_window: Window,
    sampling: &Sampling,
    gate: Gate,
    observer: &dyn Observer,
) -> Result<Comparison, Error> {
    let [baseline, new] = catalogs.map(|catalog| catalog.runs.last().ok_or(Error::NoRun));
    let (baseline, new) = (baseline?, new?);
    let before = load_to_judge(baseline, baseline_window, observer)?;
    let after = load_to_judge(new, sampling.window, observer)?;
    let is_one_run = baseline.run.id == new.run.id && before.sources == after.sources;
    if is_one_run && before.extent().overlap(after.extent()).length() > Nanos::ZERO {
        return Err(Error::WindowsOverlap);
    }

    let skip = sampling.samples_to_skip(&[&catalogs[1].runs], observer)?;
    let parts = |window| figures_of_parts(window, skip.unwrap_or(0), &sampling.filter);
    let mut comparison = gate.compare([&parts(&before), &parts(&after)], &sampling.filter);
    comparison.is_of_windows = true;
    let warnings = &mut comparison.warnings;
    warnings.extend(load::warnings_of_latest(catalogs[1]));
    Warning::add_new(warnings, &before.warnings);
    Warning::add_new(warnings, &after.warnings);
    Ok(comparison)
}
