//! What the user should know beside an answer. Code matches the variants, and never their sentences.

use std::fmt;
use std::path::PathBuf;

use borsh::{BorshDeserialize, BorshSerialize};
use serde::{Serialize, Serializer};

use crate::units::{date, length};
use crate::{MOST_DEPTH, Nanos, Time, file_path};

#[derive(Clone, Debug, PartialEq, thiserror::Error, BorshSerialize, BorshDeserialize)]
pub enum Warning {
    // Readers give these.
    #[error("{}: {flaw}", path.display())]
    InFile {
        #[borsh(
            serialize_with = "file_path::write",
            deserialize_with = "file_path::read"
        )]
        path: PathBuf,
        flaw: FileFlaw,
    },
    #[error("skipped {}: {cause}", path.display())]
    SkippedFile {
        #[borsh(
            serialize_with = "file_path::write",
            deserialize_with = "file_path::read"
        )]
        path: PathBuf,
        cause: String,
    },
    #[error("{} is damaged: skipped {bytes} bytes", path.display())]
    DamagedLog {
        #[borsh(
            serialize_with = "file_path::write",
            deserialize_with = "file_path::read"
        )]
        path: PathBuf,
        bytes: usize,
    },
    #[error("{} is cut short: read up to the cut", path.display())]
    CutLog {
        #[borsh(
            serialize_with = "file_path::write",
            deserialize_with = "file_path::read"
        )]
        path: PathBuf,
    },
    #[error("the start of this run was deleted to keep it under INFERPROF_MAX_SIZE")]
    StartDeleted,
    #[error("{start}: {0}", start = Warning::StartDeleted)]
    DeletedBySizeCap(SizeCapLoss),
    #[error("the recorder dropped {count} {what}")]
    Dropped { count: u64, what: String },
    #[error(
        "{count} sections began after record() had ended, in processes that outlived it; a worker stays in \
         the run that started it, so start a pool inside each recording"
    )]
    LateSections { count: usize },
    #[error(
        "{count} sections lie more than {MOST_DEPTH} levels deep; they are shown on that level, whose self times are too large"
    )]
    NestedTooDeeply { count: usize },
    /// The profiled process worded this reason, and the recording stores it as text.
    #[error("{0}")]
    LinesNotTimed(String),
    /// The profiled process worded this too.
    #[error("{0}")]
    PresetMismatch(String),

    // Selecting and loading a run give these.
    #[error("using {id}, the latest of {runs} runs; choose with --run or --label")]
    UsingLatest { id: String, runs: usize },
    #[error("these are the lines of the {used}; choose {} with --process", others.join(" or "))]
    UsingOneRole { used: String, others: Vec<String> },
    #[error("using {id}, since the latest trace, {latest}, has no GPU activities")]
    UsingEarlierTrace { id: String, latest: String },
    #[error("using {id} and the rest of its profile's {used} stage; to see {}, name the files of that stage", others.join(" or "))]
    UsingOneStage {
        id: String,
        used: String,
        others: Vec<String>,
    },
    #[error("the trace that --gpu-trace kept has no GPU activities")]
    EmptyKernelTrace,
    #[error(
        "traced steps took {factor:.2}× as long as untraced ones, so the host's share is overstated"
    )]
    InflatedByTracing { factor: f64 },
    #[error("cut to the part from {} to {}, of {}", length(*from), length(*to), length(*whole))]
    CutToWindow {
        from: Nanos,
        to: Nanos,
        whole: Nanos,
    },
    #[error(
        "{what} only the last {} of {}, which has about {} million sections; choose another part with --start and --end",
        length(*last), length(*whole), sections / 1_000_000
    )]
    OnlyLastPart {
        what: String,
        last: Nanos,
        whole: Nanos,
        sections: u64,
    },
    #[error(
        "{what} only 2 of the {ranks} ranks: the one that waits most for its host, and the straggler or another"
    )]
    OnlyTellingRanks { what: String, ranks: usize },
    #[error("the trace has no annotations or NVTX ranges, so its operators are shown")]
    OperatorsAsSections,
    #[error("the trace has no annotations or NVTX ranges; try inferprof analyze")]
    NoSectionsInTrace,
    #[error("the line timings of the earlier run {run} are left out; --run {run} shows them")]
    LinesOfAnotherRun { run: String },
    #[error("baseline: {0}")]
    OfBaseline(Box<Warning>),

    // Section statistics give these.
    #[error("tables without samples cannot be pooled, so the latest one is shown")]
    TablesNotPooled,
    #[error("left out {count} metric samples that were NaN or infinite")]
    NonFiniteMetrics { count: usize },
    #[error("no section is left by --include and --exclude, which match the start of a full path")]
    AllFilteredOut,
    #[error("the charts show the {shown} of {all} sections with the most time")]
    ChartsLimited { shown: usize, all: usize },

    // Line timings give this.
    #[error(
        "{name} was already running when drill-down reached it, so about {:.2} s of its own are not timed; \
         add --lines '{file}::{name}'",
        missed.seconds()
    )]
    AlreadyRunning {
        name: String,
        file: String,
        missed: Nanos,
    },

    // The analysis of the GPU gives these.
    #[error("--step '{pattern}' matches no range in which work was launched")]
    StepPatternUnmatched { pattern: String },
    #[error(
        "on device {device}, {count} activities start before their launch: the host's and the GPU's clocks \
         disagree, so host time may be overstated"
    )]
    ClocksDisagree { device: String, count: usize },
    #[error(
        "on device {device}, {lost} of {launches} launches have no record of their work, so the time in which it may have run is not counted as the host's"
    )]
    LostWork {
        device: String,
        lost: usize,
        launches: usize,
    },
    #[error(
        "most of the host time is in pauses of over 250 ms; if the program was waiting for requests, \
         record under more load, or cut them out with --start and --end"
    )]
    MostlyPauses,
    #[error(
        "the last {:.0}% of the trace comes after the last step, and is left out of the verdict",
        share * 100.0
    )]
    TailAfterSteps { share: f64 },
    #[error("a trace without steps is compared as one step; name them with --step")]
    ComparedWithoutSteps,
    #[error("the two traces have no batch size in common, so their steps did not do the same work")]
    UnlikeBatches,
    #[error(
        "the two traces' steps were found in different ways, and may not be alike; name them with --step"
    )]
    UnlikeSteps,
    #[error(
        "the traces have no phase in common, so {baseline} steps are compared with {new} steps"
    )]
    UnlikePhases { baseline: String, new: String },

    // The regression gate gives these.
    #[error(
        "the baseline was saved with a warm-up of {samples} samples, so that is what both sides skip"
    )]
    WarmUpOfBaseline { samples: usize },
    #[error("the first {samples} samples of each section that has more are left out on both sides")]
    WarmUpSkipped { samples: usize },
    #[error(
        "the CPU affinity differs ({baseline} against {new}), which alone can halve or double host time"
    )]
    AffinityDiffers { baseline: String, new: String },
    #[error(
        "a CSV has no samples, so its P50 stands for one run, with an assumed spread of {}% between runs",
        assumed_spread * 100.0
    )]
    NoSamples { assumed_spread: f64 },
    #[error(
        "one run on a side is weak evidence: runs are assumed to vary by at least {}%; record five a side",
        assumed_spread * 100.0
    )]
    SingleRun { assumed_spread: f64 },
    #[error("the metric {name} is not judged; that needs better=")]
    MetricNotJudged { name: String },
    #[error("{path} {change}")]
    NotJudged { path: String, change: BlindSpot },
    #[error("not every run says {evidence}, so that is not compared")]
    EvidenceMissing { evidence: String },
    #[error("{count} of the baseline's runs failed, and are left out")]
    FailedRunsLeftOut { count: usize },
    #[error(
        "the steps of the two sides have different loads, so they are compared at equal load, and sections are not judged"
    )]
    LoadDiffers,
    #[error("the command uses {:.0}% more processor time", change * 100.0)]
    MoreProcessorTime { change: f64 },
    #[error("only one side has recordings, so only the result files are compared")]
    OnlyResultFiles,
}

impl Warning {
    /// Results that share a file repeat its warnings, and the user needs each only once.
    pub fn add_new(warnings: &mut Vec<Self>, more: &[Self]) {
        for warning in more {
            if !warnings.contains(warning) {
                warnings.push(warning.clone());
            }
        }
    }

    /// Returns whether it names its file, so that no other file of a run gives the same.
    pub fn is_about_one_file(&self) -> bool {
        matches!(
            self,
            Self::InFile { .. } | Self::DamagedLog { .. } | Self::CutLog { .. }
        )
    }
}

/// JSON has a warning's sentence.
impl Serialize for Warning {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// What a reader had to repair or leave out in one file.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error, BorshSerialize, BorshDeserialize)]
pub enum FileFlaw {
    #[error("damaged events repaired: {0}")]
    RepairedEvents(usize),
    #[error("damaged or incomplete events skipped: {0}")]
    SkippedEvents(usize),
    #[error("invalid UTF-8 sequences replaced: {0}")]
    InvalidText(usize),
    #[error("the file is truncated; read up to the cut")]
    Truncated,
    #[error("ignored what follows the trace, which is not part of its JSON")]
    TrailingText,
    #[error("events without a valid time skipped: {0}")]
    UntimedEvents(usize),
    #[error(
        "begin events without an end, closed at the end of the trace or of their failed run: {0}"
    )]
    UnclosedEvents(usize),
    #[error("end events without a beginning skipped: {0}")]
    UnopenedEvents(usize),
    #[error("kept only the first 64 MiB of arguments")]
    ArgumentsCut,
    #[error("records skipped for a missing time or a phase other than cpu or gpu: {0}")]
    UnusableRecords(usize),
    #[error("rows without a valid time skipped: {0}")]
    UntimedRows(usize),
    #[error("skipped {0} rows that do not fit their table's columns")]
    MisfitRows(usize),
    #[error(
        "events that were never timed, and stand at time zero or long before their launch, left out: {0}"
    )]
    EventsAtZero(usize),
    #[error("activities of an impossible length left out: {0}")]
    ImpossibleLengths(usize),
    #[error("records that the profiler says it dropped: {0}")]
    DroppedRecords(u64),
    #[error(
        "older than {report}, so it may be of an earlier recording; name the report, or export it again"
    )]
    OlderThanReport { report: String },
    #[error("{file} is missing or has changed, so its lines cannot be classified")]
    MissingSource { file: String },
    #[error("{file} is outside the folders that may be read, so its lines cannot be classified")]
    ForbiddenSource { file: String },
}

/// A change in a section that its times for each call do not show.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error, BorshSerialize, BorshDeserialize)]
pub enum BlindSpot {
    #[error("is new, and has {:.0}% of the time", share * 100.0)]
    Added { share: f64 },
    #[error("is gone, and had {:.0}% of the time", share * 100.0)]
    Removed { share: f64 },
    #[error("is called {factor:.1} times as often")]
    MoreCalls { factor: f64 },
}

/// What the size cap has deleted of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct SizeCapLoss {
    pub bytes: u64,
    pub whole_logs: u64,
    pub until: Time,
}

impl fmt::Display for SizeCapLoss {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.bytes {
            0..1_000_000 => write!(out, "{} kB", self.bytes / 1000)?,
            _ => write!(out, "{:.1} MB", self.bytes as f64 / 1e6)?,
        }
        write!(out, " written up to {}", date(self.until))?;
        match self.whole_logs {
            0 => Ok(()),
            1 => write!(out, ", with the whole log of 1 process"),
            count => write!(out, ", with the whole logs of {count} processes"),
        }
    }
}
