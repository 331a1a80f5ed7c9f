use inferprof_profile::{Better, Nanos, PathId, Profile, SpanTime, Untimed};

use crate::compare::{Comparison, Gate, RunFigures};
use crate::sections::{PathFilter, Samples};

/// Returns a run with the durations of each section, by its full path.
pub fn run(sections: &[(&str, Vec<i64>)]) -> RunFigures {
    let mut profile = Profile::default();
    profile.run.capabilities.has_samples = true;
    profile.run.capabilities.knows_clocks = true;
    for (full_path, durations) in sections {
        let mut path = PathId::ROOT;
        for name in full_path.split('/') {
            path = profile.add_path(path, name);
        }
        profile.untimed.push(Untimed {
            path,
            time: SpanTime::Host,
            durations: durations.iter().copied().map(Nanos).collect(),
        });
    }
    let mut samples = Samples::default();
    samples.add(&profile);
    RunFigures::new(&samples, &PathFilter::default())
}

/// Returns a run in which each section takes the same time in each of 20 calls.
pub fn steady(sections: &[(&str, i64)]) -> RunFigures {
    let repeated = sections.iter().map(|&(path, time)| (path, vec![time; 20]));
    run(&Vec::from_iter(repeated))
}

pub fn step(time: i64) -> RunFigures {
    steady(&[("step", time)])
}

pub fn with_metadata(mut figures: RunFigures, key: &str, value: &str) -> RunFigures {
    figures.run.metadata.insert(key.into(), value.into());
    figures
}

pub fn with_rate(mut figures: RunFigures, value: f64, better: Option<Better>) -> RunFigures {
    figures.metrics.insert("rate".into(), (value, better));
    figures
}

/// Compares five equal runs of each side.
pub fn compare(baseline: RunFigures, new: RunFigures) -> Comparison {
    compare_all(&vec![baseline; 5], &vec![new; 5])
}

pub fn compare_all(baseline: &[RunFigures], new: &[RunFigures]) -> Comparison {
    Gate::default().compare([baseline, new], &PathFilter::default())
}
