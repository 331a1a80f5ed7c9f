//! Finds the slow samples at the start of a run, and leaves them out.

use inferprof_profile::{Nanos, PathId, ProcessId, Profile};
use rustc_hash::FxHashMap;

use super::section_samples::SectionSamples;
use super::thresholds::{FEWEST_SAMPLES_FOR_WARM_UP, WARM_UP_PERCENTILE, WARM_UP_SLOWDOWN};
use crate::durations::Durations;
use crate::percentiles::percentiles;

/// Returns the length of the unbroken start of `durations` that is much slower than their later half, and
/// slower than nearly all of that half.
pub fn count_warm_up(durations: &Durations) -> usize {
    if durations.len() < FEWEST_SAMPLES_FOR_WARM_UP {
        return 0;
    }
    let usual = [0.5, WARM_UP_PERCENTILE];
    let (earlier, [median, high]) = match durations.sketch() {
        // So many samples are nearly all usual ones.
        Some(sketch) => (
            durations.first_sketched(),
            usual.map(|fraction| sketch.percentile(fraction)),
        ),
        None => {
            let (earlier, later) = durations.exact().split_at(durations.len() / 2);
            (earlier, percentiles(&mut later.to_vec(), usual))
        }
    };
    let limit = high.max(WARM_UP_SLOWDOWN * median);
    let is_slow = |sample: &&Nanos| sample.as_f64() > limit;
    earlier.iter().take_while(is_slow).count()
}

/// Returns `samples` without the first `skip`. A section that has no more than those keeps them all, since
/// one-off work would otherwise vanish.
pub fn after_warm_up<T>(samples: &[T], skip: usize) -> &[T] {
    if samples.len() > skip {
        &samples[skip..]
    } else {
        samples
    }
}

/// Sets the first spans of each section in each process aside.
#[derive(Default)]
pub struct WarmUps {
    skip: usize,
    sections: FxHashMap<(ProcessId, PathId), WarmUp>,
}

#[derive(Default)]
struct WarmUp {
    seen: usize,
    /// These count after all if no others follow them.
    samples: SectionSamples,
}

impl WarmUps {
    pub fn new(skip: usize) -> Self {
        Self {
            skip,
            ..Self::default()
        }
    }

    /// Returns the rows of the spans that are warm-up, in order.
    pub fn find(&mut self, profile: &Profile) -> Vec<usize> {
        if self.skip == 0 {
            return Vec::new();
        }
        let mut candidates = FxHashMap::<_, Vec<usize>>::default();
        for (row, span) in profile.spans.iter().enumerate() {
            let place = (profile.lane(span.lane).process, span.path);
            if self
                .sections
                .get(&place)
                .is_none_or(|known| known.seen <= self.skip)
            {
                candidates.entry(place).or_default().push(row);
            }
        }
        let mut found = Vec::new();
        for (place, mut rows) in candidates {
            rows.sort_by_key(|&row| profile.spans.intervals[row].start);
            let seen = &mut self.sections.entry(place).or_default().seen;
            found.extend(rows.iter().take(self.skip - *seen));
            *seen += rows.len();
        }
        found.sort_unstable();
        found
    }

    pub fn samples(&mut self, process: ProcessId, path: PathId) -> &mut SectionSamples {
        &mut self.sections.entry((process, path)).or_default().samples
    }

    /// Returns the samples of the sections that had nothing but warm-up, as [`after_warm_up`] does.
    pub fn into_one_offs(self) -> impl Iterator<Item = (PathId, SectionSamples)> {
        let mut sections = Vec::from_iter(self.sections);
        sections.retain(|(_, warm_up)| warm_up.seen <= self.skip);
        sections.sort_unstable_by_key(|(place, _)| *place);
        sections
            .into_iter()
            .map(|((_, path), warm_up)| (path, warm_up.samples))
    }
}
