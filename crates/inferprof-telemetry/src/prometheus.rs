//! The endpoint that Prometheus scrapes.

use std::fmt::Write as _;
use std::io::{self, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream, ToSocketAddrs};
use std::sync::Arc;
use std::time::{Duration, Instant};

use inferprof::internal::{not_for_children, spawn, variable, warn};

use crate::Process;
use crate::histograms::Registry;

/// How soon another worker takes the port over.
const RETRY: Duration = Duration::from_millis(500);
const PATIENCE: Duration = Duration::from_secs(2);

pub fn address_from_environment() -> Option<SocketAddr> {
    let text = variable(&["INFERPROF_PROMETHEUS"])
        .filter(|_| inferprof::internal::flag(&["INFERPROF_PROMETHEUS"]))?;
    let port = text.trim().trim_start_matches(':').parse::<u16>().ok();
    let address =
        port.map(|port| ([127, 0, 0, 1], port).into()).or_else(|| text.trim().to_socket_addrs().ok()?.next());
    let address = address.filter(|address: &SocketAddr| address.port() > 1);
    if address.is_none() {
        warn(format_args!(
            "INFERPROF_PROMETHEUS={text} is neither a port nor an address such as 0.0.0.0:9464"
        ));
    }
    address
}

pub(crate) fn start(address: SocketAddr, process: Arc<Process>) {
    let _ = spawn("inferprof-http", move || {
        let Some(group) = &process.group else { return };
        let mut should_warn = group.is_first;
        let listener = loop {
            match TcpListener::bind(address) {
                Ok(listener) => break not_for_children(listener),
                // Unless that is a worker of ours, which answers for all.
                Err(error) if std::mem::take(&mut should_warn) && !group.has_server() => {
                    warn(format_args!("cannot serve Prometheus metrics on {address} for now: {error}"))
                }
                Err(_) => std::thread::sleep(RETRY),
            }
        };
        group.become_server();
        loop {
            match listener.accept() {
                Ok((mut connection, _)) => {
                    let _ = answer(&mut connection, || text(&group.total()));
                    let _ = connection.shutdown(Shutdown::Both);
                }
                Err(_) => std::thread::sleep(RETRY),
            }
        }
    });
}

fn answer(connection: &mut TcpStream, metrics: impl FnOnce() -> String) -> io::Result<()> {
    connection.set_read_timeout(Some(PATIENCE))?;
    connection.set_write_timeout(Some(PATIENCE))?;
    let (mut head, mut length, started) = (vec![0; 16 << 10], 0, Instant::now());
    let is_for_metrics = loop {
        let (count, mut headers) = (connection.read(&mut head[length..])?, [httparse::EMPTY_HEADER; 64]);
        length += count;
        let mut request = httparse::Request::new(&mut headers);
        match request.parse(&head[..length]) {
            Ok(httparse::Status::Partial) if count > 0 && started.elapsed() < PATIENCE => {}
            _ => {
                break request.method == Some("GET")
                    && matches!(
                        request.path.and_then(|path| path.split('?').next()),
                        Some("/metrics" | "/")
                    );
            }
        }
    };
    let (status, body) =
        if is_for_metrics { ("200 OK", metrics()) } else { ("404 Not Found", "GET /metrics\n".into()) };
    let headers = format!(
        "Content-Type: text/plain; version=0.0.4; charset=utf-8\r\nContent-Length: {}\r\nConnection: close",
        body.len()
    );
    connection.write_all(format!("HTTP/1.1 {status}\r\n{headers}\r\n\r\n{body}").as_bytes())
}

/// Control characters are spelled out, as in the terminal, and then the format's own escapes apply.
fn label_value(text: &str) -> String {
    let spelled = text
        .chars()
        .map(|c| if c.is_control() && c != '\n' { c.escape_default().to_string() } else { c.into() });
    spelled.collect::<String>().replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n")
}

fn text(registry: &Registry) -> String {
    let (mut out, mut last_name) = (String::new(), String::new());
    for (series, histogram) in &registry.0 {
        let name = series.metric.replace('.', "_") + if series.is_in_seconds() { "_seconds" } else { "" };
        if name != last_name {
            let _ = writeln!(out, "# HELP {name} The time of each section.\n# TYPE {name} histogram");
        }
        let labels: Vec<_> = series
            .attributes
            .iter()
            .map(|(key, value)| format!("{key}=\"{}\"", label_value(value)))
            .collect();
        let (labels, mut so_far) = (labels.join(","), 0);
        for (bound, count) in
            histogram.bounds.iter().map(f64::to_string).chain(["+Inf".into()]).zip(&histogram.counts)
        {
            so_far += count;
            let _ = writeln!(out, "{name}_bucket{{{labels},le=\"{bound}\"}} {so_far}");
        }
        let _ = writeln!(out, "{name}_sum{{{labels}}} {}\n{name}_count{{{labels}}} {so_far}", histogram.sum);
        last_name = name;
    }
    out
}
