use std::path::{Path, PathBuf};

use inferprof_analysis::gpu::{Level, Options};
use inferprof_query::Selection;
use inferprof_query::analyze::{self, AnalyzeRequest};
use inferprof_query::scaling::{self, Batch, ScalingRequest};
use inferprof_report::chart::{ImageFormat, timeline};
use inferprof_report::gpu;
use inferprof_runner::{Context, Error, shell_arguments};
use regex::Regex;

use crate::flags::{InputFlags, ThresholdFlags, WindowFlags};
use crate::terminal;

#[derive(Clone, Copy, clap::ValueEnum)]
enum By {
    /// Sections, annotations and NVTX ranges
    #[value(alias = "annotation", alias = "nvtx")]
    Section,
    /// Classes of nn.Module
    Module,
    Operator,
    /// Python functions
    Frame,
}

impl By {
    fn level(self) -> Level {
        match self {
            Self::Section => Level::Section,
            Self::Module => Level::Module,
            Self::Operator => Level::Operator,
            Self::Frame => Level::Frame,
        }
    }
}

/// Say whether the host or the GPU is the bottleneck, why, and how much a fix could gain
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  inferprof analyze trace.json.gz --timeline timeline.png\n  \
                        inferprof analyze new.sqlite --baseline old.sqlite\n  \
                        inferprof analyze --scaling 8=runs/batch8 16=runs/batch16"
)]
#[command(mut_arg("paths", |paths| paths.required(false).required_unless_present("scaling")))]
pub struct Analyze {
    #[command(flatten)]
    inputs: InputFlags,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// Blame only ranges of this kind [default: descend until a range says something]
    #[arg(long, value_name = "KIND")]
    by: Option<By>,
    /// Ranges with such a name are the steps; a group (?<phase>…) gives their phase
    #[arg(long, value_name = "REGEX", value_parser = Regex::new)]
    step: Option<Regex>,
    #[command(flatten)]
    window: WindowFlags,
    /// In a workflow, the steps that run a model [default: guessed from their names]
    #[arg(long, value_name = "REGEX", value_parser = Regex::new)]
    model_steps: Option<Regex>,
    /// An earlier trace to compare each step's costs with
    #[arg(long, value_name = "PATH")]
    baseline: Option<PathBuf>,
    /// Draw the CPU and GPU lanes into a .png, .svg or .pdf file
    #[arg(long, value_name = "FILE", value_parser = parse_picture)]
    timeline: Option<PictureFile>,
    /// Leave out the replay that predicts each finding's gain
    #[arg(long)]
    no_replay: bool,
    /// Without a GPU trace: judge by how runs at several batch sizes scale (a heuristic)
    #[arg(long, value_name = "BATCH=PATH", num_args = 1.., value_parser = parse_batch)]
    #[arg(conflicts_with_all = ["paths", "baseline", "timeline", "by", "start", "end", "run"])]
    scaling: Vec<Batch>,
    /// The metric that --scaling takes for throughput
    #[arg(long, value_name = "NAME", requires = "scaling")]
    metric: Option<String>,
    #[command(flatten)]
    thresholds: ThresholdFlags,
}

#[derive(Clone)]
struct PictureFile {
    path: PathBuf,
    format: ImageFormat,
}

fn parse_picture(text: &str) -> Result<PictureFile, &'static str> {
    let format =
        ImageFormat::of(Path::new(text)).ok_or("the name must end in .png, .svg or .pdf")?;
    Ok(PictureFile {
        path: text.into(),
        format,
    })
}

fn parse_batch(text: &str) -> Result<Batch, &'static str> {
    const EXPECTED: &str = "expected a batch size and a path, such as 8=runs/batch8";

    let (size, path) = text.split_once('=').ok_or(EXPECTED)?;
    match size.parse::<u64>() {
        Ok(size @ 1..) => Ok(Batch {
            size,
            selection: Selection::all_in(path),
        }),
        _ => Err(EXPECTED),
    }
}

impl Analyze {
    pub fn run(self, context: &Context) -> Result<(), Error> {
        if !self.scaling.is_empty() {
            return self.judge_scaling(context);
        }
        let selection = self.inputs.selection();
        let request = AnalyzeRequest {
            shell_arguments: shell_arguments(&selection),
            selection,
            options: self.options(),
            window: self.window.window(),
            baseline: self.baseline.map(Selection::all_in),
            model_steps: self.model_steps,
            needs_timeline: self.timeline.is_some(),
        };
        let result = analyze::answer(&request, context)?;
        if let Some(file) = &self.timeline
            && let Some(lanes) = &result.lanes
        {
            let picture = timeline::draw(lanes, &result.analysis.run.id);
            context.save(&file.path, |out| {
                out.write_all(&picture.encode(file.format)?)
            })?;
        }
        context.warn_all(&result.analysis.warnings);
        if self.json {
            terminal::print(|out| gpu::write_json(&result, out))
        } else {
            terminal::print_text(&inferprof_report::analyze::text(&result))
        }
    }

    fn options(&self) -> Options {
        Options {
            thresholds: self.thresholds.of_verdict(),
            overhead_thresholds: self.thresholds.of_host_overhead(),
            by: self.by.map(By::level),
            step: self.step.clone(),
            skips_replay: self.no_replay,
            ..Options::default()
        }
    }

    fn judge_scaling(self, context: &Context) -> Result<(), Error> {
        let mut request = ScalingRequest {
            options: self.options(),
            batches: self.scaling,
            metric: self.metric,
        };
        let label = self.inputs.selection().label;
        for batch in &mut request.batches {
            batch.selection.label = label.clone();
        }
        let result = scaling::answer(&request, context)?;
        context.warn_all(&result.warnings);
        if self.json {
            terminal::print(|out| gpu::write_scaling_json(&result.scaling, &result.warnings, out))
        } else {
            terminal::print_text(&gpu::scaling_page(&result.scaling).text())
        }
    }
}
