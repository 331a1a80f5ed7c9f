//! A run can be read one file at a time, in any process, and be put together from what is left of each.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use borsh::{BorshDeserialize, BorshSerialize};
use inferprof_profile::{
    Format, Interval, Lane, LaneId, Process, ProcessId, Profile, Run, Time, Warning, file_path,
};

use crate::builder::{GPU_NAMES_KEY, LoadOptions, ProfileBuilder};
use crate::error::ReadError;
use crate::identify::identify;
use crate::input::Progress;
use crate::place::Worker;
use crate::reader::StoredFile;
use crate::recording::{self, Log, LogSummary, OlderParts, Stretch, Targets, with_stretches};
use crate::stored_run::{StoredRun, size_on_disk};

/// Holds all that it takes to read one file of a run.
#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub struct RunFile {
    #[borsh(
        serialize_with = "file_path::write",
        deserialize_with = "file_path::read"
    )]
    pub path: PathBuf,
    worker: Worker,
    /// Only a log has older parts.
    older_parts: Option<Vec<OlderPart>>,
}

#[derive(Clone, BorshSerialize, BorshDeserialize)]
struct OlderPart(
    #[borsh(
        serialize_with = "file_path::write",
        deserialize_with = "file_path::read"
    )]
    PathBuf,
);

/// An outline is what a file holds apart from its events.
#[derive(Default, BorshSerialize, BorshDeserialize)]
pub struct FileOutline {
    run: Run,
    processes: Vec<Process>,
    device_names: Vec<String>,
    warnings: Vec<Warning>,
    log: LogSummary,
    /// This has the thread of each lane that served a request.
    serving_threads: BTreeMap<LaneId, i64>,
}

impl StoredRun {
    /// Returns the size of its files on disk.
    pub fn bytes(&self) -> u64 {
        self.run_files().iter().map(RunFile::bytes).sum()
    }

    pub fn run_files(&self) -> Vec<RunFile> {
        let mut older_parts = OlderParts::default();
        let describe = |file: &StoredFile| RunFile {
            path: file.path.clone(),
            worker: file.worker,
            older_parts: self.is_recording().then(|| {
                let parts = older_parts.of(&file.path).iter().cloned();
                parts.map(OlderPart).collect()
            }),
        };
        self.files.iter().map(describe).collect()
    }
}

impl RunFile {
    pub fn bytes(&self) -> u64 {
        let older_parts = self.older_parts.iter().flatten().map(|part| &part.0);
        older_parts
            .chain([&self.path])
            .map(|path| size_on_disk(path))
            .sum()
    }

    pub fn is_log(&self) -> bool {
        self.older_parts.is_some()
    }

    pub fn load(&self, progress: Progress) -> Result<Profile, ReadError> {
        let found = identify(&self.path).map_err(|cause| cause.at(&self.path))?;
        let file = StoredFile {
            path: self.path.clone(),
            worker: self.worker,
        };
        let mut builder = ProfileBuilder::new(found.identity.run, LoadOptions::default());
        (found.reader.read)(&[file], progress, &mut builder)?;
        Ok(builder.finish())
    }

    /// Reads a log in stretches. Those that lie outside `window` may be left out.
    pub fn read_log(
        &self,
        window: Option<Interval>,
        progress: Progress,
        visit: &mut dyn FnMut(&mut Stretch),
    ) -> Result<FileOutline, ReadError> {
        let options = LoadOptions {
            window,
            ..LoadOptions::default()
        };
        let mut builder = ProfileBuilder::new(Run::default(), options);
        ProfileBuilder::complete_run(&mut builder.profile.run, std::iter::empty());
        let older_parts = self.older_parts.iter().flatten();
        let log = Log {
            path: &self.path,
            older_parts: &older_parts.map(|part| part.0.clone()).collect::<Vec<_>>(),
            progress,
        };
        let read = |stretches| log.read(&mut builder, &mut Targets::default(), Some(stretches));
        let outcome = with_stretches(read, visit);
        let Some(log) = recording::unless_deleted(outcome, &self.path)? else {
            return Ok(FileOutline::default());
        };
        let lanes = log.requests.stints.iter().map(|(_, stint)| stint.lane);
        Ok(FileOutline {
            serving_threads: lanes
                .map(|lane| (lane, builder.profile.lane(lane).thread))
                .collect(),
            log,
            ..FileOutline::of(&builder.profile)
        })
    }
}

impl FileOutline {
    pub fn of(profile: &Profile) -> Self {
        Self {
            run: profile.run.clone(),
            processes: profile.processes.clone(),
            device_names: profile
                .devices
                .iter()
                .map(|device| device.name.clone())
                .collect(),
            warnings: profile.warnings.clone(),
            ..Self::default()
        }
    }

    pub fn process_count(&self) -> usize {
        self.processes.len()
    }
}

/// Gathers the outlines of a run's files, in the order of the files.
pub struct RunOutline<'a> {
    stored: &'a StoredRun,
    profile: Profile,
    device_names: Vec<String>,
    logs: LogSummary,
    has_sections: bool,
    /// This says for each file when its latest section began.
    latest_starts: Vec<Option<Time>>,
}

impl<'a> RunOutline<'a> {
    pub fn new(stored: &'a StoredRun) -> Self {
        Self {
            stored,
            profile: Profile {
                run: stored.run.clone(),
                ..Profile::default()
            },
            device_names: Vec::new(),
            logs: LogSummary::default(),
            has_sections: false,
            latest_starts: Vec::new(),
        }
    }

    pub fn add(&mut self, mut file: FileOutline) {
        let profile = &mut self.profile;
        let process = ProcessId(profile.processes.len() as u32);
        let mut lanes = BTreeMap::new();
        for (own_lane, thread) in file.serving_threads {
            let lane = Lane {
                process,
                thread,
                ..Lane::default()
            };
            lanes.insert(own_lane, profile.add_lane(lane));
        }
        for (_, stint) in &mut file.log.requests.stints {
            stint.lane = lanes[&stint.lane];
        }
        self.latest_starts.push(file.log.latest_start);
        self.logs.add(file.log);
        profile.processes.append(&mut file.processes);
        self.device_names.append(&mut file.device_names);
        self.has_sections |= !file.warnings.contains(&Warning::NoSectionsInTrace);
        for warning in file.warnings {
            if warning.is_about_one_file() || !profile.warnings.contains(&warning) {
                profile.warnings.push(warning);
            }
        }
        if !self.stored.is_recording() {
            add_trace(&mut profile.run, file.run);
        }
    }

    /// Returns a profile with the run's metadata, processes, requests and warnings, and without other events.
    pub fn finish(mut self) -> Result<Profile, ReadError> {
        if self.has_sections {
            let warnings = &mut self.profile.warnings;
            warnings.retain(|warning| *warning != Warning::NoSectionsInTrace);
        }
        if self.stored.is_recording() {
            let late_sections = self.count_late_sections()?;
            let logs: Vec<&Path> = self
                .stored
                .files
                .iter()
                .map(|file| file.path.as_path())
                .collect();
            recording::conclude(&logs, self.logs, late_sections, &mut self.profile);
        }
        ProfileBuilder::complete_run(
            &mut self.profile.run,
            self.device_names.iter().map(String::as_str),
        );
        Ok(self.profile)
    }

    /// Only the log that began a run says when it ended, so the rare logs that went on after that are read again.
    fn count_late_sections(&self) -> Result<usize, ReadError> {
        let has_late = |start: &Option<Time>| start.is_some_and(|start| self.logs.is_late(start));
        if !self.latest_starts.iter().any(has_late) {
            return Ok(0);
        }
        let mut count = 0;
        let files = self.stored.run_files().into_iter().zip(&self.latest_starts);
        for (file, _) in files.filter(|(_, start)| has_late(start)) {
            file.read_log(None, &|_| (), &mut |stretch| {
                let spans = stretch.profile.spans.intervals.iter();
                count += spans.filter(|span| self.logs.is_late(span.start)).count();
            })?;
        }
        Ok(count)
    }
}

fn add_trace(run: &mut Run, mut of_file: Run) {
    // A trace is only known to be a Chrome trace until one of its events says more.
    if of_file.format != Format::Chrome {
        run.format = of_file.format;
    }
    // The names of the GPUs are gathered from all the files at the end.
    of_file.metadata.remove(GPU_NAMES_KEY);
    run.metadata.append(&mut of_file.metadata);
    run.started = run.started.or(of_file.started);
    run.uses_xla |= of_file.uses_xla;
    run.unread_device = of_file.unread_device.or(run.unread_device.take());
}
