"""Each reader on a usual file and on one of ten times the size, and on that under a cap on memory."""

import resource
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from harness import BIN, WORKLOADS, Result, best_costs

USUAL_SIZE = 20_000
# Each format of `made_up_files.py` comes with the command that does the most with it.
COMMANDS = {
    "thread_for_each_request": "analyze",
    "deep_nesting": "analyze",
    "overlapping_annotations": "analyze",
    "nsys": "analyze",
    "rocprof_v1": "analyze",
    "rocprofv3_json": "analyze",
    "rocpd": "analyze",
    "xplane": "analyze",
    "cb_timing": "analyze",
    "reactor": "report",
    "summary": "report",
    "line_profiler": "lines",
}
ADDRESS_SPACE = 256 << 20


def write(folder: Path, name: str, size: int) -> Path:
    folder.mkdir(exist_ok=True)
    subprocess.run([BIN / "python", WORKLOADS / "made_up_files.py", name, str(size)], cwd=folder, check=True)
    return folder / "input"


def under_cap(command: str, path: Path) -> tuple[int, float]:
    """Returns the exit code and the seconds."""
    started = time.perf_counter()
    result = subprocess.run(
        [BIN / "inferprof", command, path],
        capture_output=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (ADDRESS_SPACE, ADDRESS_SPACE)),
    )
    return result.returncode, time.perf_counter() - started


def ten_times(scratch: Path) -> Iterator[Result]:
    for name, command in COMMANDS.items():
        files = [write(scratch / str(size), name, size) for size in (USUAL_SIZE, 10 * USUAL_SIZE)]
        usual, large = best_costs([[BIN / "inferprof", command, file] for file in files], rounds=2)
        detail = (
            f"{files[1].stat().st_size / 1e6:.0f} MB in {large.seconds:.2f} s and {large.peak_mib:.0f} MiB"
        )
        # Sorting and the processor's caches allow a linear reader somewhat more than ten times.
        yield Result(f"{name}: ten times the size, time", large.seconds / usual.seconds, "<=", 20, detail)
        code, seconds = under_cap(command, files[1])
        detail = f"exit code {code} after {seconds:.2f} s"
        yield Result(f"{name}: read or refused in 256 MiB", code in (0, 2), ">=", 1, detail)
