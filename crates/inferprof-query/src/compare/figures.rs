//! Reads what the gate needs of each run on both sides.

use inferprof_analysis::compare::{Comparison, Gate, RunFigures};
use inferprof_analysis::sections::PathFilter;
use inferprof_formats::Catalog;
use inferprof_profile::{APPLIED_SKIP_KEY, Warning};

use crate::{Error, Observer, Sampling, gather_samples, load};

/// The figures of each run on both sides, which the gate has yet to judge.
pub struct Figures {
    pub baseline: Vec<RunFigures>,
    pub new: Vec<RunFigures>,
    filter: PathFilter,
    warnings: Vec<Warning>,
}

impl Figures {
    /// Reads both sides, and leaves the same warm-up out of both.
    pub fn read(
        baseline: &Catalog,
        new: &Catalog,
        sampling: &Sampling,
        observer: &dyn Observer,
    ) -> Result<Self, Error> {
        let mut warnings = [&baseline.warnings[..], &new.warnings[..]].concat();
        let asked = sampling.samples_to_skip(&[&baseline.runs, &new.runs], observer)?;
        // A saved baseline has lost its warm-up for good, so the other side must lose as much.
        let mut skip = asked.unwrap_or(0);
        for side in [baseline, new] {
            skip = skipped_when_saved(side, observer)?.unwrap_or(skip);
        }
        if asked.is_some_and(|asked| asked != skip) {
            warnings.push(Warning::WarmUpOfBaseline { samples: skip });
        } else if skip > 0 {
            warnings.push(Warning::WarmUpSkipped { samples: skip });
        }

        let mut read_side = |side: &Catalog| -> Result<Vec<RunFigures>, Error> {
            let mut figures = Vec::new();
            for stored in &side.runs {
                let samples = gather_samples(stored, skip, sampling.window, observer)?;
                figures.push(RunFigures::new(&samples, &sampling.filter));
                warnings.extend(samples.warnings);
            }
            for run in side.failed_at_start.iter().cloned() {
                figures.push(RunFigures {
                    run,
                    ..RunFigures::default()
                });
            }
            Ok(figures)
        };
        Ok(Self {
            baseline: read_side(baseline)?,
            new: read_side(new)?,
            filter: sampling.filter.clone(),
            warnings,
        })
    }

    /// Judges the figures. Neither side may be empty.
    pub fn judge(self, gate: Gate) -> Comparison {
        let mut comparison = gate.compare([&self.baseline, &self.new], &self.filter);
        comparison.warnings.extend(self.warnings);
        comparison
    }
}

/// Returns the warm-up that `side` was saved without, if it is a saved baseline.
fn skipped_when_saved(side: &Catalog, observer: &dyn Observer) -> Result<Option<usize>, Error> {
    let Some(first) = side.runs.first().filter(|stored| stored.may_be_baseline()) else {
        return Ok(None);
    };
    let metadata = load::run(first, observer)?.run.metadata;
    Ok(metadata
        .get(APPLIED_SKIP_KEY)
        .and_then(|skip| skip.parse().ok()))
}
