use std::path::{Path, PathBuf};
use std::slice;

use inferprof_analysis::compare::Comparison;
use inferprof_analysis::sections::SectionReport;
use inferprof_formats::{Catalog, StoredRun};
use inferprof_query::compare::Figures;
use inferprof_query::sections::{SectionReader, SectionsResult};
use inferprof_query::{Sampling, Selection};
use inferprof_report::chart::distributions::{MOST_SECTIONS, box_plot, histograms};
use inferprof_report::chart::{ImageFormat, Picture};
use inferprof_report::sections::{Layout, page, write_csv, write_json};
use inferprof_runner::files::has_extension;
use inferprof_runner::page::Contents;
use inferprof_runner::{Context, Error, baselines, shell_arguments};

use crate::flags::{FocusFlags, GateFlags, InputFlags, PageFlags, SamplingFlags, WindowFlags};
use crate::terminal;

/// The names of the files for pooled runs start with this.
const POOL_STEM: &str = "profiling_aggregate";

/// Baselines and comparisons are of whole runs, so they do not go with these flags.
const NARROWING: [&str; 5] = ["phase", "process", "start", "end", "last"];

/// Show where the time goes: the section tree with its statistics, an HTML page, charts and baselines
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  inferprof report profiling --html report.html\n  \
                        inferprof report profiling --include request/ --steady-state-skip 3 -o reports\n  \
                        inferprof report profiling --aggregate --save-baseline baselines"
)]
pub struct Report {
    #[command(flatten)]
    inputs: InputFlags,
    /// Print one JSON object, for the latest run or the pool
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    page: PageFlags,
    /// Pool the samples of all selected runs
    #[arg(long)]
    aggregate: bool,
    #[command(flatten)]
    sampling: SamplingFlags,
    #[command(flatten)]
    focus: FocusFlags,
    #[command(flatten)]
    window: WindowFlags,
    /// Also write Markdown, CSV and charts into this folder; or one FILE.md, FILE.csv or FILE.json
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// The charts' format
    #[arg(short, long, default_value = "png", value_parser = ["png", "pdf", "svg"])]
    format: String,
    /// Draw no box plot
    #[arg(long)]
    no_box: bool,
    /// Draw no histograms
    #[arg(long)]
    no_hist: bool,
    /// Draw no chart at all
    #[arg(long)]
    summary_only: bool,
    /// The title of the charts and of the page
    #[arg(long)]
    title: Option<String>,
    /// Put before the title, in square brackets
    #[arg(long)]
    tag: Option<String>,
    /// Save the selected runs as a new baseline_<time> in this folder
    #[arg(long, value_name = "DIR", conflicts_with_all = NARROWING)]
    save_baseline: Option<PathBuf>,
    /// Also compare with these runs or this baseline, as `compare` does, but exit with 0
    #[arg(long, value_name = "PATH", conflicts_with_all = NARROWING)]
    compare_to: Option<PathBuf>,
    #[command(flatten)]
    gate: GateFlags,
}

impl Report {
    pub fn run(self, context: &Context) -> Result<(), Error> {
        let selection = self.inputs.selection();
        let sampling = Sampling {
            focus: self.focus.focus(),
            window: self.window.window(),
            ..self.sampling.sampling()
        };
        let catalog = selection.select(context)?;
        // The comparison comes first, so that a baseline saved into the same folder is not compared with itself.
        let comparison = self.compare(&catalog, &sampling, context)?;
        let comparison = comparison.as_ref();
        if !self.wants_only_page() {
            self.deliver_sections(&catalog, &sampling, comparison, context)?;
            if let Some(comparison) = comparison {
                self.deliver_comparison(comparison, context)?;
            }
            self.suggest_charts(&selection)?;
        }
        if self.page.are_given() {
            let contents = Contents {
                selection: &selection,
                catalog,
                sampling: &sampling,
                is_pooled: self.aggregate,
                title: self.title.as_deref().map(|title| self.tagged(title)),
                comparison,
            };
            self.page.deliver(contents, &[], context)?;
        }
        Ok(())
    }

    fn wants_only_page(&self) -> bool {
        self.page.are_given() && !self.json && self.output.is_none() && self.save_baseline.is_none()
    }

    /// Returns `-o`, unless it names one file.
    fn output_folder(&self) -> Option<&Path> {
        self.output.as_deref().filter(|target| !is_one_file(target))
    }

    fn tagged(&self, title: &str) -> String {
        match &self.tag {
            Some(tag) => format!("[{tag}] {title}"),
            None => title.to_owned(),
        }
    }

    fn compare(
        &self,
        catalog: &Catalog,
        sampling: &Sampling,
        context: &Context,
    ) -> Result<Option<Comparison>, Error> {
        let Some(path) = &self.compare_to else {
            return Ok(None);
        };
        let baseline = Selection::all_in(path);
        let figures = Figures::read(&baseline.select(context)?, catalog, sampling, context)?;
        let mut comparison = figures.judge(self.gate.gate());
        comparison.baseline_name = Some(baseline.to_string());
        Ok(Some(comparison))
    }

    /// Saves the baseline, and prints and saves the sections of the pool, of the latest run or of each run.
    fn deliver_sections(
        &self,
        catalog: &Catalog,
        sampling: &Sampling,
        comparison: Option<&Comparison>,
        context: &Context,
    ) -> Result<(), Error> {
        let mut reader = SectionReader::new(catalog, sampling, context)?;
        let has_folder = self.output_folder().is_some() || self.save_baseline.is_some();
        if has_folder && !self.summary_only {
            reader.most_shapes = Some(MOST_SECTIONS);
        }
        let is_one_result =
            self.json || self.aggregate || self.output.as_deref().is_some_and(is_one_file);
        if !is_one_result {
            context.warn_all(&catalog.warnings);
        }
        if let Some(parent) = &self.save_baseline {
            let folder = baselines::save(&catalog.runs, reader.skip, parent, context)?;
            self.save_into(&folder, &reader.read(&catalog.runs)?, POOL_STEM, context)?;
        }

        let deliver = |result: SectionsResult, stem: &str, separator: &str| {
            context.warn_all(&result.report.warnings);
            self.save(&result, stem, context)?;
            if self.json {
                return terminal::print(|out| write_json(&result.report, comparison, out));
            }
            let tree = page(&result.report, Layout::Tree).text();
            terminal::print(|out| write!(out, "{separator}{tree}"))
        };
        if self.aggregate {
            return deliver(reader.pool()?, POOL_STEM, "");
        }
        if is_one_result && let Some(latest) = catalog.runs.last() {
            return deliver(reader.latest()?, &stem_of(latest), "");
        }
        for (index, stored) in catalog.runs.iter().enumerate() {
            let separator = if index == 0 { "" } else { "\n" };
            deliver(
                reader.read(slice::from_ref(stored))?,
                &stem_of(stored),
                separator,
            )?;
        }
        Ok(())
    }

    fn deliver_comparison(&self, comparison: &Comparison, context: &Context) -> Result<(), Error> {
        context.warn_all(&comparison.warnings);
        if let Some(folder) = self.output_folder() {
            self.gate.save(comparison, folder, context)?;
        }
        // The JSON of the sections holds the comparison already.
        if self.json {
            return Ok(());
        }
        terminal::print(|out| write!(out, "\n{}", self.gate.text(comparison)))
    }

    fn suggest_charts(&self, selection: &Selection) -> Result<(), Error> {
        if self.output.is_some() || self.json || self.summary_only {
            return Ok(());
        }
        let pooled = if self.aggregate { " --aggregate" } else { "" };
        let command = format!("inferprof report {}{pooled}", shell_arguments(selection));
        terminal::print_text(&format!(
            "\nTo see it all on one page, or to draw the charts:\n  {command} --open\n  {command} -o reports\n"
        ))
    }

    fn save(&self, result: &SectionsResult, stem: &str, context: &Context) -> Result<(), Error> {
        match &self.output {
            Some(file) if is_one_file(file) => save_table(&result.report, file, context),
            Some(folder) => self.save_into(folder, result, stem, context),
            None => Ok(()),
        }
    }

    /// Saves the tables and the charts under names that start with `stem`.
    fn save_into(
        &self,
        folder: &Path,
        result: &SectionsResult,
        stem: &str,
        context: &Context,
    ) -> Result<(), Error> {
        for ending in ["summary.md", "sections.csv"] {
            save_table(
                &result.report,
                &folder.join(format!("{stem}_{ending}")),
                context,
            )?;
        }
        if result.shapes.is_empty() {
            return Ok(());
        }
        let title = self.tagged(self.title.as_deref().unwrap_or(stem));
        let chart_path = |name: &str| folder.join(format!("{stem}_{name}.{}", self.format));
        if !self.no_box {
            save_chart(
                &box_plot(&result.shapes, &title),
                &chart_path("boxplot"),
                context,
            )?;
        }
        if !self.no_hist {
            save_chart(
                &histograms(&result.shapes, &title),
                &chart_path("histograms"),
                context,
            )?;
        }
        Ok(())
    }
}

/// Returns what the names of the files for one run start with.
fn stem_of(stored: &StoredRun) -> String {
    let name = stored.run.id.trim_start_matches("profiling_");
    let safe_name = name.replace(|c: char| !c.is_alphanumeric() && c != '-', "_");
    format!("profiling_{safe_name}")
}

fn is_one_file(path: &Path) -> bool {
    ["md", "csv", "json"]
        .iter()
        .any(|extension| has_extension(path, extension))
}

/// Saves the statistics in the format that the name of the file calls for.
fn save_table(report: &SectionReport, path: &Path, context: &Context) -> Result<(), Error> {
    context.save(path, |out| {
        if has_extension(path, "md") {
            out.write_all(page(report, Layout::FullPaths).markdown().as_bytes())
        } else if has_extension(path, "json") {
            write_json(report, None, out)
        } else {
            write_csv(report, out)
        }
    })
}

fn save_chart(picture: &Picture, path: &Path, context: &Context) -> Result<(), Error> {
    let format = ImageFormat::of(path).unwrap_or(ImageFormat::Png);
    context.save(path, |out| out.write_all(&picture.encode(format)?))
}
