//! The short summary that follows a recorded command.

use inferprof::internal::Settings;
use inferprof_analysis::sections::SectionReport;
use inferprof_analysis::serving::Focus;
use inferprof_formats::Catalog;
use inferprof_profile::{Profile, Warning};
use inferprof_query::sections::SectionReader;
use inferprof_query::{Sampling, lines, load};
use inferprof_report::lines::hotspots_page;
use inferprof_report::sections::{Layout, page};

use crate::{Context, Error, recording};

const HOTSPOTS_SHOWN: usize = 8;

pub struct Summary {
    sections: SectionReport,
    /// This has the run's line timings and their problems, if it has any counters for them.
    pub lines: Option<Profile>,
}

/// Reads the run. Returns None if there is none, or if it is unreadable, which the user is told.
pub fn load(settings: &Settings, times_lines: bool, context: &Context) -> Option<Summary> {
    read(settings, times_lines, context).unwrap_or_else(|error| {
        context.warn(error);
        None
    })
}

fn read(
    settings: &Settings,
    times_lines: bool,
    context: &Context,
) -> Result<Option<Summary>, Error> {
    let catalog = Catalog::discover(&recording::logs(settings))?;
    let Some(stored) = catalog.runs.last() else {
        return Ok(None);
    };
    let sections = SectionReader::new(&catalog, &Sampling::default(), context)?
        .latest()?
        .report;
    let lines = (times_lines || stored.has_lines()).then(|| load::lines(stored, context));
    Ok(Some(Summary {
        sections,
        lines: lines.transpose()?,
    }))
}

pub fn show(mut summary: Summary, times_lines: bool, context: &Context) {
    // The processes have warned of these themselves.
    let is_news = |warning: &Warning| !matches!(warning, Warning::PresetMismatch(_));
    summary.sections.warnings.retain(is_news);
    if !times_lines || !summary.sections.rows.is_empty() {
        context.show(&page(&summary.sections, Layout::Brief));
    }
    if !times_lines {
        context.warn_all(&summary.sections.warnings);
    }
    let Some(mut profile) = summary.lines else {
        return;
    };
    profile.warnings.retain(is_news);
    if !times_lines {
        context.warn_all(&profile.lines.problems);
    } else if let Ok(lines) = lines::report_on(profile, &Focus::default()) {
        context.show(&hotspots_page(&lines, HOTSPOTS_SHOWN));
        context.warn_all(&lines.warnings);
    }
}
