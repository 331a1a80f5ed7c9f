import contextlib
import gzip
import json
import os
import subprocess
import time
from pathlib import Path

import pytest

from traces import Trace, nsys, serving


def read(cli, content, command="analyze", **options):
    Path("input").write_bytes(content if isinstance(content, bytes) else content.encode())
    return cli.json(command, "input", **options)


def figures(analysis):
    return {key: value for key, value in analysis["devices"]["0"].items() if isinstance(value, (int, str))}


@pytest.fixture
def trace():
    return serving(steps=4, deviceProperties=[{"id": 0, "name": "H100"}])


SPELLINGS = {
    "gzip": lambda trace: gzip.compress(trace.text().encode()),
    "bom and crlf": lambda trace: "\ufeff\r\n" + trace.text(indent=2).replace("\n", "\r\n"),
    "sorted keys": lambda trace: trace.text(sort_keys=True),
    "compact": lambda trace: trace.text(separators=(",", ":")),
    "spaced": lambda trace: trace.text(separators=(" ,\t", " : ")),
    "reversed": lambda trace: json.dumps({**trace.members, "traceEvents": trace.events[::-1]}),
    "trailing comma": lambda trace: trace.text().replace("}}]", "}},]"),
    "inf and nan": lambda trace: trace.text().replace('"stream": 7', '"rate": -inf, "stream": 7, "x": nan'),
    "2021 categories": lambda trace: (
        trace.text().replace('"kernel"', '"Kernel"').replace("cuda_runtime", "Runtime")
    ),
    "large member": lambda trace: json.dumps(
        {"source": "]" * 20_000_000, "traceEvents": trace.events, **trace.members}
    ),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_how_a_trace_is_saved_changes_nothing(cli, trace, spelling):
    clean, saved = read(cli, trace.text()), read(cli, SPELLINGS[spelling](trace))
    assert (saved, figures(clean)["host_ns"]) == (clean, 9_000_000)


DAMAGE = [b'a "b" c', b'odd"', b'f("a", "b")', b"two\nlines", b"\x00\x1b", b"C:\\Users\\", b"\xff\xfe"]


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("victim", [0, 5, 15], ids=["first", "middle", "last"])
@pytest.mark.parametrize("indent", [None, 1])
def test_a_damaged_name_loses_nothing_and_is_counted(cli, trace, damage, victim, indent):
    clean = figures(read(cli, trace.text()))
    trace.events[victim]["name"] = "VICTIM"
    damaged = read(cli, trace.text(indent=indent).encode().replace(b"VICTIM", damage))
    assert figures(damaged) == clean
    (warning,) = damaged["warnings"]
    assert warning.startswith("input: ") and warning.endswith((": 1", "replaced: 2"))


@pytest.mark.parametrize("damage", ['"name" "gemm [{ 0', '"name": ""}, {", "pid": 0'])
def test_an_event_beyond_repair_is_the_only_loss(cli, trace, damage):
    text = trace.text().replace('"name": "gemm", "pid": 0', damage, 1)
    analysis = read(cli, text)
    assert (figures(analysis)["activities"], figures(analysis)["name"]) == (3, "H100")
    assert "input: damaged or incomplete events skipped: 1" in analysis["warnings"]


@pytest.mark.parametrize("name", ['hello"}]}', 'hello"}], "top_k": 5}', 'a"}]},{"role":"user"'])
@pytest.mark.parametrize("sort_keys", [False, True])
def test_a_name_that_seems_to_end_the_trace_does_not(cli, trace, name, sort_keys):
    clean = figures(read(cli, trace.text()))
    trace.events[5]["name"] = "VICTIM"
    assert figures(read(cli, trace.text(sort_keys=sort_keys).replace("VICTIM", name))) == clean


def test_damage_in_every_event_of_a_large_trace(cli):
    text = serving(steps=20_000).text().replace("gemm", 'ge"mm').replace("_prepare", "\x01")
    analysis = read(cli, text)
    assert figures(analysis)["activities"] == 20_000
    assert analysis["warnings"] == ["input: damaged events repaired: 40000"]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_truncated_file_reads_up_to_the_cut(cli, pack):
    whole = pack(serving(steps=2000).text().encode())
    analysis = read(cli, whole[: len(whole) // 2])
    assert 800 < figures(analysis)["activities"] < 1200 and "truncated" in analysis["warnings"][-1]


def test_a_file_that_is_cut_before_its_kernels_is_not_blamed_on_the_profilers_settings(cli):
    trace = serving()
    trace.events.sort(key=lambda event: event.get("cat") == "kernel")
    analysis = read(cli, trace.text().partition('"kernel"')[0])
    assert analysis["verdict"] == "no_gpu_data" and "cut short" in analysis["summary"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"traceEvents": [{"args": ' + "[" * 30_000_000, "deeper than the limit of 500"),
        ("[" * 30_000_000, "deeper than the limit of 500"),
        ('{"other": ' + "[" * 1000, "deeper than the limit of 500"),
        ('[{"ph": "X", "name": "' + "x" * 40_000_000, "larger than the limit of 16 MiB"),
        ('{"name": "package", "version": 1}', "not a format"),
        ("[1, 2, 3]", "not a format"),
        ('{"records": [], "generation_start": 0}', "no record"),
        ('{"traceEvents": []}'.encode("utf-16"), "UTF-16"),
        (b"SQLite format 3\0" + b"x" * 5000, "database"),
    ],
    ids=range(9),
)
def test_what_cannot_be_read_is_refused_in_one_line(cli, content, cause):
    Path("input").write_bytes(content if isinstance(content, bytes) else content.encode())
    (line,) = cli("analyze", "input", code=2).stderr.splitlines()
    assert "input: " in line and cause in line


def test_times_since_1970_keep_their_nanoseconds(cli):
    text = Trace().gpu("a", "FIRST", 0.001).gpu("b", "SECOND", 0.001).text()
    text = text.replace('"FIRST"', "1712195495519689.047").replace('"SECOND"', "1712195495519689.051")
    assert figures(read(cli, text))["idle_ns"] == 3


def test_begin_end_async_and_instant_events(cli):
    def event(ph, name, ts, **more):
        return {"ph": ph, "name": name, "ts": ts, "pid": "app", "tid": "main", **more}

    events = [
        *[event("B", "outer", 0), event("B", "inner", 1000), event("E", "", 3000), event("E", "", 9000)],
        *[event("b", "request", 0, id=1), event("b", "request", 500, id=2), event("i", "tick", 5)],
        *[event("e", "request", 4000, id=1), event("e", "request", 5500, id=2)],
        *[event("E", "stray", 9500), event("B", "failed", 9600), event("X", "last", 9700, dur=300)],
        event("X", "timeless", None),
    ]
    report = read(cli, json.dumps(events), "report")
    totals = {path: section["total_ms"] for path, section in report["sections"].items()}
    assert totals == {"outer": 9, "outer/inner": 2, "request": 9, "failed": 0.4, "failed/last": 0.3}
    assert len(report["warnings"]) == 3


def named(what, pid, tid, name):
    return {"ph": "M", "name": what, "pid": pid, "tid": tid, "args": {"name": name}}


def test_jax_rows_other_than_streams_repeat_the_work(cli):
    def event(name, pid, tid, ts, dur, correlation):
        return {
            "ph": "X",
            "name": name,
            "pid": pid,
            "tid": tid,
            "ts": ts,
            "dur": dur,
            "args": {"correlation_id": correlation},
        }

    events = [event("a", 1, 1, 0, 10, "1"), event("b", 1, 1, 50, 10, "2"), event("module", 1, 2, 0, 60, "1")]
    events += [event("cuLaunchKernel", 9, 1, 35, 5, "2"), named("process_name", 1, 0, "/device:GPU:0")]
    events += [named("thread_name", 1, 1, "Stream #7(Compute)"), named("thread_name", 1, 2, "XLA Modules")]
    found = figures(read(cli, json.dumps(events)))
    assert (found["activities"], found["busy_ns"], found["host_ns"]) == (2, 20_000, 30_000)


def test_work_on_jaxs_rows_gets_jaxs_remedy(cli):
    events = [named("process_name", 1, 0, "/device:GPU:0"), named("thread_name", 1, 1, "Stream #7(Compute)")]
    for index in range(1, 100):
        shared = {"ph": "X", "tid": 1, "dur": 5, "args": {"correlation_id": str(index)}}
        events.append(shared | {"name": "cuLaunchKernel", "pid": 9, "ts": 50 * index})
        events.append(shared | {"name": f"fusion_{index}", "pid": 1, "ts": 50 * index + 5})
    finding = read(cli, json.dumps(events))["findings"][0]
    assert finding["kind"] == "launch_bound"
    assert "jax.jit" in finding["remedy"] and "torch" not in finding["remedy"]


def test_cb_timing_takes_the_union_of_overlapping_spans(cli):
    spans = [("gpu", 0, 2), ("GPU", 1, 2), ("cpu", 2.5, 1.5), ("gpu", 5, 1), ("disk", 0, 1)]
    analysis = read(
        cli, json.dumps({"records": [{"phase": p, "start": s, "duration": d} for p, s, d in spans]})
    )
    assert [figures(analysis)[key] for key in ("busy_ns", "host_ns", "unknown_ns")] == [4e9, 1e9, 1e9]
    assert analysis["timeline"]["both_ns"] == 0.5e9 and analysis["warnings"][0].endswith("cpu or gpu: 1")


@pytest.fixture
def database():
    def thread(process):
        return process << 24 | 5

    def kernel(start, process):
        return {
            "start": start,
            "end": start + 100,
            "deviceId": 0,
            "globalPid": process << 24,
            "correlationId": 1,
        }

    return nsys(
        "trace.sqlite",
        {
            "StringIds": [{"id": 1, "value": "cudaLaunchKernel_v7000"}, {"id": 2, "value": "by id"}],
            "CUPTI_ACTIVITY_KIND_KERNEL": [kernel(0, 1), kernel(1000, 2)],
            "CUPTI_ACTIVITY_KIND_GRAPH_TRACE": [kernel(1100, 3)],
            "CUPTI_ACTIVITY_KIND_RUNTIME": [
                {
                    "start": start,
                    "end": start + 50,
                    "globalTid": thread(process),
                    "correlationId": 1,
                    "nameId": 1,
                }
                for start, process in [(-100, 1), (850, 2)]
            ],
            "NVTX_EVENTS": [
                {
                    "start": 100,
                    "end": 400,
                    "globalTid": thread(2),
                    "text": "inline, op_id = 7",
                    "textId": None,
                },
                {"start": 400, "end": 600, "globalTid": thread(2), "text": None, "textId": 2},
                {"start": 100, "end": 900, "globalTid": thread(1), "text": "other process", "textId": None},
                {"start": 0, "end": None, "globalTid": thread(1), "text": "never closed", "textId": None},
            ],
        },
    )


def test_nsys_joins_within_a_process_and_reads_both_kinds_of_nvtx_text(cli, database):
    analysis = read(cli, gzip.compress(Path(database).read_bytes()))
    device = analysis["devices"]["0"]
    assert (device["kinds"], device["host_ns"], device["queued_ns"]) == ({"graph": 1, "kernel": 2}, 800, 100)
    blamed = {entry["name"]: entry["ns"] for entry in device["host_by_range"]}
    assert blamed == {"inline": 300, "by id": 200, "(outside any range)": 300}
    assert analysis["host_overhead"]["aggregate_metrics"]["launch_overhead_ratio"] == round(50 / 1200, 4)


def test_without_nsys_a_report_is_refused_with_the_command_that_exports_it(cli, tmp_path):
    Path("my run.nsys-rep").write_bytes(b"NVIDIA Tegra Profiler Report 2026")
    refusal = cli("analyze", "my run.nsys-rep", code=2, env={"PATH": str(tmp_path)}).stderr
    assert "nsys export --type sqlite --output 'my run.sqlite' 'my run.nsys-rep'" in refusal


def test_start_end_ranges_are_part_of_nothing_and_hold_nothing(cli):
    ranges = [("batch", 59, 0, 1000), ("load", 60, 100, 900), ("load", 60, 200, 800), ("copy", 59, 300, 400)]
    # Nsight writes a range that was never closed like this.
    ranges.append(("left open", 59, 10**12, 10**12))
    rows = [
        {"text": text, "eventType": kind, "start": start, "end": end, "globalTid": 5 << 24 | 5}
        for text, kind, start, end in ranges
    ]
    sections = cli.json("report", nsys("ranges.sqlite", {"NVTX_EVENTS": rows}))["sections"]
    assert {path: section["count"] for path, section in sections.items()} == {
        "batch": 1,
        "batch/copy": 1,
        "load": 2,
    }


def test_a_folder_of_traces_gives_the_latest_and_passes_over_other_files(cli, tmp_path):
    os.utime(serving(steps=5).save("z_old.json"), (time.time() - 100,) * 2)
    serving(steps=3).save("a_new.json")
    (tmp_path / "config.json").write_text('{"batch": 8}')
    analysis = cli.json("analyze", tmp_path)
    assert figures(analysis)["activities"] == 3 and "latest of 2 runs" in analysis["warnings"][0]


def test_a_large_trace_shows_progress_only_on_a_terminal(cli):
    serving(steps=60_000).save()
    assert cli("analyze", "trace.json").stderr == ""
    ours, theirs = os.openpty()
    with subprocess.Popen(
        [cli.path, "analyze", "trace.json"], stdout=subprocess.DEVNULL, stderr=theirs, env={"TERM": "xterm"}
    ):
        os.close(theirs)
        assert b"reading" in os.read(ours, 4096)
        # A terminal that nobody reads fills up, and would hold the command up for ever.
        with contextlib.suppress(OSError):
            while os.read(ours, 4096):
                pass
    os.close(ours)
