"""How often `inferprof bench` decides, and rightly, on real runs that are drawn from a pool."""

import json
import random
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

from harness import BIN, ROOT, WORKLOADS, Command, Result, output

PLANTED = 0.15
# `inferprof bench` has this default.
MAX_RUNS = 20
TRIALS = 1000

Pair = tuple[int, int]


def record_pool(folder: Path, command: Command, rounds: int) -> None:
    """Each round is two unchanged runs and a slowed one, so that a run has neighbours of both kinds."""
    for _ in range(rounds):
        for share in (0, 0, PLANTED):
            output(BIN / "inferprof", "run", "-o", folder, "--", *command, str(share))


def neighbours(rounds: int) -> tuple[list[Pair], list[Pair]]:
    """Returns the unchanged and the slowed pairs. As in `bench`, either side of a pair may have run first."""
    firsts = range(0, 3 * rounds, 3)
    unchanged = [pair for first in firsts for pair in ((first, first + 1), (first + 1, first))]
    slowed = [(first + 1, first + 2) for first in firsts] + [(first, first - 1) for first in firsts[1:]]
    return unchanged, slowed


def replay(folder: Path, pairs: list[Pair]) -> list[Any]:
    generator = random.Random(0)
    trials = "".join(json.dumps(generator.choices(pairs, k=MAX_RUNS)) + "\n" for _ in range(TRIALS))
    command: Command = ["cargo", "run", "--quiet", "-p", "inferprof-query", "--example", "resample", folder]
    printed = subprocess.run(command, input=trials, stdout=subprocess.PIPE, text=True, cwd=ROOT, check=True)
    return [json.loads(line) for line in printed.stdout.splitlines()]


def percent(trials: list[Any], result: str) -> float:
    return 100 * sum(trial["result"] == result for trial in trials) / len(trials)


def rates(name: str, folder: Path, rounds: int) -> Iterator[Result]:
    unchanged, slowed = (replay(folder, pairs) for pairs in neighbours(rounds))

    def runs(trials: list[Any]) -> str:
        return f"a median of {median(trial['runs'] for trial in trials):g} runs a side"

    doubts = Counter(doubt for trial in unchanged for doubt in trial["doubts"]).most_common(3)
    yield Result(f"gate, {name}: false alarms, %", percent(unchanged, "regression"), "<=", 1)
    detail = f"{runs(unchanged)}; in doubt: {dict(doubts)}"
    yield Result(f"gate, {name}: unchanged passes, %", percent(unchanged, "pass"), ">=", 85, detail)
    detail = f"{runs(slowed)}; {percent(slowed, 'pass'):.1f}% pass"
    yield Result(f"gate, {name}: +15% found, %", percent(slowed, "regression"), ">=", 90, detail)


def demo(scratch: Path) -> Iterator[Result]:
    rounds = 30
    output("scripts/side-environment", "demo")
    record_pool(scratch, ["target/demo/bin/python", WORKLOADS / "slowed_demo.py"], rounds)
    yield from rates("the demo", scratch, rounds)


def server(scratch: Path) -> Iterator[Result]:
    rounds = 16
    output(sys.executable, "tests/engines/programs/tiny_model.py", scratch / "model")
    offline: Command = [
        "unshare",
        "--map-root-user",
        "--net",
        sys.executable,
        "tests/gpu/programs/loopback_only.py",
    ]
    command = [*offline, sys.executable, WORKLOADS / "served_once.py", scratch / "model"]
    record_pool(scratch / "pool", command, rounds)
    yield from rates("transformers' server", scratch / "pool", rounds)
