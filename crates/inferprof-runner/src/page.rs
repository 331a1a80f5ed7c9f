//! Saving the HTML page.

use std::path::Path;

use inferprof_analysis::compare::Comparison;
use inferprof_formats::Catalog;
use inferprof_profile::Warning;
use inferprof_query::page::{self, PageRequest};
use inferprof_query::{Sampling, Selection};
use inferprof_report::html::{MOST_SECTIONS, Page};
use inferprof_report::optimize::View;

use crate::{Context, Error, shell_arguments};

/// More warnings than these would push the answer off the first screen.
const WARNINGS_SHOWN: usize = 12;

/// What a page is to show.
pub struct Contents<'a> {
    pub selection: &'a Selection,
    /// These are the selected runs.
    pub catalog: Catalog,
    pub sampling: &'a Sampling,
    pub is_pooled: bool,
    /// Without a title, the page is named after its runs.
    pub title: Option<String>,
    pub comparison: Option<&'a Comparison>,
}

/// Saves the page, with the `optimization` that recorded its runs if there was one. Returns all its warnings.
pub fn save(
    path: &Path,
    contents: Contents,
    optimization: Option<View>,
    context: &Context,
) -> Result<Vec<Warning>, Error> {
    let request = PageRequest {
        catalog: contents.catalog,
        shell_arguments: shell_arguments(contents.selection),
        sampling: contents.sampling,
        is_pooled: contents.is_pooled,
        most_shapes: MOST_SECTIONS,
        comparison: contents.comparison,
        shows_optimization: optimization.is_some(),
    };
    let result = page::answer(request, context)?;
    let page = Page {
        title: contents.title.unwrap_or(result.title),
        sections: result.sections,
        shapes: result.shapes,
        outcome: result.analysis,
        tracks: result.tracks,
        section_links: result.section_links,
        served: result.served,
        served_is_in_timeline: result.served_is_in_timeline,
        what_if: result.what_if,
        lines: result.lines,
        comparison: contents.comparison,
        optimization,
        warnings: result
            .warnings
            .iter()
            .take(WARNINGS_SHOWN)
            .cloned()
            .collect(),
    };
    context.save(path, |out| page.write(out))?;
    Ok(result.warnings)
}
