//! A job reduces one file to a small summary. It needs nothing but that file, so it can be done on any machine.

use borsh::{BorshDeserialize, BorshSerialize};
use inferprof_analysis::gpu::{Options, RankSummary, Study};
use inferprof_analysis::sections::{FileSamples, Gatherer};
use inferprof_analysis::serving::Focus;
use inferprof_formats::{
    Cause, FileOutline, Progress, ReadError, RunFile, has_named_sections, use_operators_as_sections,
};
use inferprof_profile::{Format, Interval, Profile, Warning};

const OTHER_VERSION: &str = "the executor's workers have another version of inferprof";

#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub(crate) enum Task {
    Extent,
    Sections { skip: usize, focus: Focus },
    Devices(Options),
}

#[derive(BorshSerialize, BorshDeserialize)]
pub(crate) struct Job {
    pub file: RunFile,
    pub window: Option<Interval>,
    pub task: Task,
}

/// Of the fields after the outline, each task fills in its own.
#[derive(Default, BorshSerialize, BorshDeserialize)]
pub(crate) struct Summary {
    pub outline: FileOutline,
    pub extent: Option<Interval>,
    pub samples: FileSamples,
    pub rank: RankSummary,
}

impl Job {
    pub fn run(&self, progress: Progress) -> Result<Summary, ReadError> {
        if let Task::Sections { skip, focus } = &self.task
            && self.file.is_log()
        {
            return self.gather_log(Gatherer::skipping(*skip), focus, progress);
        }
        let mut profile = self.file.load(progress)?;
        if matches!(self.task, Task::Sections { .. }) {
            profile = with_sections(profile);
        }
        if let Some(window) = self.window {
            profile.cut(window);
        }
        let mut summary = Summary {
            outline: FileOutline::of(&profile),
            ..Summary::default()
        };
        match &self.task {
            Task::Extent => {
                summary.extent =
                    Some(profile.extent()).filter(|extent| *extent != Interval::default())
            }
            Task::Sections { skip, focus } => {
                summary.samples = Gatherer::skipping(*skip).of_whole(&mut profile, focus)
            }
            Task::Devices(options) => summary.rank = Study::new(&profile, options).summarise(),
        }
        Ok(summary)
    }

    fn gather_log(
        &self,
        mut gatherer: Gatherer,
        focus: &Focus,
        progress: Progress,
    ) -> Result<Summary, ReadError> {
        let outline = self.file.read_log(self.window, progress, &mut |stretch| {
            if let Some(window) = self.window {
                stretch.profile.cut(window);
            }
            gatherer.add_stretch(
                &mut stretch.profile,
                focus,
                stretch.is_last,
                stretch.serves_requests,
            );
        })?;
        Ok(Summary {
            outline,
            samples: gatherer.finish(),
            ..Summary::default()
        })
    }

    /// Returns the job as [`do_job`] takes it.
    pub fn encode(&self) -> Vec<u8> {
        borsh::to_vec(self).unwrap_or_default()
    }

    /// Reads what [`do_job`] has returned for this job.
    pub fn decode_reply(&self, reply: &[u8]) -> Result<Summary, ReadError> {
        let reply: Result<Summary, String> =
            borsh::from_slice(reply).unwrap_or_else(|_| Err(OTHER_VERSION.into()));
        reply.map_err(|message| ReadError {
            path: self.file.path.clone(),
            cause: Cause::Unreadable(message),
        })
    }
}

/// Does a job that an [`Executor`](crate::Executor) has brought to this process, and returns the reply.
pub fn do_job(job: &[u8]) -> Vec<u8> {
    let reply = match borsh::from_slice::<Job>(job) {
        Ok(job) => job
            .run(&|_| ())
            .map_err(|error| format!("{}, on a worker of the executor", error.cause)),
        Err(_) => Err(OTHER_VERSION.to_owned()),
    };
    let failure = |error: std::io::Error| borsh::to_vec(&Err::<(), _>(error.to_string()));
    borsh::to_vec(&reply).or_else(failure).unwrap_or_default()
}

/// Lets the operators of a trace stand in for its sections if it has none, and says so in a warning.
pub(crate) fn with_sections(mut profile: Profile) -> Profile {
    let is_trace = profile.run.format == Format::Chrome || profile.run.format.is_gpu_trace();
    if !is_trace || has_named_sections(&profile) {
        return profile;
    }
    use_operators_as_sections(&mut profile);
    let warning = if has_named_sections(&profile) {
        Warning::OperatorsAsSections
    } else {
        Warning::NoSectionsInTrace
    };
    profile.warnings.push(warning);
    profile
}
