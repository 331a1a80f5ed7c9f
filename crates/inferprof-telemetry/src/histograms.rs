//! The histograms of one process, and the sink that fills them.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use inferprof::format::PathId;
use inferprof::internal::Sink;
use serde::{Deserialize, Serialize};

use crate::{Process, Settings, lock};

pub const METRIC: &str = "inferprof.section.duration";
/// A monitoring system pays for each series. Further paths share one.
const MAX_SERIES: usize = 1000;
const OTHER: &str = "(other)";
const BOUNDS_SECONDS: [f64; 21] = [
    1e-5, 2.5e-5, 5e-5, 1e-4, 2.5e-4, 5e-4, 1e-3, 2.5e-3, 5e-3, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5,
    5.0, 10.0, 30.0, 60.0,
];
/// OpenTelemetry's default, which Reactor's histogram has.
const REACTOR_BOUNDS_MS: [f64; 15] =
    [0.0, 5.0, 10.0, 25.0, 50.0, 75.0, 100.0, 250.0, 500.0, 750.0, 1000.0, 2500.0, 5000.0, 7500.0, 10000.0];

static REACTOR_BUCKETS: Mutex<BTreeMap<String, Vec<f64>>> = Mutex::new(BTreeMap::new());

/// Gives the Reactor sections with this key a histogram of their own. The first bounds stay.
pub fn set_reactor_buckets(key: String, mut bounds_ms: Vec<f64>) {
    bounds_ms.retain(|bound| bound.is_finite());
    bounds_ms.sort_by(f64::total_cmp);
    bounds_ms.dedup();
    if crate::SETTINGS.get().is_some() {
        lock(&REACTOR_BUCKETS).entry(key).or_insert(bounds_ms);
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Series {
    pub metric: String,
    pub attributes: Vec<(String, String)>,
}

impl Series {
    pub fn is_in_seconds(&self) -> bool {
        self.metric == METRIC
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Histogram {
    pub bounds: Vec<f64>,
    /// One more than the bounds, and not cumulative.
    pub counts: Vec<u64>,
    pub sum: f64,
}

impl Histogram {
    pub fn count(&self) -> u64 {
        self.counts.iter().sum()
    }
}

#[derive(Clone, Debug, Default)]
pub struct Registry(pub BTreeMap<Series, Histogram>);

impl Registry {
    pub fn add(&mut self, series: &Series, more: &Histogram) {
        match self.0.get_mut(series) {
            Some(known) if known.bounds == more.bounds => {
                known.counts.iter_mut().zip(&more.counts).for_each(|(ours, theirs)| *ours += theirs);
                known.sum += more.sum;
            }
            Some(_) => {}
            None => _ = self.0.insert(series.clone(), more.clone()),
        }
    }
}

struct Path {
    series: Series,
    full_path: String,
    units_per_ns: f64,
    /// Since the last time that it was published.
    recent: Histogram,
}

pub struct Collector {
    process: Arc<Process>,
    settings: &'static Settings,
    paths: Vec<Option<Path>>,
    touched: Vec<usize>,
}

impl Collector {
    pub(crate) fn new(process: Arc<Process>, settings: &'static Settings) -> Self {
        Self { process, settings, paths: Vec::new(), touched: Vec::new() }
    }

    fn series(&self, metric: String, [key, parent, full]: [&str; 3]) -> Series {
        let Settings { machine_id, model_name, .. } = self.settings;
        let attributes = [
            ("section_key", key),
            ("parent_path", parent),
            ("full_path", full),
            ("machine_id", machine_id),
            ("model_name", model_name),
        ];
        Series { metric, attributes: attributes.map(|(name, value)| (name.into(), value.into())).into() }
    }
}

impl Sink for Collector {
    fn define(&mut self, path: PathId, parent: PathId, name: &str, category: &str) {
        let is_reactors = matches!(category, "reactor" | "reactor_timer");
        let parent = self
            .paths
            .get(parent.0 as usize)
            .and_then(Option::as_ref)
            .filter(|_| category != "reactor_timer");
        let parent = parent.map_or("", |parent| &parent.full_path);
        let escaped = if is_reactors { name.into() } else { name.replace('\\', r"\\").replace('/', r"\/") };
        let mut full_path = if parent.is_empty() { escaped } else { format!("{parent}/{escaped}") };
        full_path.truncate(full_path.floor_char_boundary(inferprof::format::MAX_TEXT_BYTES));
        let (metric, bounds, units_per_ns) =
            match is_reactors.then(|| lock(&REACTOR_BUCKETS).get(name).cloned()) {
                None => (METRIC.into(), BOUNDS_SECONDS.into(), 1e-9),
                Some(None) => ("reactor_profiler_section_ms".into(), REACTOR_BOUNDS_MS.into(), 1e-6),
                Some(Some(bounds)) => (
                    format!(
                        "reactor_profiler_custom_{}_ms",
                        name.replace(|c: char| !c.is_ascii_alphanumeric(), "_")
                    ),
                    bounds,
                    1e-6,
                ),
            };
        let (series, index) = (self.series(metric, [name, parent, &full_path]), path.0 as usize);
        let recent = Histogram { counts: vec![0; bounds.len() + 1], bounds, sum: 0.0 };
        self.paths.resize_with(self.paths.len().max(index + 1), || None);
        self.paths[index].get_or_insert(Path { series, full_path, units_per_ns, recent });
    }

    fn observe(&mut self, path: PathId, nanoseconds: u64) {
        if let Some(Some(Path { recent, units_per_ns, .. })) = self.paths.get_mut(path.0 as usize) {
            if recent.sum == 0.0 {
                self.touched.push(path.0 as usize);
            }
            let value = nanoseconds.max(1) as f64 * *units_per_ns;
            recent.counts[recent.bounds.iter().take_while(|&&bound| bound < value).count()] += 1;
            recent.sum += value;
        }
    }

    fn publish(&mut self) {
        if self.touched.is_empty() {
            return;
        }
        let mut registry = lock(&self.process.registry);
        for index in std::mem::take(&mut self.touched) {
            let Some(path) = &self.paths[index] else { continue };
            match registry.0.len() < MAX_SERIES || registry.0.contains_key(&path.series) {
                true => registry.add(&path.series, &path.recent),
                false => {
                    registry.add(&self.series(path.series.metric.clone(), [OTHER, "", OTHER]), &path.recent)
                }
            }
            if let Some(Path { recent, .. }) = &mut self.paths[index] {
                recent.counts.fill(0);
                recent.sum = 0.0;
            }
        }
        self.process.group.iter().for_each(|group| group.share(&registry));
    }
}
