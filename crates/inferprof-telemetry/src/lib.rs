//! A histogram for each section path, fed by the recorder's writer thread. Exporters have threads of their own,
//! so neither the program nor the writer ever waits for the network.

mod histograms;
mod otlp;
mod prometheus;
mod workers;

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

pub use histograms::set_reactor_buckets;
use histograms::{Collector, Registry};
use inferprof::internal::{Sink, install_sink, variable, warn};

struct Settings {
    otlp: Option<otlp::Settings>,
    prometheus: Option<std::net::SocketAddr>,
    model_name: String,
    machine_id: String,
}

static SETTINGS: OnceLock<Settings> = OnceLock::new();

/// What one process has. A forked child starts afresh.
struct Process {
    pid: u32,
    registry: Mutex<Registry>,
    group: Option<workers::Group>,
    otlp: Option<otlp::Exporter>,
}

static PROCESS: Mutex<Option<Arc<Process>>> = Mutex::new(None);

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn process(settings: &'static Settings) -> Arc<Process> {
    let mut current = lock(&PROCESS);
    if let Some(own) = current.as_ref().filter(|found| found.pid == std::process::id()) {
        return own.clone();
    }
    let group = settings.prometheus.and_then(|address| {
        let joined = workers::Group::join(address);
        joined.inspect_err(|error| warn(format_args!("cannot serve Prometheus metrics: {error}"))).ok()
    });
    let otlp = settings.otlp.as_ref().map(otlp::Exporter::new);
    let own = Arc::new(Process { pid: std::process::id(), registry: Mutex::default(), group, otlp });
    // The parent's may be locked by a thread that does not exist here.
    std::mem::forget(current.replace(own.clone()));
    settings.prometheus.into_iter().for_each(|address| prometheus::start(address, own.clone()));
    otlp::start(own.clone());
    own
}

fn make_sink() -> Box<dyn Sink> {
    let settings = SETTINGS.get().expect("set before the sink is installed");
    Box::new(Collector::new(process(settings), settings))
}

/// Starts the exporters that the environment asks for, and returns whether there are any.
pub fn start_from_environment() -> bool {
    let (otlp, prometheus) = (otlp::Settings::from_environment(), prometheus::address_from_environment());
    if otlp.is_some() || prometheus.is_some() {
        let model_name =
            variable(&["INFERPROF_MODEL_NAME", "REACTOR_MODEL_NAME"]).unwrap_or("unknown".into());
        let machine_id = variable(&["INFERPROF_MACHINE_ID"])
            .or_else(inferprof::internal::host_name)
            .unwrap_or("unknown".into());
        process(SETTINGS.get_or_init(|| Settings { otlp, prometheus, model_name, machine_id }));
        install_sink(make_sink);
    }
    SETTINGS.get().is_some()
}

/// Hands over what has not been exported yet.
pub fn export_now() {
    if SETTINGS.get().is_some() {
        inferprof::internal::switch::flush();
        let own = lock(&PROCESS).clone().filter(|found| found.pid == std::process::id());
        own.iter().filter_map(|own| own.otlp.as_ref()).for_each(otlp::Exporter::export_last);
    }
}
