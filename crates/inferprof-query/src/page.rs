//! Everything that some runs can tell, for the HTML page.

use inferprof_analysis::AnalyzeResult;
use inferprof_analysis::compare::Comparison;
use inferprof_analysis::lines::LineReport;
use inferprof_analysis::sections::{Samples, SectionReport, Shape};
use inferprof_analysis::tracks::Tracks;
use inferprof_formats::{Catalog, StoredRun};
use inferprof_profile::{Format, Profile, Run, Warning};

use crate::gpu_run::{GpuRequest, GpuRun, Ranks};
use crate::load::{self, Part};
use crate::{Error, Observer, Sampling, workflow};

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
    pub lines: Option<LineReport>,
    /// These are the warnings of all parts, each of them once.
    pub warnings: Vec<Warning>,
}

pub fn answer(request: PageRequest, observer: &dyn Observer) -> Result<PageResult, Error> {
    let mut catalog = request.catalog;
    let lines = latest_line_timings(&catalog, observer)?;
    leave_out_line_profiler(&mut catalog);

    let wanted = GpuRequest {
        part: Part {
            window: request.sampling.window,
            most_sections: Some(MOST_SECTIONS_IN_TIMELINE),
            subject: Some("the timeline shows"),
        },
        ranks: Ranks::Several,
        ..GpuRequest::default()
    };
    let run = wanted.latest(&catalog, observer)?;
    let Studied { analysis, tracks } = study(&run, &catalog, request.shell_arguments, observer)?;
    let profile = run.profile;
    let is_workflow_in_files =
        analysis.workflow.is_some() && workflow::has_file_per_request(&profile);
    let is_pooled = request.is_pooled || is_workflow_in_files;
    let first_shown = if is_pooled { 0 } else { catalog.runs.len() - 1 };
    let shown = &catalog.runs[first_shown..];

    let filter = &request.sampling.filter;
    let samples = samples_of(shown, profile, request.sampling, observer)?;
    let (shapes, _) = samples.shapes(filter, request.most_shapes);
    let sections = SectionReport::new(samples, filter);

    let mut warnings = Vec::new();
    add_new(&mut warnings, &analysis.analysis.warnings);
    add_new(&mut warnings, &sections.warnings);
    if let Some(lines) = &lines {
        add_new(&mut warnings, &lines.warnings);
    }
    if let Some(comparison) = request.comparison {
        add_new(&mut warnings, &comparison.warnings);
    }
    // Such a page makes plain which run it shows.
    if is_pooled || request.comparison.is_some() || request.shows_optimization {
        let choice = load::choice_of_latest(&catalog);
        warnings.retain(|warning| Some(warning) != choice.as_ref());
    }
    warnings.extend(
        lines
            .as_ref()
            .and_then(|lines| other_run_warning(&lines.run, shown)),
    );

    Ok(PageResult {
        title: title(shown, &analysis.analysis.run),
        sections,
        shapes,
        analysis,
        tracks,
        lines,
        warnings,
    })
}

fn latest_line_timings(
    catalog: &Catalog,
    observer: &dyn Observer,
) -> Result<Option<LineReport>, Error> {
    let Some(stored) = catalog.runs.iter().rfind(|stored| stored.has_lines()) else {
        return Ok(None);
    };
    let profile = load::lines(stored, observer)?;
    let has_timings = !profile.lines.functions.is_empty();
    Ok(has_timings.then(|| LineReport::new(&profile)))
}

/// line_profiler's files have nothing but lines, so the rest of the page is about the other runs, if there are any.
fn leave_out_line_profiler(catalog: &mut Catalog) {
    let has_more_than_lines = |stored: &StoredRun| stored.run.format != Format::LineProfiler;
    if catalog.runs.iter().any(has_more_than_lines) {
        catalog.runs.retain(has_more_than_lines);
    }
}

/// The parts of the page that come from one study of the GPU.
struct Studied {
    analysis: AnalyzeResult,
    tracks: Option<Tracks>,
}

fn study(
    run: &GpuRun,
    catalog: &Catalog,
    shell_arguments: String,
    observer: &dyn Observer,
) -> Result<Studied, Error> {
    let profile = &run.profile;
    let study = run.study();
    let mut analysis = study.analyse();
    let tracks = Tracks::new(profile, &study);
    let workflow = workflow::summarise(profile, catalog, None, &mut analysis.warnings, observer)?;
    let analysis = AnalyzeResult {
        analysis,
        baseline: None,
        lanes: None,
        workflow,
        inputs: shell_arguments,
    };
    Ok(Studied { analysis, tracks })
}

/// Gathers the samples of `runs`. If `loaded` is all of them, it is not read again.
fn samples_of(
    runs: &[StoredRun],
    loaded: Profile,
    sampling: &Sampling,
    observer: &dyn Observer,
) -> Result<Samples, Error> {
    let is_whole = |only: &StoredRun| {
        only.run.id == loaded.run.id && only.files.len() == 1 && !only.is_recording()
    };
    let whole = matches!(runs, [only] if is_whole(only)).then_some(loaded);
    let skip = sampling.samples_to_skip(&[runs], observer)?.unwrap_or(0);
    let Some(whole) = whole else {
        return sampling.gather(runs, skip, observer);
    };
    let mut samples = Samples::skipping(skip);
    sampling.add(whole, &mut samples)?;
    Ok(samples)
}

fn add_new(warnings: &mut Vec<Warning>, more: &[Warning]) {
    for warning in more {
        if !warnings.contains(warning) {
            warnings.push(warning.clone());
        }
    }
}

/// Returns a warning if the line timings come from a recording that the rest of the page does not show.
fn other_run_warning(timed: &Run, shown: &[StoredRun]) -> Option<Warning> {
    let is_shown = shown.iter().any(|stored| stored.run.id == timed.id);
    if is_shown || timed.format != Format::Recording {
        return None;
    }
    Some(Warning::LinesOfAnotherRun {
        run: timed.to_string(),
    })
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
