"""Input that is too deep or too large is shown within a limit, or refused in a line."""

import gzip
import json
import resource
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import inferprof
from traces import Trace, nsys

EVENT = b'{"ph":"X","name":"a","pid":1,"tid":1,"ts":5,"dur":0},'


def cap_memory():
    resource.setrlimit(resource.RLIMIT_AS, (400 << 20, 400 << 20))


def write_repeated(start, piece, mebibytes):
    packed = gzip.compress(piece * ((1 << 20) // len(piece)))
    Path("input.gz").write_bytes(gzip.compress(start) + packed * mebibytes)
    return "input.gz"


@pytest.mark.parametrize(
    ("start", "piece"),
    [
        (b"[", EVENT),
        (b"[", EVENT.replace(b'"X"', b'"B"')),
        (b"[", EVENT.replace(b'"ph"', b'"cat":"cpu_op","ph"')),
        (b'{"records": [', b'{"phase":"cpu","start":1,"duration":1},'),
        (b'{"rocprofiler-sdk-tool": [', b" "),
        (b'{"timestamp": 1, "total_sections": 1, "sections": {"a": {"samples": [', b"1,"),
    ],
)
def test_a_file_that_does_not_fit_into_memory_is_refused(cli, start, piece):
    result = cli("report", write_repeated(start, piece, 1500), code=2, preexec_fn=cap_memory)
    assert "only memory for" in result.stderr and result.stderr.count("\n") == 1


def test_a_database_that_does_not_fit_into_memory_is_refused(cli):
    nsys(
        "big.sqlite", {"NVTX_EVENTS": [{"start": 1, "end": 2, "text": "a", "globalTid": 1, "eventType": 59}]}
    )
    with closing(sqlite3.connect("big.sqlite")) as database, database:
        for _ in range(21):
            database.execute("INSERT INTO NVTX_EVENTS SELECT * FROM NVTX_EVENTS")
    assert "only memory for" in cli("report", "big.sqlite", code=2, preexec_fn=cap_memory).stderr


def test_a_recording_that_does_not_fit_can_be_reported_but_not_exported_whole(cli, folder):
    with inferprof.record(folder):
        for _ in range(5_000_000):
            with inferprof.section("work"):
                pass
    assert cli.json("report", folder, preexec_fn=cap_memory)["sections"]["work"]["count"] == 5_000_000
    export = ["export", folder, "--to", "speedscope"]
    assert "--last" in cli(*export, code=2, preexec_fn=cap_memory).stderr
    assert "work" in cli(*export, "--last", "10ms", preexec_fn=cap_memory).stdout


def test_a_command_that_runs_out_of_memory_all_the_same_says_so(cli):
    rows = [f"part{index},5,1,1,2,3,4\n" for index in range(200_000)]
    Path("table.csv").write_text("".join(["section_path,count,mean_ms,p50_ms,p90_ms,p99_ms,max_ms\n", *rows]))
    assert "out of memory" in cli("report", "table.csv", code=2, preexec_fn=cap_memory).stderr


def test_sections_past_the_deepest_level_are_shown_on_it(cli):
    events = [{"ph": "B", "name": "r", "pid": 1, "tid": 1, "ts": index} for index in range(2000)]
    Path("deep.json").write_text(json.dumps([*events, {"ph": "X", "name": "r", "ts": 3000, "dur": 1}]))
    report = cli.json("report", "deep.json")
    assert len(report["sections"]) == 512 and report["sections"]["/".join("r" * 512)]["count"] == 2000 - 511
    assert any("1488 sections lie more than 512 levels deep" in warning for warning in report["warnings"])


def test_a_thread_for_each_request_is_blamed_for_the_launching_threads_waits(cli):
    trace = Trace()
    for index in range(1, 3001):
        trace.section("tokenize", index * 1000 - 900, 890, tid=100 + index).kernel("gemm", index * 1000, 50)
    first = cli.json("analyze", trace.save())["devices"]["0"]["host_by_range"][0]
    assert (first["name"], first["ns"], first["hidden_ns"]) == ("tokenize", 2999 * 890_000, 0)


def test_too_many_devices_are_refused(cli):
    trace = Trace()
    for device in range(5000):
        trace.kernel("gemm", 10, 5, device=device)
    assert "limit of 4096 devices" in cli("analyze", trace.save(), code=2).stderr
