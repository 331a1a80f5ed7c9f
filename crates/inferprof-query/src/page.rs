//! Everything that some runs can tell, for the HTML page.

use inferprof_analysis::compare::Comparison;
use inferprof_analysis::gpu::replay::{Replayer, WhatIf};
use inferprof_analysis::lines::LineReport;
use inferprof_analysis::sections::{Samples, SectionReport, Shape};
use inferprof_analysis::slow_steps::Question;
use inferprof_analysis::tracks::{SectionLinks, Tracks};
use inferprof_analysis::{AnalyzeResult, Served};
use inferprof_formats::{Catalog, LoadOptions, StoredRun};
use inferprof_profile::{Format, Profile, Run, Warning};

use crate::gpu_run::{GpuRequest, GpuRun, Ranks};
use crate::jobs::with_sections;
use crate::load::{self, Part};
use crate::{Error, Observer, Sampling, lines, workflow};

/// With more, nearly all slices would be merged to fit the page, and the timeline would take hundreds of megabytes.
const MOST_SECTIONS_IN_TIMELINE: u64 = 2_000_000;

pub struct PageRequest<'a> {
    /// These are the selected runs.
    pub catalog: Catalog,
    /// This is their selection as a shell would take it, for the commands that the page suggests.
    pub shell_arguments: String,
    pub sampling: &'a Sampling,
    /// If this is set, the sections are those of all runs together, and not those of the latest.
    pub is_pooled: bool,
    /// The sections with the most time, up to this many, get a distribution.
    pub most_shapes: usize,
    /// The page also shows this comparison.
    pub comparison: Option<&'a Comparison>,
    /// This says that the page also shows the optimisation loop that recorded the runs.
    pub shows_optimization: bool,
}

pub struct PageResult {
    /// This title describes the runs.
    pub title: String,
    pub sections: SectionReport,
    pub shapes: Vec<Shape>,
    pub analysis: AnalyzeResult,
    pub tracks: Option<Tracks>,
    pub section_links: SectionLinks,
    pub served: Served,
    /// If this is false, the timeline shows a kernel trace, and `served` the recording that it was kept beside.
    pub served_is_in_timeline: bool,
    pub what_if: Option<WhatIf>,
    pub lines: Option<LineReport>,
    /// These are the warnings of all parts, each of them once.
    pub warnings: Vec<Warning>,
}

pub fn answer(mut request: PageRequest, observer: &dyn Observer) -> Result<PageResult, Error> {
    let (lines, lines_warning) = line_timings(&request, observer)?;
    prepare(&mut request.catalog);
    let (catalog, sampling) = (&request.catalog, request.sampling);

    let wanted = GpuRequest {
        part: Part {
            window: sampling.window,
            most_sections: Some(MOST_SECTIONS_IN_TIMELINE),
            subject: Some("the timeline shows"),
        },
        ranks: Ranks::Several,
        ..GpuRequest::default()
    };
    let run = wanted.latest(catalog, observer)?;
    let studied = study(&run, &request, observer)?;
    let profile = run.profile;
    let recording = recording_beside(&profile, catalog, wanted.part, observer)?;
    let served_is_in_timeline = recording.is_none();
    let served = served(recording.as_ref().unwrap_or(&profile), sampling);
    drop(recording);

    let is_workflow_in_files =
        studied.analysis.workflow.is_some() && workflow::has_file_per_request(&profile);
    let is_pooled = request.is_pooled || is_workflow_in_files;
    let first_shown = if is_pooled { 0 } else { catalog.runs.len() - 1 };
    let shown = &catalog.runs[first_shown..];
    let (samples, profile) = samples_of(shown, profile, sampling, observer)?;
    let (shapes, _) = samples.shapes(&sampling.filter, request.most_shapes);
    let sections = SectionReport::new(samples, &sampling.filter);
    let tracks = studied.tracks.as_ref();
    let section_links = tracks.map(|tracks| SectionLinks::new(&profile, tracks, &sections));

    let mut result = PageResult {
        title: title(shown, &studied.analysis.analysis.run),
        sections,
        shapes,
        analysis: studied.analysis,
        tracks: studied.tracks,
        section_links: section_links.unwrap_or_default(),
        served,
        served_is_in_timeline,
        what_if: studied.what_if,
        lines,
        warnings: Vec::new(),
    };
    result.warnings = warnings(&result, &request, is_pooled);
    result.warnings.extend(lines_warning);
    Ok(result)
}

fn warnings(result: &PageResult, request: &PageRequest, is_pooled: bool) -> Vec<Warning> {
    let mut warnings = Vec::new();
    Warning::add_new(&mut warnings, &result.analysis.analysis.warnings);
    Warning::add_new(&mut warnings, &result.sections.warnings);
    if let Some(lines) = &result.lines {
        Warning::add_new(&mut warnings, &lines.warnings);
    }
    if let Some(comparison) = request.comparison {
        Warning::add_new(&mut warnings, &comparison.warnings);
    }
    // Such a page makes plain which run it shows.
    if is_pooled || request.comparison.is_some() || request.shows_optimization {
        let choice = load::choice_of_latest(&request.catalog);
        warnings.retain(|warning| Some(warning) != choice.as_ref());
    }
    warnings
}

/// Returns the timings of the latest run or of line_profiler's file. The code may have changed since an earlier
/// run, so the timings of that only get a warning.
fn line_timings(
    request: &PageRequest,
    observer: &dyn Observer,
) -> Result<(Option<LineReport>, Option<Warning>), Error> {
    let runs = &request.catalog.runs;
    let Some(stored) = runs.iter().rfind(|stored| stored.has_lines()) else {
        return Ok((None, None));
    };
    let latest = runs.iter().rfind(|stored| has_more_than_lines(stored));
    if has_more_than_lines(stored) && latest.is_some_and(|latest| latest.run.id != stored.run.id) {
        let run = stored.run.id.clone();
        return Ok((None, Some(Warning::LinesOfAnotherRun { run })));
    }
    let profile = load::lines(stored, observer)?;
    if profile.lines.functions.is_empty() {
        return Ok((None, None));
    }
    // A phase that has sections need not have line timings.
    match lines::report_on(profile, &request.sampling.focus) {
        Err(Error::NotInRun(_)) => Ok((None, None)),
        report => Ok((Some(report?), None)),
    }
}

fn has_more_than_lines(stored: &StoredRun) -> bool {
    stored.run.format != Format::LineProfiler
}

/// Asks for the arguments that the timeline shows. line_profiler's files have nothing but lines, so the rest of the
/// page is about the other runs, if there are any.
fn prepare(catalog: &mut Catalog) {
    if catalog.runs.iter().any(has_more_than_lines) {
        catalog.runs.retain(has_more_than_lines);
    }
    for run in &mut catalog.runs {
        run.set_options(LoadOptions {
            operands: true,
            configurations: true,
            ..LoadOptions::default()
        });
    }
}

/// The parts of the page that come from one study of the GPU.
struct Studied {
    analysis: AnalyzeResult,
    tracks: Option<Tracks>,
    what_if: Option<WhatIf>,
}

fn study(run: &GpuRun, request: &PageRequest, observer: &dyn Observer) -> Result<Studied, Error> {
    let profile = &run.profile;
    let study = run.study();
    let mut analysis = study.analyse();
    let what_if =
        Replayer::new(&study).map(|replayer| WhatIf::new(&replayer, analysis.clone(), &[]));
    let tracks = Tracks::new(profile, &study, analysis.straggler.as_ref());
    let workflow = workflow::summarise(
        profile,
        &request.catalog,
        None,
        &mut analysis.warnings,
        observer,
    )?;
    let analysis = AnalyzeResult {
        analysis,
        baseline: None,
        lanes: None,
        workflow,
        inputs: request.shell_arguments.clone(),
    };
    Ok(Studied {
        analysis,
        tracks,
        what_if,
    })
}

/// Reads the recording, if `in_timeline` is only the kernel trace of a few of its steps.
fn recording_beside(
    in_timeline: &Profile,
    catalog: &Catalog,
    part: Part,
    observer: &dyn Observer,
) -> Result<Option<Profile>, Error> {
    match catalog.runs.last() {
        Some(stored) if stored.is_recording() && in_timeline.run.format != Format::Recording => {
            Ok(Some(load::part(stored, part, observer)?.profile))
        }
        _ => Ok(None),
    }
}

/// A process that the run lacks is refused when the sections are gathered.
fn served(profile: &Profile, sampling: &Sampling) -> Served {
    let processes = sampling.focus.chosen_processes(profile).unwrap_or_default();
    let question = Question {
        processes: processes.as_deref(),
        phase: sampling.focus.phase.as_deref(),
        ..Question::default()
    };
    Served::new(profile, question)
}

/// Gathers the samples of `runs`. If `loaded` is all of them, it is not read again. It is returned with the sections
/// that a report gives it.
fn samples_of(
    runs: &[StoredRun],
    loaded: Profile,
    sampling: &Sampling,
    observer: &dyn Observer,
) -> Result<(Samples, Profile), Error> {
    let is_whole = |only: &StoredRun| {
        only.run.id == loaded.run.id && only.files.len() == 1 && !only.is_recording()
    };
    let skip = sampling.samples_to_skip(&[runs], observer)?.unwrap_or(0);
    if !matches!(runs, [only] if is_whole(only)) {
        return Ok((
            sampling.gather(runs, skip, observer)?,
            with_sections(loaded),
        ));
    }
    let mut samples = Samples::skipping(skip);
    let profile = sampling.add(loaded, &mut samples)?;
    Ok((samples, profile))
}

fn title(shown: &[StoredRun], in_timeline: &Run) -> String {
    match shown {
        [only] => only.run.to_string(),
        _ => format!(
            "{} runs, pooled; the timeline is of {}",
            shown.len(),
            in_timeline.id
        ),
    }
}
