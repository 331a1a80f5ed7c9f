//! Each test writes a few small files and asks a question about them.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use inferprof::format::{GPU_TRACE_ENDING, LOG_EXTENSION};
use inferprof_profile::{Nanos, Profile, Warning};
use inferprof_query::compare::{self, CompareRequest};
use inferprof_query::export::{self, ExportRequest, Subject};
use inferprof_query::sections::{self, SectionsRequest};
use inferprof_query::{
    Error, Observer, Progress, Sampling, Selection, Unobserved, WarmUp, Window, load, parse_time,
};
use tempfile::tempdir;

/// Records one section as a run of its own, and returns the run's id.
fn record(folder: &Path, label: &str) -> String {
    record_work(folder, label, || drop(inferprof::section!("work")))
}

fn record_work(folder: &Path, label: &str, work: impl FnOnce()) -> String {
    // A process has one recording at a time.
    static RECORDER: Mutex<()> = Mutex::new(());
    let _turn = RECORDER.lock().unwrap();
    let recording = inferprof::record_labelled(folder, label);
    work();
    recording.run_id().to_owned()
}

/// Returns a PyTorch trace with one event after another. The durations are microseconds.
fn trace(category: &str, durations: &[u32]) -> String {
    let mut events = Vec::new();
    let mut start = 1000;
    for duration in durations {
        events.push(format!(
            r#"{{"ph": "X", "cat": "{category}", "name": "work", "pid": 1, "tid": 1, "ts": {start}, "dur": {duration}, "args": {{"device": 0}}}}"#
        ));
        start += duration;
    }
    format!(r#"{{"traceEvents": [{}]}}"#, events.join(","))
}

fn save(folder: &Path, name: &str, text: &str) -> PathBuf {
    let path = folder.join(name);
    fs::write(&path, text).unwrap();
    path
}

/// Puts `text` where `--gpu-trace` keeps the trace of the only run in `folder`.
fn keep_kernel_trace(folder: &Path, text: &str) {
    let mut files = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let log = files
        .find(|path| path.extension().is_some_and(|found| found == LOG_EXTENSION))
        .unwrap();
    let name = format!(
        "{}.1{GPU_TRACE_ENDING}",
        log.file_prefix().unwrap().display()
    );
    save(folder, &name, text);
}

fn selected(folder: &Path, run: Option<&str>, label: Option<&str>) -> Result<Vec<String>, Error> {
    let selection = Selection {
        paths: vec![folder.to_owned()],
        run: run.map(Into::into),
        label: label.map(Into::into),
    };
    let runs = selection.select(&Unobserved)?.runs;
    Ok(runs.into_iter().map(|stored| stored.run.id).collect())
}

fn for_gpu(path: &Path) -> Profile {
    let catalog = Selection::all_in(path).select(&Unobserved).unwrap();
    let wanted = inferprof_query::gpu_run::GpuRequest::default();
    wanted.latest(&catalog, &Unobserved).unwrap().profile
}

#[test]
fn a_label_selects_its_runs_and_latest_is_the_last_of_those() {
    let folder = tempdir().unwrap();
    let folder = folder.path();
    let ids = ["old", "old", "new"].map(|label| record(folder, label));

    assert_eq!(selected(folder, None, None).unwrap(), ids);
    assert_eq!(selected(folder, None, Some("old")).unwrap(), ids[..2]);
    assert_eq!(selected(folder, Some("latest"), None).unwrap(), ids[2..]);
    assert_eq!(
        selected(folder, Some("latest"), Some("old")).unwrap(),
        ids[1..2]
    );
    let error = selected(folder, None, Some("typo")).unwrap_err();
    assert!(matches!(error, Error::UnknownLabel { latest, .. } if latest[0].starts_with(&ids[2])));
}

#[test]
fn a_whole_id_wins_and_the_start_of_one_must_be_unique() {
    let folder = tempdir().unwrap();
    let folder = folder.path();
    for name in ["a.json", "a.json.json", "b.json"] {
        save(folder, name, &trace("user_annotation", &[10]));
    }
    let matches = |run| match selected(folder, Some(run), None) {
        Err(Error::RunNotUnique { matches, .. }) => matches,
        other => panic!("{other:?}"),
    };

    assert_eq!(selected(folder, Some("a.json"), None).unwrap(), ["a.json"]);
    assert_eq!(selected(folder, Some("b"), None).unwrap(), ["b.json"]);
    assert_eq!(matches("a"), 2);
    assert_eq!(matches("c"), 0);
    assert!(
        selected(&folder.join("absent"), None, None)
            .unwrap_err()
            .is_not_found()
    );
}

#[test]
fn times_are_parsed_in_each_unit() {
    for text in [
        "0.25",
        "0.25s",
        "250ms",
        "250 ms",
        "250000us",
        "250000µs",
        "2.5e8ns",
    ] {
        assert_eq!(parse_time(text), Ok(Nanos(250_000_000)), "{text}");
    }
    for text in ["0.25d", "6h", "360m", "360 min"] {
        assert_eq!(parse_time(text), parse_time("21600"), "{text}");
    }
    for text in ["", "ms", "-1s", "1w", "inf"] {
        assert!(parse_time(text).is_err(), "{text}");
    }
}

#[test]
fn a_window_counts_from_the_first_event_and_must_hold_something() {
    let folder = tempdir().unwrap();
    let path = save(
        folder.path(),
        "t.json",
        &trace("user_annotation", &[1000; 10]),
    );
    let cut = |start, end| {
        let request = ExportRequest {
            selection: Selection::all_in(&path),
            window: Window {
                start: parse_time(start).ok(),
                end: parse_time(end).ok(),
                last: None,
            },
            subject: Subject::Run,
        };
        export::answer(&request, &Unobserved).map(|result| result.profile)
    };

    let middle = cut("2.5ms", "5ms").unwrap();
    assert_eq!(middle.spans.len(), 3);
    assert_eq!(middle.extent().length(), Nanos(2_500_000));
    let to_the_end = Warning::CutToWindow {
        from: Nanos(8_000_000),
        to: Nanos(10_000_000),
        whole: Nanos(10_000_000),
    };
    assert_eq!(cut("8ms", "1s").unwrap().warnings, [to_the_end]);
    assert!(cut("", "").unwrap().warnings.is_empty());
    assert!(matches!(cut("5ms", "5ms"), Err(Error::EmptyWindow)));
    assert!(matches!(cut("11ms", ""), Err(Error::WindowPastEnd { .. })));
}

/// Saves a trace whose first `slow` sections take ten times as long as the twenty that follow.
fn with_warm_up(folder: &Path, name: &str, slow: usize) -> Selection {
    let durations = [vec![1000; slow], vec![100; 20]].concat();
    Selection::all_in(save(folder, name, &trace("user_annotation", &durations)))
}

#[test]
fn a_warm_up_is_given_or_found() {
    let folder = tempdir().unwrap();
    let selection = with_warm_up(folder.path(), "t.json", 3);
    let skipped = |warm_up| {
        let request = SectionsRequest {
            selection: selection.clone(),
            sampling: Sampling {
                warm_up,
                ..Sampling::default()
            },
            is_pooled: false,
        };
        sections::answer(&request, &Unobserved).unwrap().report.skip
    };

    assert_eq!(skipped(None), 0);
    assert_eq!(skipped("5".parse().ok()), 5);
    assert_eq!(skipped("auto".parse().ok()), 3);
}

#[test]
fn both_sides_of_a_comparison_skip_the_longer_warm_up() {
    let folder = tempdir().unwrap();
    let request = CompareRequest {
        baseline: with_warm_up(folder.path(), "old.json", 4),
        new: with_warm_up(folder.path(), "new.json", 1),
        sampling: Sampling {
            warm_up: Some(WarmUp::Auto),
            ..Sampling::default()
        },
        ..CompareRequest::default()
    };
    let comparison = compare::answer(&request, &Unobserved).unwrap().comparison;
    assert!(
        comparison
            .warnings
            .contains(&Warning::WarmUpSkipped { samples: 4 })
    );
}

#[test]
fn a_section_that_a_panic_ends_has_failed() {
    let (before, after) = (tempdir().unwrap(), tempdir().unwrap());
    record(before.path(), "");
    record_work(after.path(), "", || {
        let outcome = std::panic::catch_unwind(|| {
            let _section = inferprof::section!("work");
            panic!("the work fails");
        });
        assert!(outcome.is_err());
    });
    let request = CompareRequest {
        baseline: Selection::all_in(before.path()),
        new: Selection::all_in(after.path()),
        ..CompareRequest::default()
    };
    let comparison = compare::answer(&request, &Unobserved).unwrap().comparison;
    let failures = &comparison.breakages[0].new;
    assert_eq!((failures.failed, failures.all), (1, 1));
    assert_eq!(failures.example.as_deref(), Some("panic"));
}

#[test]
fn a_kept_kernel_trace_answers_for_the_gpu_with_the_recordings_metadata() {
    let folder = tempdir().unwrap();
    record(folder.path(), "traced");
    keep_kernel_trace(folder.path(), &trace("kernel", &[10, 20]));

    let profile = for_gpu(folder.path());
    assert_eq!(profile.activities.len(), 2);
    assert!(profile.run.metadata.contains_key("inferprof_version"));
}

#[test]
fn a_kernel_trace_without_gpu_activities_leaves_the_recording_with_a_warning() {
    let folder = tempdir().unwrap();
    record(folder.path(), "traced");
    keep_kernel_trace(folder.path(), &trace("user_annotation", &[10, 20]));

    let profile = for_gpu(folder.path());
    assert_eq!(profile.spans.len(), 1);
    assert_eq!(profile.warnings, [Warning::EmptyKernelTrace]);
}

#[test]
fn the_workers_trace_is_preferred_to_a_later_one_without_a_gpu() {
    let folder = tempdir().unwrap();
    let worker = save(folder.path(), "worker.json", &trace("kernel", &[10]));
    fs::File::open(worker)
        .unwrap()
        .set_modified(std::time::UNIX_EPOCH)
        .unwrap();
    save(folder.path(), "front.json", &trace("cpu_op", &[10]));

    let expected = Warning::UsingEarlierTrace {
        id: "worker.json".into(),
        latest: "front.json".into(),
    };
    assert_eq!(for_gpu(folder.path()).warnings, [expected]);
}

#[test]
fn an_observer_is_told_of_every_byte() {
    struct Log(Mutex<Vec<Progress>>);
    impl Observer for Log {
        fn progress(&self, progress: Progress) {
            self.0.lock().unwrap().push(progress);
        }
    }
    let folder = tempdir().unwrap();
    let text = trace("user_annotation", &[10]);
    let catalog = Selection::all_in(save(folder.path(), "t.json", &text))
        .select(&Unobserved)
        .unwrap();
    let log = Log(Mutex::default());
    load::latest(&catalog, load::Part::default(), &log).unwrap();

    let mut told = log.0.into_inner().unwrap();
    told.retain(|progress| *progress != Progress::Read { more_bytes: 0 });
    let bytes = text.len() as u64;
    let expected = [
        Progress::Started { total_bytes: bytes },
        Progress::Read { more_bytes: bytes },
        Progress::Finished,
    ];
    assert_eq!(told, expected);
}
