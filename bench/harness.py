"""What the benchmark suites share."""

import json
import operator
import subprocess
import sys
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


# A process inherits its parent's peak memory, so a small one stands between a benchmark and its command.
MEASURE = """import os, sys, time
started = time.perf_counter()
quiet = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_WRONLY, 0) for stream in (1, 2)]
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet), 0)
print([time.perf_counter() - started, usage.ru_maxrss / 1024, usage.ru_utime + usage.ru_stime])
sys.exit(os.waitstatus_to_exitcode(status))"""


def cost(command: Command) -> Cost:
    """Of the whole process, with its output thrown away."""
    return Cost(*output_json(sys.executable, "-S", "-c", MEASURE, *command))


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
