"""Changes that look quick or unchanged by a section's median, and must not pass."""

import json
import shlex
import sys
from pathlib import Path

import pytest

PRELUDE = """
import contextlib, os, sys, time
from inferprof import metric, request, section, step
is_new = sys.argv[1] == "after"
def work(name, seconds=0.004):
    with section(name):
        time.sleep(seconds)
"""
# Real sleeps on a busy machine vary, and no test here is about a few percent.
LENIENT = ["--regression-threshold", 80]

FEWER_STEPS = """
for number in range(4):
    request(number, "arrived")
    for _ in range(2 if is_new else 10):
        work("decode")
        step("decode", tokens=1)
    request(number, "finished")
"""
NO_REQUESTS = """
for number in range(20):
    work("poll")
    if not is_new:
        request(number, "arrived")
        request(number, "finished", tokens=9)
"""
STAGE_GONE = """
for _ in range(4):
    for name in ["encode", "denoise"] + ["decode"] * (not is_new):
        work(name)
"""
MORE_FAILURES = """
for number in range(10):
    with contextlib.suppress(ValueError), section("handle"):
        time.sleep(0.004)
        if number < (2 if is_new else 1):
            raise ValueError
"""
TAIL_OF_METRIC = """
for number in range(20):
    work("step")
    metric("latency_ms", 1000 if is_new and number < 8 else 10, better="lower")
"""
SLOWER_REQUESTS = """
lag = 30 if is_new else 1
for number in range(40):
    if number < 10:
        request(number, "arrived")
    work("step")
    if 0 <= number - lag < 10:
        request(number - lag, "finished", tokens=1)
"""
UNFINISHED_REQUESTS = """
for number in range(20):
    request(number, "arrived")
    work("step")
    if not is_new:
        request(number, "finished")
"""
WORKER_CRASHES = """
if worker := os.fork():
    os.waitpid(worker, 0)
else:
    for _ in range(20):
        work("step")
    assert not is_new
"""
MORE_CALLS = """
work("load")
for _ in range(100 if is_new else 15):
    work("step")
"""


def everything_said(result):
    return " ".join([result["summary"], *result["reasons"]])


@pytest.mark.parametrize(
    ("program", "flags", "code", "says"),
    [
        (FEWER_STEPS, [], 3, "a run has 8 tokens or batch items in its steps, against 40"),
        (NO_REQUESTS, [], 3, "a run has 0 completed requests, against 20"),
        (STAGE_GONE, [], 3, "decode mattered and is gone"),
        (MORE_FAILURES, [], 3, "handle raised ValueError in 6 of 30 calls, against 10%"),
        (TAIL_OF_METRIC, [], 1, "latency_ms is 3960.0% worse in its mean"),
        (SLOWER_REQUESTS, [], 1, "(mean time of a request) is"),
        (UNFINISHED_REQUESTS, [], 1, "60 of 60 requests never finished"),
        (WORKER_CRASHES, [], 1, "3 of 3 new runs lost a process to AssertionError"),
        (MORE_CALLS, ["--exclude", "load"], 3, "a run has 100 calls of step, against 15"),
    ],
    ids=lambda value: "" if "\n" in str(value) else None,
)
def test_it_is_named(cli, program, flags, code, says):
    for side in ["before", "after"] * 3:
        cli("run", "-o", side, "--", sys.executable, "-c", PRELUDE + program, side)
    assert says in everything_said(cli.json("compare", "before", "after", *LENIENT, *flags, code=code))


def test_a_stall_that_outlasts_a_part_of_a_window_counts(cli):
    events, now = [], 0
    for length in [10_000] * 400 + [2_000_000] + [10_000] * 100:
        events.append({"name": "step", "ph": "X", "pid": 1, "tid": 1, "ts": now, "dur": length})
        now += length
    Path("server.json").write_text(json.dumps(events))
    result = cli.json("compare", "server.json", "--base-end", "3s", "--start", "3s", code=3)
    assert result["sections"]["step"]["mean"]["change"] > 0.3


def result_line(**changes):
    return json.dumps({"completed": 20, "failed": 0, "output_throughput": 800} | changes) + "\n"


def test_a_key_whose_name_gives_no_direction_needs_one(cli):
    Path("before.jsonl").write_text(result_line(accept_length=4) * 3)
    Path("after.jsonl").write_text(result_line(accept_length=1) * 3)
    compare = ["compare", "before.jsonl", "after.jsonl", "--metric"]
    assert "accept_length:higher" in cli(*compare, "accept_length", code=2).stderr
    cli(*compare, "accept_length:higher", code=1)
    cli(*compare, "accept_length:lower")


def test_bench_counts_the_requests_of_every_result_that_a_run_appends(cli):
    def append(*lines):
        return f"sleep 0.05; printf %s {shlex.quote(''.join(lines))} >> results.jsonl"

    failing = result_line(completed=0, failed=20)
    commands = [append(first, result_line()) for first in (result_line(), failing)]
    result = cli.json("bench", *commands, "--metric-file", "results.jsonl", code=1)
    assert "100 of 200 requests failed, against none before" in result["summary"]


def test_result_files_do_not_hide_the_crash_of_their_run_or_share_a_folder(cli):
    for side in ("before", "after"):
        Path(side).mkdir()
        Path(side, "result.json").write_text(result_line() * 3)
    cli(
        "run", "-o", "after", "--", sys.executable, "-c", PRELUDE + "work('client'); exit(1)", "after", code=1
    )
    flags = ["--metric-file", "result.json"]
    assert "ended with exit code 1" in everything_said(cli.json("compare", "before", "after", *flags, code=3))
    assert "the same ones" in cli("compare", "after", "after", "--label", "new", *flags, code=2).stderr
