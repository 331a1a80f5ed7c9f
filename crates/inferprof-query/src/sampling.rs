//! Which samples of which sections a question looks at.

use std::slice;
use std::str::FromStr;

use inferprof_analysis::compare::samples_to_judge;
use inferprof_analysis::percentiles::median;
use inferprof_analysis::sections::{Gatherer, PathFilter, RunPool, Samples};
use inferprof_analysis::serving::Focus;
use inferprof_formats::{RunOutline, StoredRun};
use inferprof_profile::Profile;

use crate::jobs::{Task, with_sections};
use crate::load::{self, Part};
use crate::window::Cut;
use crate::workers::{self, Summaries};
use crate::{Error, Observer, Window, ranks};

/// The samples at the start of each section, in each process, that are left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WarmUp {
    Samples(usize),
    /// The count is found from the samples themselves.
    Auto,
}

impl FromStr for WarmUp {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text == "auto" {
            return Ok(Self::Auto);
        }
        let count = text.parse().map_err(|_| "expected a count or \"auto\"")?;
        Ok(Self::Samples(count))
    }
}

#[derive(Clone, Debug, Default)]
pub struct Sampling {
    pub filter: PathFilter,
    pub warm_up: Option<WarmUp>,
    /// Only a report is narrowed by this.
    pub focus: Focus,
    pub window: Window,
}

impl Sampling {
    /// Pools the samples of `runs` for a report. Each file is reduced by itself, and a log a stretch at a time.
    pub(crate) fn gather(
        &self,
        runs: &[StoredRun],
        skip: usize,
        observer: &dyn Observer,
    ) -> Result<Samples, Error> {
        let task = Task::Sections {
            skip,
            focus: self.focus.clone(),
        };
        let mut jobs = Vec::new();
        let mut cuts = Vec::new();
        for stored in runs.iter().filter(|stored| self.is_read_by_file(stored)) {
            let cut = if stored.is_recording() {
                Part::exactly(self.window).cut_of(stored)?
            } else {
                ranks::place_window(stored, self.window, observer)?
            };
            jobs.extend(ranks::jobs(stored, cut.as_ref(), &task));
            cuts.push(cut);
        }
        let mut cuts = cuts.into_iter();
        let mut samples = Samples::skipping(skip);
        workers::map(&jobs, observer, |summaries| {
            for stored in runs {
                if self.is_read_by_file(stored) {
                    self.add_files(stored, cuts.next().flatten(), summaries, &mut samples)?;
                } else {
                    self.add(
                        load::part(stored, Part::exactly(self.window), observer)?.profile,
                        &mut samples,
                    )?;
                }
            }
            Ok(())
        })?;
        Ok(samples)
    }

    /// A single trace with a window is loaded here, since placing the window would otherwise read it twice.
    fn is_read_by_file(&self, stored: &StoredRun) -> bool {
        stored.is_recording()
            || stored.is_trace() && (stored.files.len() > 1 || self.window.is_whole())
    }

    fn add_files(
        &self,
        stored: &StoredRun,
        cut: Option<Cut>,
        summaries: Summaries,
        samples: &mut Samples,
    ) -> Result<(), Error> {
        let mut run = RunPool::new(samples);
        let mut outline = RunOutline::new(stored);
        for summary in summaries.take(stored.files.len()) {
            let summary = summary?;
            run.add(summary.samples, summary.outline.process_count());
            run.keep_small();
            outline.add(summary.outline);
        }
        let mut outline = outline.finish()?;
        if let Some(cut) = cut {
            cut.apply(&mut outline);
        }
        self.finish_run(run, &outline)
    }

    /// Adds a run that is in memory, and has been cut to the window. Returns it with the sections that counted.
    pub(crate) fn add(&self, profile: Profile, samples: &mut Samples) -> Result<Profile, Error> {
        let mut profile = with_sections(profile);
        let file = Gatherer::skipping(samples.skip).of_whole(&mut profile, &self.focus);
        let mut run = RunPool::new(samples);
        run.add(file, profile.processes.len());
        run.keep_small();
        self.finish_run(run, &profile)?;
        Ok(profile)
    }

    fn finish_run(&self, run: RunPool, outline: &Profile) -> Result<(), Error> {
        self.focus
            .chosen_processes(outline)
            .map_err(Error::NotInRun)?;
        let phases = run.phases.iter().map(String::as_str);
        self.focus
            .check_phase_among(phases)
            .map_err(Error::NotInRun)?;
        run.finish(outline);
        Ok(())
    }

    /// Returns how many samples to skip, or None if the user did not say. An automatic warm-up is the longest of the
    /// groups' usual ones, so that all groups skip the same.
    pub(crate) fn samples_to_skip(
        &self,
        groups: &[&[StoredRun]],
        observer: &dyn Observer,
    ) -> Result<Option<usize>, Error> {
        match self.warm_up {
            None => Ok(None),
            Some(WarmUp::Samples(count)) => Ok(Some(count)),
            Some(WarmUp::Auto) => {
                let mut longest = 0;
                for runs in groups {
                    longest = longest.max(usual_warm_up(runs, self.window, observer)?);
                }
                Ok(Some(longest))
            }
        }
    }
}

fn usual_warm_up(
    runs: &[StoredRun],
    window: Window,
    observer: &dyn Observer,
) -> Result<usize, Error> {
    let mut warm_ups = Vec::new();
    for stored in runs {
        let sampling = Sampling {
            window,
            ..Sampling::default()
        };
        let samples = sampling.gather(slice::from_ref(stored), 0, observer)?;
        warm_ups.push(samples.warm_up() as f64);
    }
    Ok(median(&mut warm_ups).ceil() as usize)
}

/// Returns all the samples of one run that a comparison judges, without the first `skip` of each section.
pub fn gather_samples(
    stored: &StoredRun,
    skip: usize,
    window: Window,
    observer: &dyn Observer,
) -> Result<Samples, Error> {
    let profile = load_to_judge(stored, window, observer)?;
    Ok(samples_to_judge(profile, skip))
}

pub(crate) fn load_to_judge(
    stored: &StoredRun,
    window: Window,
    observer: &dyn Observer,
) -> Result<Profile, Error> {
    if !window.is_whole() && stored.may_be_baseline() {
        let run = stored.run.id.clone();
        return Err(Error::WindowWithoutTimes { run });
    }
    let loaded = load::part(stored, Part::exactly(window), observer)?;
    Ok(with_sections(loaded.profile))
}
