//! OTLP over HTTP with protobuf, set up by the standard variables.

mod messages;

use std::collections::BTreeMap;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use inferprof::internal::{flag, host_name, random_run, rank, spawn, variable, warn};
use prost::Message;

use crate::histograms::Registry;
use crate::{Process, lock};

/// How long the program's exit waits for a collector that does not answer.
const LAST_EXPORT: Duration = Duration::from_millis(500);

pub struct Settings {
    url: String,
    headers: Vec<(String, String)>,
    timeout: Duration,
    interval: Duration,
    sends_deltas: bool,
    resource: BTreeMap<String, String>,
    certificate: Option<String>,
}

fn exporter_variable(name: &str) -> Option<String> {
    variable(&[&format!("OTEL_EXPORTER_OTLP_METRICS_{name}"), &format!("OTEL_EXPORTER_OTLP_{name}")])
}

fn pairs(list: Option<String>) -> Vec<(String, String)> {
    let decoded =
        |text: &str| percent_encoding::percent_decode_str(text.trim()).decode_utf8_lossy().into_owned();
    let list = list.unwrap_or_default();
    list.split(',')
        .filter_map(|pair| pair.split_once('='))
        .map(|(key, value)| (decoded(key), decoded(value)))
        .collect()
}

fn milliseconds(text: Option<String>, default: u64) -> Duration {
    Duration::from_millis(
        text.and_then(|text| text.trim().parse::<u32>().ok()).filter(|&ms| ms > 0).map_or(default, u64::from),
    )
}

impl Settings {
    pub fn from_environment() -> Option<Self> {
        let exporters = variable(&["OTEL_METRICS_EXPORTER"])
            .map(|list| list.to_lowercase().split(',').any(|name| name.trim() == "otlp"));
        let is_asked = exporters.unwrap_or(exporter_variable("ENDPOINT").is_some());
        let is_on = variable(&["INFERPROF_OTLP"]).map_or(is_asked, |_| flag(&["INFERPROF_OTLP"]));
        if !is_on || flag(&["OTEL_SDK_DISABLED"]) {
            return None;
        }
        if let Some(protocol) =
            exporter_variable("PROTOCOL").filter(|protocol| !protocol.starts_with("http/"))
        {
            warn(format_args!(
                "OTLP over {protocol} is not supported; set OTEL_EXPORTER_OTLP_METRICS_PROTOCOL=http/protobuf and its endpoint, or INFERPROF_OTLP=0"
            ));
            return None;
        }
        let base = variable(&["OTEL_EXPORTER_OTLP_ENDPOINT"]).unwrap_or("http://localhost:4318".into());
        let mut resource = BTreeMap::from([("service.name".to_owned(), "unknown_service:python".to_owned())]);
        resource.extend(
            [("host.name", host_name()), ("rank", rank())]
                .into_iter()
                .filter_map(|(key, value)| Some((key.into(), value?))),
        );
        resource.extend(pairs(variable(&["OTEL_RESOURCE_ATTRIBUTES"])));
        resource.extend(variable(&["OTEL_SERVICE_NAME"]).map(|name| ("service.name".into(), name)));
        Some(Self {
            url: variable(&["OTEL_EXPORTER_OTLP_METRICS_ENDPOINT"])
                .unwrap_or(format!("{}/v1/metrics", base.trim_end_matches('/'))),
            headers: pairs(exporter_variable("HEADERS")),
            timeout: milliseconds(exporter_variable("TIMEOUT"), 10_000),
            interval: milliseconds(variable(&["OTEL_METRIC_EXPORT_INTERVAL"]), 60_000),
            sends_deltas: exporter_variable("TEMPORALITY_PREFERENCE")
                .is_some_and(|kind| !kind.eq_ignore_ascii_case("cumulative")),
            resource,
            certificate: exporter_variable("CERTIFICATE"),
        })
    }

    fn post(&self, body: &[u8]) -> Result<(), ureq::Error> {
        let mut tls = ureq::tls::TlsConfig::builder();
        if let Some(path) = &self.certificate {
            let pem = std::fs::read(path)?;
            let certificates = ureq::tls::parse_pem(&pem).filter_map(|item| match item {
                Ok(ureq::tls::PemItem::Certificate(certificate)) => Some(certificate),
                _ => None,
            });
            tls = tls.root_certs(certificates.collect::<Vec<_>>().into());
        }
        let agent = ureq::Agent::config_builder()
            .timeout_global(Some(self.timeout))
            .tls_config(tls.build())
            .proxy(None)
            .build()
            .new_agent();
        let request = agent.post(&self.url).header("Content-Type", "application/x-protobuf");
        self.headers
            .iter()
            .fold(request, |request, (name, value)| request.header(name, value))
            .send(body)
            .map(drop)
    }
}

pub struct Exporter {
    settings: &'static Settings,
    /// Carries a sender that is dropped when the export is over.
    urge: Sender<Sender<()>>,
    urges: Mutex<Receiver<Sender<()>>>,
}

fn unix_ns() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos() as u64
}

impl Exporter {
    pub fn new(settings: &'static Settings) -> Self {
        let (urge, urges) = mpsc::channel();
        Self { settings, urge, urges: Mutex::new(urges) }
    }

    pub fn export_last(&self) {
        let (done, wait) = mpsc::channel();
        let _ = self.urge.send(done);
        let _ = wait.recv_timeout(LAST_EXPORT);
    }
}

pub(crate) fn start(process: Arc<Process>) {
    if process.otlp.is_none() {
        return;
    }
    let _ = spawn("inferprof-otlp", move || {
        let Some(Exporter { settings, urges, .. }) = &process.otlp else { return };
        // Workers that shared an instance would overwrite each other's totals.
        let mut resource = settings.resource.clone();
        let instance = resource.entry("service.instance.id".into()).or_insert_with(random_run);
        *instance = format!("{instance}-{}", process.pid);
        let (mut since, mut sent, mut has_warned) = (unix_ns(), Registry::default(), false);
        loop {
            let _done = lock(urges).recv_timeout(settings.interval);
            let (totals, now) = (lock(&process.registry).clone(), unix_ns());
            let Some(request) = request(&totals, &sent, [since, now], settings.sends_deltas, &resource)
            else {
                continue;
            };
            match settings.post(&request.encode_to_vec()) {
                Ok(()) if settings.sends_deltas => (since, sent) = (now, totals),
                Err(error) if !std::mem::replace(&mut has_warned, true) => {
                    warn(format_args!("cannot export over OTLP: {error}; it is tried again at each interval"))
                }
                _ => {}
            }
        }
    });
}

/// What `totals` has beyond `sent`; None if that is nothing.
fn request(
    totals: &Registry,
    sent: &Registry,
    [start_unix_ns, unix_ns]: [u64; 2],
    is_delta: bool,
    resource: &BTreeMap<String, String>,
) -> Option<messages::Request> {
    let mut metrics = Vec::<messages::Metric>::new();
    for (series, total) in totals.0.iter().filter(|(series, total)| sent.0.get(series) != Some(total)) {
        let mut new = total.clone();
        if let Some(old) = sent.0.get(series) {
            new.counts.iter_mut().zip(&old.counts).for_each(|(count, old)| *count -= old);
            new.sum -= old.sum;
        }
        if metrics.last().is_none_or(|last| last.name != series.metric) {
            let histogram = messages::Histogram {
                points: Vec::new(),
                temporality: if is_delta { messages::DELTA } else { messages::CUMULATIVE },
            };
            metrics.push(messages::Metric {
                name: series.metric.clone(),
                unit: if series.is_in_seconds() { "s" } else { "ms" }.into(),
                histogram,
            });
        }
        let (count, attributes) =
            (new.count(), messages::attributes(series.attributes.iter().map(|(key, value)| (key, value))));
        let point = messages::Point {
            start_unix_ns,
            unix_ns,
            count,
            sum: Some(new.sum),
            bucket_counts: new.counts,
            bounds: new.bounds,
            attributes,
        };
        metrics.last_mut()?.histogram.points.push(point);
    }
    let scope = messages::Scope { name: "inferprof".into(), version: env!("CARGO_PKG_VERSION").into() };
    let resource = messages::Resource { attributes: messages::attributes(resource) };
    let scope_metrics =
        vec![messages::ScopeMetrics { scope, metrics: Some(metrics).filter(|all| !all.is_empty())? }];
    Some(messages::Request { resource_metrics: vec![messages::ResourceMetrics { resource, scope_metrics }] })
}
