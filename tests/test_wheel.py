"""What a wheel must do on every platform. These tests need only pytest, so a release can run them."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

FIXTURES = Path(__file__).parent / "fixtures"

PROGRAM = """
import os, signal, sys, time
import inferprof

def work():
    total = 0
    for number in range(100):
        total += number
    time.sleep(0.002)

for _ in range(40):
    with inferprof.section("outer"), inferprof.section("inner"):
        work()
    inferprof.step()
# A buffer file has to grow for these.
for _ in range(int(sys.argv[1])):
    with inferprof.section("many"):
        pass
if sys.argv[2:] == ["killed"]:
    os.kill(os.getpid(), signal.SIGKILL)
"""


@pytest.fixture
def program(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    return [sys.executable, "program.py"]


def test_a_killed_program_loses_no_section_and_its_times_are_real(cli, program, counts):
    cli("run", "--", *program, 100_000, "killed", code=128 + 9)
    assert counts() == {"outer": 40, "outer/inner": 40, "many": 100_000}
    assert 1.9 < cli.json("report", "profiling")["sections"]["outer/inner"]["p50_ms"] < 1000


def test_lines_are_counted(cli, program):
    cli("run", "--lines", "program.py::work", "--", *program, 0)
    (function,) = cli.json("lines", "profiling")["functions"]
    hits = {line["line"] - function["lines"][0]["line"]: line["hits"] for line in function["lines"]}
    assert (hits[0], hits[2], hits[3]) == (40, 4000, 40)


def test_a_kernel_trace_gets_its_verdict_and_its_page(cli, tmp_path):
    events = []
    for number in range(50):
        common = {"ph": "X", "pid": 0, "args": {"correlation": number, "device": 0, "stream": 7}}
        start = 1000 + 100 * number
        events.append(
            common | {"cat": "cuda_runtime", "name": "cudaLaunchKernel", "tid": 1, "ts": start, "dur": 5}
        )
        events.append(common | {"cat": "kernel", "name": "gemm", "tid": 7, "ts": start + 5, "dur": 10})
    (tmp_path / "trace.json").write_text(json.dumps({"traceEvents": events}))
    answer = cli.json("analyze", "trace.json")
    assert (answer["verdict"], answer["devices"]["0"]["host_ns"]) == ("host_bound", 49 * 90_000)
    cli("report", "trace.json", "--html", "page.html")
    assert "gemm" in (tmp_path / "page.html").read_text()


def test_a_recording_from_x86_64_linux_opens(cli):
    assert cli.json("lines", FIXTURES / "recording_v1_lines")["hotspots"]


def test_the_server_for_agents_answers(cli):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "", "version": ""}}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([cli.path, "mcp", FIXTURES], text=True, **pipes) as server:
        for number, (method, params) in enumerate([("initialize", hello), ("tools/call", {"name": "list"})]):
            request = {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
            print(json.dumps(request), file=server.stdin, flush=True)
            reply = json.loads(server.stdout.readline())
    assert "recording_v1_lines" in reply["result"]["content"][0]["text"]
    assert server.returncode == 0
