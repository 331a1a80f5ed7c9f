import os
import signal
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import httpx
import pytest
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest

import inferprof
from servers import eventually, free_port, running

HOSTILE = ["</script><img onerror=x>", "=cmd()", "a|b", "a/b", "배치", 'new\nline "\\', "\x1b[2J"]


def python(program, **variables):
    variables = os.environ | {name: str(value) for name, value in variables.items()}
    return subprocess.run(
        [sys.executable, "-c", program], env=variables, capture_output=True, text=True, check=True, timeout=30
    )


@pytest.fixture
def prometheus(tmp_path, installed):
    """A real Prometheus. Gives the port that it scrapes, and a function that queries it."""
    program = installed("prometheus")
    scraped, address = free_port(), f"127.0.0.1:{free_port()}"
    job = f"{{job_name: s, scrape_interval: 250ms, static_configs: [{{targets: ['127.0.0.1:{scraped}']}}]}}"
    (tmp_path / "prometheus.yml").write_text(f"scrape_configs: [{job}]")

    def query(text):
        answer = httpx.get(f"http://{address}/api/v1/query", params={"query": text}, trust_env=False)
        found = answer.json()["data"]["result"] if answer.is_success else []
        return {row["metric"].get("section_key"): float(row["value"][1]) for row in found}

    # Debian's build would keep its data in a system folder, with the series of earlier runs.
    flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=data", "--log.level=error"]
    with running([program, *flags, f"--web.listen-address={address}"]):
        yield scraped, query


def test_prometheus_sees_all_workers_also_after_one_is_killed(serve, prometheus, tmp_path):
    port, query = prometheus
    client = serve("service", "--workers=2", INFERPROF_PROMETHEUS=port, TMPDIR=tmp_path)
    answered = []

    def request(name="work"):
        answered.append(
            client.post("/work", params={"name": name}, headers={"Connection": "close"}).json()["pid"]
        )

    def counted():
        return query("inferprof_section_duration_seconds_count")

    eventually(lambda: request() or len(set(answered)) == 2)
    eventually(lambda: counted().get("work") == len(answered))
    (server,) = tmp_path.glob("inferprof-*/server")
    assert int(server.read_text()) in answered
    os.kill(int(server.read_text()), signal.SIGKILL)
    eventually(lambda: request() or True)
    total = len(answered)
    for name in HOSTILE:
        request(name)
    eventually(lambda: len(counted()) == 2 + 2 * len(HOSTILE))
    assert counted()["work"] == total and {*HOSTILE[:-1], "\\u{1b}[2J"} < set(counted())
    assert 0.01 < query("histogram_quantile(0.5, inferprof_section_duration_seconds_bucket)")["work"] < 1
    assert query("inferprof_section_duration_seconds_count{parent_path='a\\\\/b'}") == {"a/b in thread": 1}
    assert not list(tmp_path.rglob("*.inferprof"))


def test_the_endpoint_is_on_loopback_and_off_by_default(tmp_path):
    listening = """if True:
        import inferprof, os, sys, time
        def addresses():
            own = [os.path.realpath(f"/proc/self/fd/{fd}") for fd in os.listdir("/proc/self/fd")]
            rows = [line.split() for line in open("/proc/net/tcp")][1:]
            return [row[1] for row in rows if any(path.endswith(f"[{row[9]}]") for path in own)]
        for _ in range(int(os.environ["TRIES"])):
            time.sleep(0.05)
            if addresses(): break
        print(*addresses())"""
    port = free_port()
    assert (
        python(listening, TRIES=400, INFERPROF_PROMETHEUS=port, TMPDIR=tmp_path).stdout
        == f"0100007F:{port:04X}\n"
    )
    assert python(listening, TRIES=4).stdout == "\n"
    assert "neither a port nor" in python("import inferprof", INFERPROF_PROMETHEUS="yes").stderr


@pytest.fixture
def collector():
    """Gives its URL, and each request's path, headers and message as the official definitions decode it."""
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            message = ExportMetricsServiceRequest.FromString(
                self.rfile.read(int(self.headers["Content-Length"]))
            )
            received.append((self.path, self.headers, message.resource_metrics[0]))
            self.send_response(200), self.send_header("Content-Length", "0"), self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}", received
        server.shutdown()


def attributes(holder):
    return {pair.key: pair.value.string_value for pair in holder.attributes}


def points(resource):
    metrics = resource.scope_metrics[0].metrics
    return {
        (metric.name, attributes(point)["full_path"]): point
        for metric in metrics
        for point in metric.histogram.data_points
    }


def test_otlp_with_the_standard_variables_beside_a_recording(collector, counts):
    url, received = collector
    program = """if True:
        import inferprof, time
        from inferprof.compat.reactor import BucketPreset, get_profiler
        for _ in range(3):
            with inferprof.section("request"), inferprof.section("decode"):
                time.sleep(0.011)
        profiler = get_profiler()
        with profiler.section("frame"), profiler.section("vae", bucket_boundaries=BucketPreset.FAST):
            pass"""
    python(
        program,
        OTEL_EXPORTER_OTLP_ENDPOINT=url,
        OTEL_EXPORTER_OTLP_HEADERS="api-key=a%20b",
        OTEL_SERVICE_NAME="llm",
        OTEL_RESOURCE_ATTRIBUTES="zone=west",
        INFERPROF_MODEL_NAME="gpt",
        INFERPROF_MACHINE_ID="m1",
        INFERPROF_DIR="profiling",
    )
    ((path, headers, resource),) = received
    assert (path, headers["api-key"], headers["Content-Type"]) == (
        "/v1/metrics",
        "a b",
        "application/x-protobuf",
    )
    assert {"service.name": "llm", "zone": "west"}.items() < attributes(resource.resource).items()
    decode = points(resource)["inferprof.section.duration", "request/decode"]
    assert attributes(decode) == {
        "section_key": "decode",
        "parent_path": "request",
        "full_path": "request/decode",
        "machine_id": "m1",
        "model_name": "gpt",
    }
    above_10_ms = decode.bucket_counts[list(decode.explicit_bounds).index(0.01) + 1 :]
    assert decode.count == sum(above_10_ms) == counts()["request/decode"] == 3
    recorded_ms = inferprof.load("profiling").report()["sections"]["request/decode"]["total_ms"]
    assert decode.sum * 1000 == pytest.approx(recorded_ms, rel=0.01)
    assert points(resource)["reactor_profiler_section_ms", "frame"].count == 1
    assert points(resource)["reactor_profiler_custom_vae_ms", "frame/vae"].explicit_bounds[:3] == [5, 10, 15]


def test_forked_workers_export_as_instances_of_their_own_and_series_are_capped(collector):
    url, received = collector
    program = """if True:
        import inferprof, os
        with inferprof.section("before"): pass
        child = os.fork()
        for number in range(1100):
            with inferprof.section(f"name {number}"): pass
        child and os.wait()"""
    python(program, OTEL_EXPORTER_OTLP_METRICS_ENDPOINT=f"{url}/own")
    assert len({attributes(resource.resource)["service.instance.id"] for *_, resource in received}) == 2
    assert [sum(point.count for point in points(resource).values()) for *_, resource in received] == [
        1100,
        1101,
    ]
    assert all(path == "/own" and len(points(resource)) == 1001 for path, _, resource in received)
    assert not list(Path().iterdir())


def test_workers_that_multiprocessing_forks_export_as_they_end(collector):
    url, received = collector
    program = """if True:
        import inferprof, multiprocessing
        child = multiprocessing.get_context("fork").Process(target=inferprof.profile("task")(lambda: None))
        child.start(), child.join()"""
    python(program, OTEL_EXPORTER_OTLP_ENDPOINT=url)
    ((*_, resource),) = received
    assert points(resource)["inferprof.section.duration", "task"].count == 1


def test_a_server_exports_when_sigterm_shuts_it_down(collector, serve):
    url, received = collector
    pid = (
        serve("service", OTEL_EXPORTER_OTLP_ENDPOINT=url).post("/work", params={"name": "last"}).json()["pid"]
    )
    os.kill(pid, signal.SIGTERM)
    eventually(lambda: received)
    assert points(received[0][2])["inferprof.section.duration", "last"].count == 1


def test_a_collector_that_never_answers_holds_nothing_up():
    program = """if True:
        import inferprof, time
        for _ in range(30):
            with inferprof.section("work"): time.sleep(0.01)
        print("served")"""
    # With ten minutes to wait for an answer, only a program that does not wait ends within its limit.
    with socket.create_server(("127.0.0.1", 0)) as silent:
        variables = {
            "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{silent.getsockname()[1]}",
            "OTEL_METRIC_EXPORT_INTERVAL": 20,
        }
        assert python(program, **variables, OTEL_EXPORTER_OTLP_TIMEOUT=600_000).stdout == "served\n"
        assert silent.accept()[0].recv(4) == b"POST"
    assert python(program, **variables).stderr.count("cannot export over OTLP") == 1
