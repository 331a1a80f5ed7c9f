//! The data of one run that goes into another tool's format.

use inferprof_analysis::gpu::lanes::Lanes;
use inferprof_analysis::gpu::{Options, Study};
use inferprof_analysis::sections::Samples;
use inferprof_analysis::serving::fill_in_first_tokens;
use inferprof_profile::{LineTimings, Profile};

use crate::gpu_run::{GpuRequest, Ranks};
use crate::jobs::with_sections;
use crate::load::{self, Part};
use crate::{Error, Observer, Selection, Window};

#[derive(Clone, Debug)]
pub struct ExportRequest {
    pub selection: Selection,
    pub window: Window,
    pub subject: Subject,
}

/// What the other tool shows, which decides how the run is loaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subject {
    /// The run is taken as it is stored.
    Run,
    /// A trace without sections has its operators in their place.
    Sections,
    /// The trace that knows the most about the GPU is taken, as it is for the verdict.
    Gpu,
}

pub struct ExportResult {
    pub profile: Profile,
}

pub fn answer(request: &ExportRequest, observer: &dyn Observer) -> Result<ExportResult, Error> {
    let catalog = request.selection.select(observer)?;
    let part = Part::exactly(request.window);
    let mut profile = match request.subject {
        Subject::Run | Subject::Sections => load::latest(&catalog, part, observer)?,
        Subject::Gpu => {
            let wanted = GpuRequest {
                part,
                ranks: Ranks::Several,
                ..GpuRequest::default()
            };
            wanted.latest(&catalog, observer)?.profile
        }
    };
    if request.subject == Subject::Sections {
        profile = with_sections(profile);
    }
    fill_in_first_tokens(&mut profile);
    Ok(ExportResult { profile })
}

impl ExportResult {
    pub fn samples(&self) -> Samples {
        let mut samples = Samples::default();
        samples.add(&self.profile);
        samples
    }

    /// Returns when the CPU and the GPU were busy. The error names the format that they are `needed_for`.
    pub fn lanes(&self, needed_for: &'static str) -> Result<Lanes, Error> {
        let options = Options::default();
        let lanes = Study::new(&self.profile, &options).lanes();
        lanes.ok_or(Error::NoGpuActivities { needed_for })
    }

    /// Returns the line timings of all processes, merged.
    pub fn line_timings(&self) -> Result<LineTimings, Error> {
        if self.profile.lines.functions.is_empty() {
            return Err(Error::NoLineTimingsToExport);
        }
        Ok(self.profile.lines.merged(|_| true))
    }
}
