//! Chooses and reads the run that knows the most about the GPU.

use std::slice;

use inferprof_analysis::gpu::{Cluster, Options, Study};
use inferprof_formats::{Catalog, StoredRun};
use inferprof_profile::{Format, Profile, Warning};

use crate::load::{self, Part};
use crate::{Error, Observer, Sampling, Window, ranks};

/// When traced steps take this many times as long as untraced ones, the tracer distorts the host's share.
const NOTABLE_INFLATION: f64 = 1.1;
/// A replay or a timeline gains from every rank, and has all of them up to those of one machine.
const RANKS_OF_A_MACHINE: usize = 8;

/// Says which ranks' events are needed in memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Ranks {
    /// Two are loaded, and the others only summarised.
    #[default]
    Telling,
    /// All are loaded if they are only a few, and otherwise there is a warning.
    Several,
}

#[derive(Clone, Debug, Default)]
pub struct GpuRequest {
    pub part: Part,
    pub ranks: Ranks,
    pub options: Options,
}

pub struct GpuRun {
    pub profile: Profile,
    options: Options,
    cluster: Option<Cluster>,
    has_activities: bool,
}

impl GpuRun {
    pub fn study(&self) -> Study<'_> {
        match &self.cluster {
            Some(cluster) => Study::of_cluster(&self.profile, &self.options, cluster),
            None => Study::new(&self.profile, &self.options),
        }
    }
}

impl GpuRequest {
    pub fn usual(options: &Options) -> Self {
        Self {
            part: Part::usual(Window::default()),
            ranks: Ranks::Telling,
            options: options.clone(),
        }
    }

    /// Reads the latest run, or the trace that belongs to it and knows more about the GPU.
    pub fn latest(&self, catalog: &Catalog, observer: &dyn Observer) -> Result<GpuRun, Error> {
        let stored = catalog.runs.last().ok_or(Error::NoRun)?;
        let mut warnings = Vec::new();
        let mut run = match self.kernel_trace(stored, &mut warnings, observer)? {
            Some(trace) => trace,
            None => self.read(stored, observer)?,
        };
        if let Some(trace) = self.trace_of_workers(&run, catalog, observer)? {
            return Ok(trace);
        }
        run.profile
            .warnings
            .extend(load::warnings_of_latest(catalog));
        run.profile.warnings.extend(warnings);
        Ok(run)
    }

    fn read(&self, stored: &StoredRun, observer: &dyn Observer) -> Result<GpuRun, Error> {
        let most_files = match self.ranks {
            Ranks::Telling => 1,
            Ranks::Several => RANKS_OF_A_MACHINE,
        };
        let (mut loaded, cluster) = if stored.is_trace() && stored.files.len() > most_files {
            let (loaded, cluster) = ranks::load(stored, self.part.window, &self.options, observer)?;
            (loaded, Some(cluster))
        } else {
            (load::part(stored, self.part, observer)?, None)
        };
        if cluster.is_some() && self.ranks == Ranks::Several {
            loaded.profile.warnings.push(Warning::OnlyTellingRanks {
                what: self.part.subject(),
                ranks: stored.files.len(),
            });
        }
        Ok(GpuRun {
            profile: loaded.profile,
            options: Options {
                origin: loaded.origin,
                ..self.options.clone()
            },
            cluster,
            has_activities: loaded.has_activities,
        })
    }

    /// Returns the trace before `latest` if only that one has GPU activities. vLLM writes a trace of its front end,
    /// which has no GPU, just after those of its workers.
    fn trace_of_workers(
        &self,
        latest: &GpuRun,
        catalog: &Catalog,
        observer: &dyn Observer,
    ) -> Result<Option<GpuRun>, Error> {
        let [.., earlier, _] = &catalog.runs[..] else {
            return Ok(None);
        };
        if latest.has_activities || latest.profile.run.format != Format::Kineto {
            return Ok(None);
        }
        let mut trace = self.read(earlier, observer)?;
        trace.profile.warnings.push(Warning::UsingEarlierTrace {
            id: trace.profile.run.id.clone(),
            latest: latest.profile.run.id.clone(),
        });
        Ok(trace.has_activities.then_some(trace))
    }

    /// Returns the kernel trace that was kept beside a recording. If that is of no use, there is a warning.
    fn kernel_trace(
        &self,
        recording: &StoredRun,
        warnings: &mut Vec<Warning>,
        observer: &dyn Observer,
    ) -> Result<Option<GpuRun>, Error> {
        let Some(kept) = &recording.kernel_trace else {
            return Ok(None);
        };
        let mut trace = match self.read(kept, observer) {
            Ok(trace) if trace.has_activities => trace,
            Ok(_) => {
                warnings.push(Warning::EmptyKernelTrace);
                return Ok(None);
            }
            Err(Error::Read(error)) => {
                warnings.push(error.as_warning());
                return Ok(None);
            }
            Err(error) => return Err(error),
        };
        let samples = Sampling::default().gather(slice::from_ref(recording), 0, observer)?;
        for summary in samples.runs {
            let inflation = summary.gpu_trace.and_then(|cost| cost.inflation);
            if let Some(factor) = inflation.filter(|&factor| factor >= NOTABLE_INFLATION) {
                trace
                    .profile
                    .warnings
                    .push(Warning::InflatedByTracing { factor });
            }
            trace.profile.run.metadata.extend(summary.run.metadata);
        }
        trace.profile.warnings.extend(samples.warnings);
        Ok(Some(trace))
    }
}
