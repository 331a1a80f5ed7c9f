"""`inferprof mcp` reads only in its folders, and changes nothing."""

import gzip
import json
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

FIXTURES = Path(__file__).parent.parent / "fixtures"
REFUSAL = "does not lead into the folders"


def write_trace(path, name):
    event = {"ph": "X", "name": name, "ts": 0, "dur": 5, "pid": 1, "tid": 1}
    path.write_text(json.dumps({"traceEvents": [event]}))


@pytest.fixture
def served(tmp_path):
    """A folder with one trace. The name of the folder beside it starts with its own."""
    for folder, name in [("served", "public"), ("served_not", "private")]:
        (tmp_path / folder).mkdir()
        write_trace(tmp_path / folder / "trace.json", name)
    return tmp_path / "served"


@pytest.fixture
def outside(served):
    return served.with_name("served_not")


def test_no_spelling_of_a_path_leads_out(serve, served, outside):
    (served / "to_file.json").symlink_to(outside / "trace.json")
    (served / "to_folder").symlink_to(outside)
    (served / "to_nothing").symlink_to(outside / "missing")
    agent = serve(served)
    for path in [
        outside,
        outside / "trace.json",
        outside / "missing.json",
        "served/../served_not/trace.json",
        "../served_not",
        "..",
        "to_file.json",
        "served/to_folder/trace.json",
        "served/to_folder/missing.json",
        "served/to_folder/..",
        "served/to_nothing",
    ]:
        assert agent.error("report", paths=[str(path)]).endswith(f"may read, which are {served}"), path

    inside, other = "served/trace.json", str(outside / "trace.json")
    assert REFUSAL in agent.error("list", folder=str(outside))
    assert REFUSAL in agent.error("report", paths=[inside, other])
    assert REFUSAL in agent.error("compare", base=other, new=inside)
    assert REFUSAL in agent.error("compare", base=inside, new=other)
    for tool in ("analyze", "lines"):
        assert REFUSAL in agent.error(tool, paths=[inside], baseline=other)
    assert [json.loads(line)["path"] for line in agent.ask("list").splitlines()] == [
        str(served / "trace.json")
    ]


def test_paths_and_links_that_stay_inside_are_followed(serve, served, tmp_path):
    (tmp_path / "second").mkdir()
    (tmp_path / "second/linked.json").symlink_to(served / "trace.json")
    (tmp_path / "alias").symlink_to(served)
    agent = serve("alias", "second")
    for path in ["trace.json", "alias", "served/trace.json", "second/../served", "linked.json", "second"]:
        assert "public" in agent.ask("report", paths=[path])


def test_a_link_in_a_folder_is_skipped_with_a_warning(serve, cli, served, outside):
    (served / "z.json").symlink_to(outside / "trace.json")
    assert "private" in cli("report", served).stdout
    answer = serve(served).ask("report", paths=["served"], aggregate=True)
    assert "public" in answer and "private" not in answer
    assert f"warning: skipped served/z.json: it {REFUSAL}" in answer


def test_a_folders_baseline_may_not_lie_outside(serve, cli, served, outside):
    (served / "baselines").mkdir()
    (served / "baselines/baseline_1").symlink_to(outside)
    assert "private" in cli("report", served / "baselines").stdout
    assert REFUSAL in serve(served).error("report", paths=["baselines"])


def test_the_files_beside_a_log_may_not_lie_outside(serve, served, outside):
    recording = shutil.copytree(FIXTURES / "recording_v1_lines", served / "recording")
    (log,) = recording.glob("*.inferprof")
    (counters,) = set(recording.iterdir()) - {log}
    agent = serve(served)
    assert json.loads(agent.ask("lines", paths=[str(log)], pointer="/hotspots"))

    counters.symlink_to(shutil.move(counters, outside))
    log.with_suffix(".gpu-trace.json.gz").symlink_to(outside / "trace.json")
    os.mkfifo(log.with_suffix(".buffers"))
    assert counters.name in agent.error("lines", paths=[str(log)])
    assert REFUSAL in agent.ask("analyze", paths=[str(log)])


def test_the_source_that_line_timings_name_is_read_only_inside(
    serve, cli, shared, served, outside, monkeypatch
):
    samples = shared / "samples/line_profiler"
    timings = shutil.copy(samples / "api.lprof", served)
    for source in samples.glob("*.py"):
        shutil.copy(source, outside)
    monkeypatch.chdir(outside)
    assert "def " in cli("lines", timings, "--all").stdout
    answer = serve(served).ask("lines", paths=["api.lprof"], all=True)
    assert "def " not in answer and "engine.py is outside the folders that may be read" in answer
    assert "def " in serve(served, outside).ask("lines", paths=["api.lprof"], all=True)


def test_nsys_is_not_started(serve, cli, served, outside):
    nsys = outside / "nsys"
    nsys.write_text(f"#!/bin/sh\n: > {outside}/started\n")
    nsys.chmod(0o755)
    (served / "server.nsys-rep").write_text("NVIDIA Tegra Profiler Report")
    error = serve(served, PATH=outside).error("analyze", paths=["served/server.nsys-rep"])
    assert "run `nsys export --type sqlite --output served/server.sqlite served/server.nsys-rep`" in error
    assert not (outside / "started").exists()
    cli("analyze", served / "server.nsys-rep", env={"PATH": str(outside)}, code=2)
    assert (outside / "started").exists()


def test_reading_a_database_leaves_no_file_behind(serve, shared, served, tmp_path):
    packed = shutil.copy(shared / "corpus/nsys/a100_saxpy_mpi_2022.sqlite.gz", served)
    database = served / "50% of #1?.sqlite"
    database.write_bytes(gzip.decompress(Path(packed).read_bytes()))
    with closing(sqlite3.connect(database)) as writer:
        writer.execute("PRAGMA journal_mode=WAL")
    (tmp_path / "temporary").mkdir()
    before = {file: file.stat().st_mtime_ns for file in tmp_path.rglob("*") if file.is_file()}

    agent = serve(served, TMPDIR=tmp_path / "temporary")
    devices = [agent.ask("analyze", paths=[str(path)], pointer="/devices") for path in (packed, database)]
    assert json.loads(devices[0]) and devices[0] == devices[1]
    assert {file: file.stat().st_mtime_ns for file in tmp_path.rglob("*") if file.is_file()} == before

    with closing(sqlite3.connect(database)) as writer:
        writer.execute("CREATE TABLE unfinished (x)")
        assert "still in its -wal file" in agent.error("analyze", paths=[str(database)])
