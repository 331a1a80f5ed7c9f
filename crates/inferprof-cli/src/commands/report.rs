use std::io::Write;
use std::path::{Path, PathBuf};

use inferprof_analysis::sections::{PathFilter, Samples, SectionReport};
use inferprof_profile::read::{Catalog, StoredRun};
use inferprof_profile::{Format, Profile};
use inferprof_report::sections::{Layout, page, write_csv, write_json};

use crate::inputs::{Inputs, load, load_latest};
use crate::{Error, output};

/// Show where the time goes: the section tree with its statistics
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  inferprof report profiling --include request/ --steady-state-skip 3 -o reports"
)]
pub struct Report {
    #[command(flatten)]
    inputs: Inputs,
    /// Print one JSON object, for the latest run or the pool
    #[arg(long)]
    json: bool,
    /// Pool the samples of all selected runs
    #[arg(long)]
    aggregate: bool,
    /// Only sections whose full path starts with this (repeatable)
    #[arg(long, value_name = "PREFIX")]
    include: Vec<String>,
    /// Leave out sections whose full path starts with this (repeatable; wins over --include)
    #[arg(long, value_name = "PREFIX")]
    exclude: Vec<String>,
    /// Leave out the first N samples of each section in each process, unless it has no more
    #[arg(long, value_name = "N", default_value_t = 0)]
    steady_state_skip: usize,
    /// Also write Markdown and CSV into this folder; or one FILE.md, FILE.csv or FILE.json
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
}

impl Report {
    pub fn run(self) -> Result<(), Error> {
        let catalog = self.inputs.select()?;
        let one_file = self.output.as_deref().is_some_and(is_one_file);
        if self.json || self.aggregate || one_file {
            let report = self.single_report(&catalog)?;
            return self.show(&report, &catalog, "");
        }
        output::warn(&catalog.warnings);
        for (index, stored) in catalog.runs.iter().enumerate() {
            let report = self.statistics(self.gather(std::slice::from_ref(stored))?);
            self.show(&report, &catalog, if index == 0 { "" } else { "\n" })?;
        }
        Ok(())
    }

    pub fn write_json(self, out: &mut dyn Write) -> Result<(), Error> {
        Ok(write_json(&self.single_report(&self.inputs.select()?)?, out)?)
    }

    fn gather(&self, runs: &[StoredRun]) -> Result<Samples, Error> {
        let mut samples = Samples::skipping(self.steady_state_skip);
        for stored in runs {
            samples.add(&with_sections(load(stored)?));
        }
        Ok(samples)
    }

    fn statistics(&self, samples: Samples) -> SectionReport {
        SectionReport::new(
            samples,
            &PathFilter { include: self.include.clone(), exclude: self.exclude.clone() },
        )
    }

    /// Of the pool, or else of the latest run.
    fn single_report(&self, catalog: &Catalog) -> Result<SectionReport, Error> {
        let mut samples = self.gather(if self.aggregate { &catalog.runs } else { &[] })?;
        if self.aggregate {
            samples.warnings.extend(catalog.warnings.iter().cloned());
        } else {
            samples.add(&with_sections(load_latest(catalog)?));
        }
        Ok(self.statistics(samples))
    }

    fn show(&self, report: &SectionReport, catalog: &Catalog, separator: &str) -> Result<(), Error> {
        output::warn(&report.warnings);
        if let Some(target) = &self.output {
            self.save(report, target, catalog)?;
        }
        output::print(|out| match self.json {
            true => write_json(report, out),
            false => write!(out, "{separator}{}", page(report, Layout::Tree).text()),
        })
    }

    fn save(&self, report: &SectionReport, target: &Path, catalog: &Catalog) -> Result<(), Error> {
        let stem = match &report.runs[..] {
            [only] if !self.aggregate => only.run.id.replace(|c: char| !c.is_alphanumeric() && c != '-', "_"),
            _ => "aggregate".to_owned(),
        };
        let files = match is_one_file(target) {
            true => vec![target.to_owned()],
            false => ["summary.md", "sections.csv"]
                .map(|end| target.join(format!("profiling_{stem}_{end}")))
                .into(),
        };
        for path in files {
            output::protect_inputs(&path, catalog)?;
            output::save(&path, |out| match is_kind(&path, "md") {
                true => out.write_all(page(report, Layout::FullPaths).markdown().as_bytes()),
                false if is_kind(&path, "json") => write_json(report, out),
                false => write_csv(report, out),
            })?;
        }
        Ok(())
    }
}

fn with_sections(mut profile: Profile) -> Profile {
    if profile.run.format != Format::Recording && !profile.has_named_sections() {
        profile.use_operators_as_sections();
        let instead = if profile.has_named_sections() {
            ", so its operators are shown"
        } else {
            "; try inferprof analyze"
        };
        profile.warnings.push(format!("the trace has no annotations or NVTX ranges{instead}"));
    }
    profile
}

fn is_one_file(path: &Path) -> bool {
    ["md", "csv", "json"].iter().any(|extension| is_kind(path, extension))
}

fn is_kind(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}
