"""What the benchmark suites share."""

import json
import operator
import os
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

ROOT = Path(__file__).resolve().parent.parent
BIN = ROOT / ".venv/bin"
WORKLOADS = ROOT / "bench/workloads"

Command = list[str | Path]


@dataclass
class Result:
    """A figure, and the bound that it has to keep."""

    what: str
    value: float
    relation: Literal["<", "<=", ">="]
    bound: float
    detail: str = ""

    @property
    def met(self) -> bool:
        compare = {"<": operator.lt, "<=": operator.le, ">=": operator.ge}[self.relation]
        return bool(compare(self.value, self.bound))


def output(*command: str | Path) -> str:
    result = subprocess.run(command, capture_output=True, text=True, cwd=ROOT)
    if result.returncode:
        raise RuntimeError(f"{command} failed:\n{result.stderr}")
    return result.stdout


def output_json(*command: str | Path) -> Any:
    return json.loads(output(*command))


@dataclass
class Cost:
    seconds: float
    peak_mib: float
    processor_seconds: float


def cost(command: Command) -> Cost:
    """Of the whole process, with its output thrown away."""
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, cwd=ROOT)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - started
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Cost(seconds, usage.ru_maxrss / 1024, usage.ru_utime + usage.ru_stime)


def best_costs(commands: list[Command], rounds: int) -> list[Cost]:
    """The least time and the most memory of each command, run in turn so that all meet the same noise."""
    runs = [[cost(command) for command in commands] for _ in range(rounds)]
    return [
        Cost(
            min(run.seconds for run in own),
            max(run.peak_mib for run in own),
            min(run.processor_seconds for run in own),
        )
        for own in zip(*runs, strict=True)
    ]
