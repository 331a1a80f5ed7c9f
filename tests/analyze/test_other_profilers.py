"""The readers of other profilers' formats, on the made-up program of `other_formats`."""

import gzip
import random
from contextlib import suppress
from pathlib import Path

import pytest
import zstandard

import inferprof
from other_formats import mtia, rocpd, rocprof_v1, rocprofv3_json, xplane
from traces import Trace, nsys, serving

FORMATS = {"rocprof": rocprof_v1, "rocprofv3": rocprofv3_json, "rocpd": rocpd, "xplane": xplane, "mtia": mtia}


def saved(content, name="input"):
    Path(name).write_bytes(content)
    return name


@pytest.mark.parametrize("pack", [bytes, gzip.compress, zstandard.compress])
@pytest.mark.parametrize("form", FORMATS)
def test_each_format_gives_the_same_answer(cli, form, pack):
    analysis = cli.json("analyze", saved(pack(FORMATS[form]())))
    device = analysis["devices"]["0"]
    assert (analysis["verdict"], analysis["warnings"], analysis["steps"]["count"]) == ("host_bound", [], 5)
    assert (device["name"], device["busy_ns"], device["host_ns"]) == (
        "AMD Instinct MI210",
        2_000_000,
        2_400_000,
    )
    assert device["top_kernels"][0]["name"] == "gemm"
    assert (device["host_by_range"][0]["name"], device["host_by_range"][0]["ns"]) == ("prepare", 4 * 590_000)


@pytest.mark.parametrize("form", ["rocprofv3", "rocpd", "xplane"])
def test_a_format_that_cannot_be_read_in_part_is_refused_when_it_is_cut(cli, form):
    whole = FORMATS[form]()
    (line,) = cli("analyze", saved(whole[: len(whole) * 2 // 3]), code=2).stderr.splitlines()
    assert "cut short" in line or "damaged" in line


@pytest.mark.parametrize("form", FORMATS)
def test_random_damage_gives_an_answer_or_an_error_and_never_a_crash(form):
    whole, chance = FORMATS[form](), random.Random(14)
    places = [index for index, byte in enumerate(whole) if byte]
    for _ in range(60):
        damaged = bytearray(whole)
        for place in chance.sample(places, 3):
            damaged[place] = chance.choice(b"09-\x01\x7f\xff")
        with suppress(ValueError):
            assert inferprof.load(saved(damaged)).analyze()["verdict"]


def test_two_forms_of_one_run_are_one_run(cli, tmp_path):
    saved(xplane(), "host.xplane.pb")
    saved(gzip.compress(serving().text().encode()), "host.trace.json.gz")
    saved(b'"Kind","Agent_Id","Kernel_Name"\n', "kernel_trace.csv")
    analysis = cli.json("analyze", tmp_path)
    assert (analysis["run"]["format"], analysis["warnings"]) == ("xplane", [])


def unknown_rows():
    trace = Trace().host("cpu_op", "aten::mm", 0, 5).gpu("work", 10, 990, category="npu_task")
    return trace.text().encode()


@pytest.mark.parametrize(
    ("content", "named"),
    [(xplane(b"/device:TPU:0"), "/device:TPU:0"), (unknown_rows(), "npu_task")],
    ids=["TPU", "other"],
)
def test_a_device_that_we_do_not_know_is_named_and_gets_no_verdict(cli, content, named):
    analysis = cli.json("analyze", saved(content))
    assert analysis["verdict"] == "inconclusive" and named in analysis["summary"]


@pytest.mark.parametrize("category", ["graph_event_node", "a_future_kind_of_node"])
def test_notes_on_a_streams_row_are_no_sections(cli, category):
    trace = serving().gpu("EventRecord", 5000, 20, category=category)
    assert list(cli.json("report", trace.save())["sections"]) == [
        "ProfilerStep",
        "ProfilerStep/_prepare_inputs",
    ]


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("out.pftrace", b"\n\x20\x40\x01", "traceconv json"),
        ("report", b"NVR\0\x01", "Nsight Compute"),
        ("trace.csv", b'"Kind","Agent_Id","Kernel_Name"\n', "--output-format rocpd"),
        ("stats.csv", b"Time (%),Total Time (ns),Instances\n", "nsys export --type sqlite"),
        ("graph.json", b'{"schema": "1.1.0-chakra.0.0.4", "nodes": []}', "export_chrome_trace"),
        ("traces.zip", b"PK\x03\x04", "unpack it first"),
    ],
)
def test_another_profilers_format_is_named_with_the_way_to_ours(cli, name, content, said):
    (line,) = cli("analyze", saved(content, name), code=2).stderr.splitlines()
    assert said in line


@pytest.mark.parametrize(
    ("tables", "said"),
    [(["StringTable", "CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL"], "nvprof"), (["rocpd_op"], "rocmProfileData")],
)
def test_a_database_that_only_resembles_ours_gets_no_verdict(cli, tables, said):
    assert (
        said in cli("analyze", nsys("other.db", {table: [{"start": 1}] for table in tables}), code=2).stderr
    )
