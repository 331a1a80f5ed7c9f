//! The files, and the layout that they share.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::markers::MarkerRule;
use crate::patterns::NamePattern;
use crate::topic::Topic;

/// Where two files answer one question, the earlier one counts.
const FILES: [&str; 13] = [
    include_str!("../data/vllm.toml"),
    include_str!("../data/sglang.toml"),
    include_str!("../data/tensorrt-llm.toml"),
    include_str!("../data/transformers.toml"),
    include_str!("../data/pytorch.toml"),
    include_str!("../data/xla.toml"),
    include_str!("../data/roboflow.toml"),
    include_str!("../data/cuda.toml"),
    include_str!("../data/hip.toml"),
    include_str!("../data/collectives.toml"),
    include_str!("../data/kernels.toml"),
    include_str!("../data/devices.toml"),
    include_str!("../data/conventions.toml"),
];

/// Holds one file. Every key but `name` may be left out.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Engine {
    pub name: String,
    /// The paths of the engine's Python files contain this.
    pub source_folder: Option<String>,
    /// This maps each fix that the engine has a setting for to the words that name the setting.
    #[serde(default)]
    pub remedies: BTreeMap<String, String>,
    /// The engine builds a step's input tensors in functions whose names contain one of these.
    #[serde(default)]
    pub input_preparation: Vec<String>,
    #[serde(default)]
    pub(crate) step_markers: Vec<MarkerRule>,
    #[serde(default)]
    pub(crate) names: BTreeMap<Topic, NamePattern>,
    /// This maps the vendor's name for each type of element to ours.
    #[serde(default)]
    pub data_types: BTreeMap<String, String>,
    #[serde(default)]
    pub(crate) operators: BTreeMap<String, Arithmetic>,
    #[serde(default)]
    pub(crate) peaks: Vec<Peaks>,
    pub benchmark: Option<Benchmark>,
}

/// Says what an operator computes. The numbers are positions among its arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Arithmetic {
    Matmul {
        left: u32,
        right: u32,
    },
    /// The first three arguments are the queries, the keys and the values.
    Attention {
        is_causal: u32,
    },
}

/// Holds the most that one model of device can do, in TFLOP/s for each type and in GB/s for its memory.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Peaks {
    pub model: String,
    pub fp32: f64,
    pub tf32: Option<f64>,
    pub half: f64,
    pub fp8: Option<f64>,
    pub memory: f64,
}

/// Describes the JSON that an engine's benchmark writes. Places in it are JSON pointers.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Benchmark {
    /// These objects hold figures too, besides the outermost one.
    #[serde(default)]
    pub groups: Vec<String>,
    /// This maps our name for each figure to the places where it may stand.
    pub figures: BTreeMap<String, Vec<String>>,
    /// These are the places of the number of requests that succeeded.
    #[serde(default)]
    pub completed: Vec<String>,
    #[serde(default)]
    pub failed: Vec<String>,
    #[serde(default)]
    pub output_tokens: Vec<String>,
    #[serde(default)]
    pub tokens_in_text: Vec<String>,
}

pub fn all() -> &'static [Engine] {
    static ENGINES: LazyLock<Vec<Engine>> = LazyLock::new(|| {
        let parse = |text| toml::from_str(text).expect("a test parses each compiled-in file");
        FILES.into_iter().map(parse).collect()
    });
    &ENGINES
}
