import csv
import gzip
import random
import shutil
import time
from pathlib import Path

import numpy as np
import pytest

import inferprof
from inferprof import section

FIXTURES = Path(__file__).parent.parent / "fixtures"


@pytest.fixture
def frames(folder):
    jitter = random.Random(0)
    with inferprof.record(folder, label="frames"):
        with section("load"):
            pass
        for _ in range(57):
            with section("frame_pipeline"):
                with section("denoise"):
                    time.sleep(jitter.random() / 1000)
                with section("decode"):
                    pass
    return folder


def durations_ms(cli, folder, name):
    spans = sorted((event["ts"], event["dur"]) for event in cli.events(folder) if event["name"] == name)
    return np.array([duration for _, duration in spans]) / 1000


@pytest.mark.parametrize("skip", [0, 5])
def test_statistics_are_numpys(cli, frames, skip):
    report = cli.json("report", frames, "--steady-state-skip", skip)
    frame, denoise, decode = (
        durations_ms(cli, frames, n)[skip:] for n in ("frame_pipeline", "denoise", "decode")
    )
    expected = {f"p{p}_ms": np.percentile(frame, p) for p in (50, 90, 99)} | {
        "count": 57 - skip,
        "total_ms": frame.sum(),
        "self_ms": (frame - denoise - decode).sum(),
        "mean_ms": frame.mean(),
        "min_ms": frame.min(),
        "max_ms": frame.max(),
        "suspended_ms": 0,
        "fps": 1000 / frame.mean(),
    }
    figures = dict(report["sections"]["frame_pipeline"])
    assert figures.pop("clock") == "host"
    assert figures == pytest.approx(expected, rel=1e-9)
    assert "fps" not in report["sections"]["frame_pipeline/denoise"]
    assert report["sections"]["load"]["count"] == 1
    assert (report["schema"], report["warnings"]) == (1, [])
    assert report == inferprof.load(frames).report(steady_state_skip=skip)


def test_the_hottest_are_ranked(cli, frames):
    report = cli.json("report", frames)
    for figure in ("mean", "p99"):
        ranked = sorted(report["sections"], key=lambda path: -report["sections"][path][f"{figure}_ms"])
        assert report[f"hottest_by_{figure}"] == ranked


def test_the_text_is_a_tree_followed_by_the_hottest_and_the_frame_rate(cli, frames):
    result = cli("report", frames)
    lines = result.stdout.splitlines()
    header = lines.index("Sections") + 1
    assert lines[header].split() == ["Section", "Count", "Total", "Self", "Mean", "P50", "P90", "P99", "Max"]
    assert lines[header + 1].startswith("frame_pipeline ") and lines[header + 2].startswith("  denoise ")
    assert {"Hottest by mean", "Hottest by P99", "Frame rates"} < set(lines)
    assert result.stderr == ""


@pytest.mark.parametrize(
    ("flags", "paths"),
    [
        (["--include", "frame_pipeline/"], {"frame_pipeline/denoise", "frame_pipeline/decode"}),
        (
            ["--include", "frame", "--exclude", "frame_pipeline/den"],
            {"frame_pipeline", "frame_pipeline/decode"},
        ),
        (["--exclude", "frame", "--exclude", "nothing"], {"load"}),
    ],
)
def test_filters_apply_to_every_output_and_change_no_figure(cli, frames, tmp_path, flags, paths):
    everything = cli.json("report", frames)["sections"]
    assert cli.json("report", frames, *flags, "-o", "out")["sections"] == {p: everything[p] for p in paths}
    (table,), (summary,) = (
        list(tmp_path.glob(f"out/profiling_*_{end}")) for end in ("sections.csv", "summary.md")
    )
    rows = list(csv.DictReader(table.read_text().splitlines()))
    assert {row["section_path"] for row in rows} == paths
    assert all(
        float(row["p99_ms"]) == pytest.approx(everything[row["section_path"]]["p99_ms"], abs=1e-6)
        for row in rows
    )
    assert {path for path in everything if f"| {path} |" in summary.read_text()} == paths


def test_a_filter_that_leaves_nothing_says_so(cli, frames):
    assert "no section is left" in cli("report", frames, "--include", "decode").stderr


def test_each_run_is_shown_unless_they_are_pooled(cli, frames, tmp_path):
    with inferprof.record(frames), section("load"):
        pass
    assert cli("report", frames).stdout.count("\nSections\n") == 2
    assert "latest of 2 runs" in cli.json("report", frames)["warnings"][0]
    assert cli("report", frames, "--run", "latest").stdout.count("\nSections\n") == 1
    assert (
        cli.json("report", frames, *frames.iterdir(), "--aggregate", "-o", "out")["sections"]["load"]["count"]
        == 2
    )
    assert (tmp_path / "out/profiling_aggregate_sections.csv").exists()
    assert "(frames)" in cli("report", frames, "--label", "typo", code=2).stderr


def test_names_stay_text(cli, folder, tmp_path):
    with inferprof.record(folder, label="\x1b[2J"):
        for name in ["=cmd()", "a|b", "<img src=x>", "two\nlines", "\x1b[31mred", "배치"]:
            with section(name):
                pass
    assert "\x1b" not in (text := cli("report", folder, "-o", "r.md").stdout) and r"two\nlines" in text
    assert r"| a\|b |" in (markdown := (tmp_path / "r.md").read_text()) and "<img" not in markdown
    cli("report", folder, "-o", "r.csv")
    assert {"'=cmd()", "배치"} < {row[0] for row in csv.reader((tmp_path / "r.csv").read_text().splitlines())}


def test_a_renamed_and_gzipped_file_reads_the_same(cli, frames, tmp_path):
    (tmp_path / "copy.bin").write_bytes(gzip.compress(next(frames.iterdir()).read_bytes()))
    assert (
        cli.json("report", "copy.bin") == cli.json("report", frames) == cli.json("report", frames, "copy.bin")
    )


@pytest.mark.parametrize("command", [["report"], ["export", "--to", "chrome"]])
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "no such file"),
        (b"", "is empty"),
        (b"hello\n", "not a format"),
        (b"\x89PNG\r\n", "not a format"),
    ],
)
def test_bad_input_gets_one_line(cli, tmp_path, command, content, cause):
    if content is not None:
        (tmp_path / "input.dat").write_bytes(content)
    result = cli(*command, "input.dat", code=2)
    (line,) = result.stderr.splitlines()
    assert "input.dat" in line and cause in line and result.stdout == ""


def test_an_output_that_cannot_be_written_is_named(cli, frames, tmp_path):
    (tmp_path / "taken").write_text("mine")
    assert "cannot write taken/" in cli("report", frames, "-o", "taken", code=2).stderr
    (log,) = frames.iterdir()
    assert "one of the inputs" in cli("export", frames, "--to", "chrome", "-o", log, code=2).stderr


def test_format_version_1_still_opens(cli, folder):
    shutil.copytree(FIXTURES / "recording_v1", folder)
    buffers = next(folder.glob("*.buffers.gz"))
    buffers.with_suffix("").write_bytes(gzip.decompress(buffers.read_bytes()))
    buffers.unlink()
    report = cli.json("report", folder)
    counts = {path: section["count"] for path, section in report["sections"].items()}
    assert counts == {"request": 3, "request/decode": 6, "killed": 4}
    assert report["metrics"] == {"tokens_per_s": {"value": 812.5, "count": 1, "better": "higher"}}
    assert report["sections"]["request/decode"]["suspended_ms"] > 6
    assert (report["runs"][0]["label"], report["runs"][0]["steps"], report["warnings"]) == ("v1", 3, [])
    args = {event["name"]: event.get("args") for event in cli.events(folder)}
    assert args["request"] == {"batch": 32, "shape": [1, 2.5], "warm": True, "note": None}
    assert args["cache_miss"] == {"key": "abc"}


def test_gpu_times_of_format_version_1_still_open(cli):
    report = cli.json("report", FIXTURES / "recording_v1_gpu")
    forward = report["sections"]["forward"]
    assert (forward["clock"], forward["count"], forward["host_only"]) == (
        "gpu_event",
        1,
        {"graph_capture": 2},
    )
    assert (round(forward["total_ms"]), report["warnings"]) == (10, [])
