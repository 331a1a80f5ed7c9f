"""A report reads a log in stretches. An export reads it whole, and so gives the figures to expect."""

import json
import os
import pty
import re
import subprocess
import sys
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import duckdb
import numpy as np
import pytest

import inferprof

ROUNDS = 150_000
LONG_RECORDING = Path(__file__).parents[2] / "bench/workloads/long_recording.py"
COUNTS = {
    "serve": 1,
    "serve/turn": ROUNDS,
    "serve/turn/prefill": ROUNDS // 50,
    "serve/turn/decode": ROUNDS - ROUNDS // 50,
    "serve/gather": ROUNDS // 10,
    "serve/gather/fetch": ROUNDS // 5,
    "serve/gather/fetch/parse": ROUNDS // 5,
    "poll": ROUNDS,
    "poll/read": ROUNDS,
}


@pytest.fixture(scope="module")
def server(record_server):
    return record_server(ROUNDS)


def counts(report):
    return {
        path: section["count"] for path, section in report["sections"].items() if not path.startswith("gc")
    }


def test_counts_and_self_times_are_those_of_the_whole_run(cli, server):
    report = cli.json("report", server)
    assert (counts(report), report["warnings"], report["percentile_error"]) == (COUNTS, [], 0)
    assert report["metrics"]["index"] == {"value": (ROUNDS - 10) / 2, "count": ROUNDS // 10, "better": None}
    flames = json.loads(cli("export", server, "--to", "speedscope").stdout)
    frames, (profile,) = flames["shared"]["frames"], flames["profiles"]
    for stack, self_ns in zip(profile["samples"], profile["weights"], strict=True):
        path = "/".join(frames[index]["name"] for index in stack)
        assert report["sections"][path]["self_ms"] == pytest.approx(self_ns / 1e6, rel=1e-3), path


def test_steps_keep_their_lengths_and_their_sections(cli, server):
    report = cli.json("report", server)
    ends = sorted(
        (event["ts"], event["args"]["phase"]) for event in cli.events(server) if event.get("cat") == "step"
    )
    lengths = defaultdict(list)
    for (start, _), (end, phase) in pairwise(ends):
        lengths[phase].append((end - start) / 1000)
    decode = next(phase for phase in report["steps"] if phase["phase"] == "decode")
    assert (report["runs"][0]["steps"], decode["count"]) == (ROUNDS, len(lengths["decode"]))
    assert decode["total_ms"] == pytest.approx(sum(lengths["decode"]), abs=1e-3)
    in_steps = decode["sections"]["serve/turn/decode"]["mean_ms"] * decode["count"]
    assert in_steps == pytest.approx(report["sections"]["serve/turn/decode"]["self_ms"], rel=1e-6)


def test_requests_keep_all_their_steps(cli, server):
    requests = cli.json("report", server)["requests"]
    assert (requests["finished"], requests["output_tokens"]) == (ROUNDS // 50, ROUNDS)
    assert requests["inter_token"]["count"] == ROUNDS - ROUNDS // 50


def test_a_phase_and_a_warm_up_reach_over_many_stretches(cli, server):
    assert (
        cli.json("report", server, "--phase", "prefill")["sections"]["serve/turn/prefill"]["count"]
        == ROUNDS // 50
    )
    skip = ROUNDS // 2
    expected = {path: count - skip if count > skip else count for path, count in COUNTS.items()}
    assert counts(cli.json("report", server, "--steady-state-skip", skip)) == expected


def fill(count):
    for _ in range(count):
        with inferprof.section("filler"):
            pass


def test_a_thread_with_no_more_steps_than_the_warm_up_keeps_them_all(folder):
    with inferprof.record(folder):
        for _ in range(6):
            fill(200_000)
            inferprof.step("decode")
    counted = [inferprof.load(folder).report(steady_state_skip=skip)["steps"][0]["count"] for skip in (4, 6)]
    assert counted == [2, 6]


def test_a_thread_that_stops_stepping_leaves_the_steps_of_others_whole(folder):
    def stop_stepping():
        inferprof.step("load")
        fill(2_000_000)

    with inferprof.record(folder), ThreadPoolExecutor() as pool:
        for index in range(4):
            with inferprof.section("forward"):
                pass
            if index == 2:
                pool.submit(stop_stepping).result()
            inferprof.step("decode")
    assert inferprof.load(folder).report(phase="decode")["sections"]["forward"]["count"] == 4


def test_a_warm_up_is_found_late_in_a_run_and_in_a_sketched_section(folder):
    with inferprof.record(folder):
        fill(10_100_000)
        for index in range(5000):
            with inferprof.section("infer"):
                if index < 60:
                    time.sleep(0.002)
    assert 60 <= inferprof.load(folder).report(steady_state_skip="auto")["steady_state_skip"] < 1000


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    """Holds just more sections than are kept exactly."""
    folder = tmp_path_factory.mktemp("many")
    subprocess.run([sys.executable, LONG_RECORDING, folder, "10400000"], check=True)
    return folder


def test_past_ten_million_sections_only_percentiles_are_estimates(cli, many):
    report = cli.json("report", many)
    assert 0 < report["percentile_error"] <= 0.005 and "within 0.4%" in cli("report", many).stdout
    cli("export", many, "--to", "parquet", "-o", "tables")
    query = (
        "SELECT path, list(duration_ns) FROM 'tables/spans.parquet' WHERE path LIKE 'stage 3%' GROUP BY path"
    )
    rows = duckdb.sql(query).fetchall()
    assert len(rows) == 25
    for path, durations in rows:
        section, exact = report["sections"][path], np.array(durations) / 1e6
        assert (section["count"], section["max_ms"]) == (len(exact), exact.max())
        assert section["total_ms"] == pytest.approx(exact.sum(), abs=1e-6)
        ours = [section[key] for key in ("p50_ms", "p90_ms", "p99_ms")]
        assert ours == pytest.approx(
            np.percentile(exact, [50, 90, 99]), rel=report["percentile_error"] + 1e-9
        )


def test_the_report_and_the_page_need_far_less_memory_than_the_sections_would(cli, many, peak_mib):
    assert peak_mib("report", many, "--steady-state-skip", "auto") < 250
    assert peak_mib("report", many, "--html", "page.html") < 300
    page = Path("page.html").read_text()
    assert "the timeline shows only the last" in page and "stage 7" in page


def test_a_long_read_shows_its_progress_on_a_terminal(cli, many):
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(
        [cli.path, "report", many], stdout=subprocess.DEVNULL, stderr=theirs, env=environment
    ):
        os.close(theirs)
        shown = b""
        with suppress(OSError):
            while chunk := os.read(ours, 4096):
                shown += chunk
    os.close(ours)
    assert len(set(re.findall(rb"(\d+)% of", shown))) > 2


def test_run_gives_its_summary_at_any_size(cli, folder):
    result = cli("run", "-o", folder, "--", sys.executable, LONG_RECORDING, folder, 14_400_000)
    assert sum(file.stat().st_size for file in folder.iterdir()) > 64 << 20
    assert "72,000" in result.stderr and "stage" in result.stderr
