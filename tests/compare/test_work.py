"""A pass means the same work, done successfully, and no slower as a whole. These use real recordings."""

import asyncio
import contextlib
import json
import os
import shlex
import subprocess
import sys
import time
from pathlib import Path

import pytest

import inferprof

# Real sleeps on a busy machine vary, and no test here is about a few percent.
LENIENT = ["--regression-threshold", 100]
SERVER = """
import os, sys, time, inferprof
fault = sys.argv[1]
time.sleep(1 if fault == "slow start" else 0)
for request in range(20):
    if fault == "crash" and request == 19:
        raise MemoryError
    if fault == "killed" and request == 19:
        os.kill(os.getpid(), 9)
    if fault == "gives up" and request == 19:
        break
    try:
        with inferprof.section("request"):
            if fault == "raises" and request % 2:
                raise KeyError("a prompt".upper())
            time.sleep(0.004)
    except KeyError:
        pass
    time.sleep(0.02 if fault == "dawdles" else 0)
"""


def record(cli, side, fault, runs=3):
    command = [cli.path, "run", "-o", side, "--", sys.executable, "-c", SERVER, fault]
    for _ in range(runs):
        subprocess.run(command, capture_output=True)
    return side


@pytest.fixture(scope="module")
def before(cli, tmp_path_factory):
    return record(cli, tmp_path_factory.mktemp("before"), "none")


@pytest.mark.parametrize(
    ("fault", "code", "says"),
    [
        ("none", 0, "Pass"),
        ("crash", 1, "3 of 3 new runs ended with exit code 1, against none before"),
        ("killed", 1, "exit code 137"),
        ("raises", 1, "request raised KeyError in 30 of 60 calls"),
        ("gives up", 3, "a run has 19 calls of request, against 20 before"),
        ("dawdles", 1, "regressed: see (time outside all sections)"),
        ("slow start", 1, "(whole command) is"),
    ],
)
def test_a_fault_is_named_against_recordings_and_against_their_baseline(cli, before, fault, code, says):
    record(cli, "after", fault)
    cli("report", before, "--save-baseline", "baselines", "--summary-only")
    for baseline in (before, "baselines"):
        printed = cli("compare", baseline, "after", *LENIENT, code=code).stdout
        assert says in " ".join(printed.split())
    # An exception's message may hold a user's text, so only its type is kept.
    assert not any(b"A PROMPT" in path.read_bytes() for path in Path("after").iterdir() if path.is_file())


def test_a_run_that_fails_before_it_records_still_counts(cli, before):
    cli("run", "-o", "after", "--", "false", code=1)
    assert "every run failed before" in cli("compare", before, "after", code=2).stderr
    record(cli, "after", "none")
    assert "1 of 4 new runs ended" in cli.json("compare", before, "after", *LENIENT, code=3)["reasons"][0]
    assert len(cli.json("report", "after", "--aggregate")["runs"]) == 3


def test_a_report_says_how_its_run_ended(cli):
    record(cli, "after", "crash", runs=1)
    assert cli.json("report", "after")["runs"][0]["exit"]["code"] == 1
    assert "ended with exit code 1" in cli("report", "after").stdout
    (exit_file,) = Path("after").glob("*.exit")
    exit_file.write_text("{")
    assert "does not say how its run ended" in cli.json("report", "after")["warnings"][0]


def test_a_crash_is_known_without_a_launcher(cli, before):
    variables = os.environ | {"INFERPROF_DIR": "by_variable"}
    subprocess.run([sys.executable, "-c", SERVER, "crash"], env=variables, capture_output=True)
    with contextlib.suppress(MemoryError), inferprof.record("by_block"), inferprof.section("request"):
        raise MemoryError
    for side in ("by_variable", "by_block"):
        assert "ended with MemoryError" in cli.json("compare", before, side, code=1)["summary"]


def test_every_kind_of_section_notes_its_exception_and_none_its_orderly_end(cli):
    from inferprof.compat.reactor import get_profiler

    @inferprof.profile("function")
    def function(error):
        if error:
            raise error

    @inferprof.profile("generator")
    def generator(error):
        yield function(error)

    @inferprof.profile("coroutine")
    async def coroutine(error):
        function(error)

    def reactor(error):
        with get_profiler().section("reactor"):
            function(error)

    for side, error in [("before", None), ("after", ValueError)]:
        with inferprof.record(side):
            for call in (
                function,
                lambda it: list(generator(it)),
                lambda it: asyncio.run(coroutine(it)),
                reactor,
            ):
                with contextlib.suppress(ValueError):
                    call(error)
            with contextlib.suppress(SystemExit), inferprof.section("exits"):
                sys.exit(0) if error else None
    sections = cli.json("compare", "before", "after", code=1)["sections"]
    failing = {path for path, row in sections.items() if row["decided_by"] == "failures" and "/" not in path}
    assert failing == {"function", "generator", "coroutine", "reactor"}


def test_a_function_that_a_preset_times_notes_its_exception(cli):
    Path("engine.py").write_text("def schedule(fails):\n    if fails:\n        raise LookupError\n")
    Path("own.toml").write_text(
        'name = "own"\n[[hook]]\nfunction = "engine::schedule"\nsection = "schedule"\n'
    )
    program = (
        "import contextlib, sys, engine\nwith contextlib.suppress(LookupError): engine.schedule(sys.argv[1])"
    )
    for side, fails in [("before", ""), ("after", "yes")]:
        cli("run", "-o", side, "--preset", "own.toml", "--", sys.executable, "-c", program, fails)
    assert "schedule raised LookupError" in cli.json("compare", "before", "after", code=1)["summary"]


def test_a_median_does_not_hide_samples_of_a_metric_that_are_zero(cli):
    for side, failing in [("before", 0), ("after", 4)]:
        with inferprof.record(side):
            for request in range(10):
                inferprof.metric("tokens_per_s", 0 if request < failing else 800, better="higher")
    assert "tokens_per_s is zero in 4 of 10" in cli.json("compare", "before", "after", code=1)["summary"]


def test_a_recording_of_version_1_passes_with_notes(cli):
    fixtures = Path(__file__).parents[1] / "fixtures"
    result = cli.json(
        "compare", fixtures / "baseline_v1", fixtures / "recording_v1_gpu", "--regression-threshold", 50
    )
    assert any("outside its sections" in warning for warning in result["warnings"])


def write_trace(path, lengths_and_gaps):
    events, now = [], 0
    for length, gap in lengths_and_gaps:
        events.append({"name": "step", "ph": "X", "pid": 1, "tid": 1, "ts": now, "dur": length})
        now += length + gap
    Path(path).write_text(json.dumps(events))
    return path


@pytest.mark.parametrize(
    ("later", "code", "says"),
    [
        ((10_000, 0), 0, "5 parts of the new window against 5"),
        ((13_000, 0), 1, "step is 30.0% worse"),
        ((10_000, 5_000), 3, "less traffic would also explain"),
    ],
)
def test_two_windows_of_one_run(cli, later, code, says):
    trace = write_trace("server.json", [(10_000, 0)] * 300 + [later] * 500)
    printed = cli("compare", trace, "--base-end", "3s", "--start", "3s", code=code).stdout
    assert says in " ".join(printed.split())
    assert "overlap" in cli("compare", trace, "--base-end", "3s", code=2).stderr


def test_windows_of_a_server_are_compared_at_equal_load(cli, folder):
    def serve(batches, seconds_for_each):
        for batch in batches * 12:
            with inferprof.section("forward"):
                time.sleep(batch * seconds_for_each)
            inferprof.step("decode", batch=batch)
        with inferprof.section("idle"):
            time.sleep(0.2)
        return time.monotonic() - began - 0.1

    with inferprof.record(folder):
        began = time.monotonic()
        light = serve([1, 1, 1, 8], 0.001)
        busy = serve([1, 8, 8, 8], 0.001)
        serve([1, 1, 1, 8], 0.004)
    baseline = ["compare", folder, *LENIENT, "--base-end", light]
    busier = cli.json(*baseline, "--start", light, "--end", busy)
    assert busier["sections"]["forward"]["change"] > 1
    assert cli.json(*baseline, "--start", busy, code=1)["whole"]["(step time at equal load)"]["change"] > 1


def test_an_undecided_bench_says_how_many_more_runs_it_needs(cli):
    # The rate swings by a fifth from run to run, in the opposite way on each side.
    program = """
import os, sys, inferprof
open(sys.argv[1], "a").write(".")
inferprof.metric("rate", [90, 110][(os.path.getsize(sys.argv[1]) + len(sys.argv[1])) % 2], better="higher")
"""
    commands = [shlex.join([sys.executable, "-c", program, name]) for name in ("a", "bb")]
    result = cli.json("bench", *commands, "--max-runs", 6, code=3)
    assert result["runs"]["new"] == 6 and any("rate may be up to" in it for it in result["reasons"])
    expected = f"About {result['more_runs']} more" if result["more_runs"] else "near the threshold"
    assert expected in " ".join([result["summary"], *result["reasons"]])
