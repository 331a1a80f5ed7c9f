//! A run that has been found and not yet read.

use std::path::Path;

use inferprof::format::{GPU_TRACE_ENDING, line_cells};
use inferprof_profile::{Format, Interval, Profile, Run, Time};

use crate::builder::{LoadOptions, ProfileBuilder};
use crate::confinement;
use crate::error::ReadError;
use crate::input::Progress;
use crate::place::{Place, Worker, rank_in_name, workers};
use crate::reader::{Ranks, Reader, StoredFile};
use crate::readers::{CHROME, RECORDING};
use crate::recording::Calendar;

/// Holds the logs of one launch, one trace, or one trace of each rank.
#[derive(Debug)]
pub struct StoredRun {
    /// The run has no metadata until it is loaded.
    pub run: Run,
    /// The earliest file comes first.
    pub files: Vec<StoredFile>,
    /// `--gpu-trace` kept this trace beside a recording.
    pub kernel_trace: Option<Box<StoredRun>>,
    /// Each of `files` has one of these.
    pub(crate) places: Vec<Place>,
    pub(crate) reader: &'static Reader,
    pub(crate) time: Option<Time>,
    pub(crate) options: LoadOptions,
}

impl StoredRun {
    pub fn load(&self) -> Result<Profile, ReadError> {
        self.load_with(&|_| ())
    }

    /// Has later loads of the run, and of the trace kept with it, follow `options`.
    pub fn set_options(&mut self, options: LoadOptions) {
        self.options = options;
        if let Some(trace) = &mut self.kernel_trace {
            trace.set_options(options);
        }
    }

    pub fn load_with(&self, progress: Progress) -> Result<Profile, ReadError> {
        self.load_files(&self.files, self.options, progress)
    }

    /// Loads the events of a recording that lie in `window`, and few others.
    pub fn load_window(&self, window: Interval, progress: Progress) -> Result<Profile, ReadError> {
        let options = LoadOptions {
            window: Some(window),
            ..self.options
        };
        self.load_files(&self.files, options, progress)
    }

    /// Loads little more than the line timings.
    pub fn load_lines(&self, progress: Progress) -> Result<Profile, ReadError> {
        let options = LoadOptions {
            only_lines: true,
            ..self.options
        };
        self.load_files(&self.files, options, progress)
    }

    /// Loads only the files with these indexes.
    pub fn load_some(&self, indexes: &[usize], progress: Progress) -> Result<Profile, ReadError> {
        let files: Vec<_> = indexes
            .iter()
            .map(|&index| self.files[index].clone())
            .collect();
        self.load_files(&files, self.options, progress)
    }

    fn load_files(
        &self,
        files: &[StoredFile],
        options: LoadOptions,
        progress: Progress,
    ) -> Result<Profile, ReadError> {
        let mut builder = ProfileBuilder::new(self.run.clone(), options);
        (self.reader.read)(files, progress, &mut builder)?;
        Ok(builder.finish())
    }

    /// Returns whether its files are logs. The trace that is kept beside those describes the same run, and is none.
    pub fn is_recording(&self) -> bool {
        std::ptr::eq(self.reader, &RECORDING)
    }

    pub fn is_trace(&self) -> bool {
        matches!(self.reader.ranks, Ranks::AmongTraces(_))
    }

    /// Returns when its events happened, if that can be told without loading it.
    pub fn calendar(&self) -> Result<Option<Calendar>, ReadError> {
        let logs: Vec<_> = self.files.iter().map(|file| file.path.as_path()).collect();
        self.is_recording().then(|| Calendar::of(&logs)).transpose()
    }

    /// Returns whether it is in a form that baselines are saved in.
    pub fn may_be_baseline(&self) -> bool {
        matches!(self.run.format, Format::Reactor | Format::Summary)
    }

    pub fn has_lines(&self) -> bool {
        let has_counters =
            |file: &StoredFile| file.path.with_extension(line_cells::EXTENSION).exists();
        match self.run.format {
            Format::LineProfiler => true,
            Format::Recording => self.files.iter().any(has_counters),
            _ => false,
        }
    }

    /// Returns the id of the profile that this run is one stage of, and the name of that stage.
    pub fn stage(&self) -> Option<(Option<&str>, &str)> {
        let place = self.places.first()?;
        Some((place.profile_id.as_deref(), place.stage.as_deref()?))
    }

    /// Returns whether a file of `run` at this place is a part of this run.
    pub(crate) fn takes(&self, run: &Run, place: &Place) -> bool {
        if self.run.format != run.format {
            return false;
        }
        if run.format == Format::Recording {
            return self.run.id == run.id;
        }
        self.places.iter().all(|known| known.lies_beside(place))
    }

    /// Tells each file who its worker is, once all files have been found.
    pub(crate) fn number_workers(&mut self) {
        if self.run.format != Format::Recording {
            for (file, worker) in self.files.iter_mut().zip(workers(&self.places)) {
                file.worker = worker;
            }
        }
    }

    pub(crate) fn find_kernel_trace(&mut self) {
        if self.run.format != Format::Recording {
            return;
        }
        let files = kernel_traces_beside(&self.files[0].path);
        if !files.is_empty() {
            self.kernel_trace = Some(Box::new(Self {
                run: self.run.clone(),
                files,
                kernel_trace: None,
                places: Vec::new(),
                reader: &CHROME,
                time: self.time,
                options: self.options,
            }));
        }
    }
}

pub fn size_on_disk(path: &Path) -> u64 {
    confinement::metadata(path).map_or(0, |file| file.len())
}

fn kernel_traces_beside(log: &Path) -> Vec<StoredFile> {
    let folder = log.parent().filter(|folder| *folder != Path::new(""));
    let Ok(entries) = confinement::read_dir(folder.unwrap_or(Path::new("."))) else {
        return Vec::new();
    };
    let mut files = Vec::new();
    for path in entries.flatten().map(|entry| entry.path()) {
        let is_of_run = path.file_prefix() == log.file_prefix();
        if is_of_run && path.to_string_lossy().ends_with(GPU_TRACE_ENDING) {
            let worker = Worker::of_rank(rank_in_name(&path));
            files.push(StoredFile { path, worker });
        }
    }
    files.sort_by(|a, b| a.path.cmp(&b.path));
    files
}
