"""Writes a file of the format NAME with SIZE units of made-up work into the working folder, as `input`."""

import json
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

# The tests have most of the formats, in modules that have no types.
sys.path.insert(0, str(Path(__file__).parents[2] / "tests/analyze"))
formats = import_module("other_formats")
traces = import_module("traces")


def kineto(size: int, describe: Callable[[Any, int], None]) -> bytes:
    trace = traces.Trace()
    for index in range(size):
        describe(trace, index)
    text: str = trace.text()
    return text.encode()


def thread_for_each_request(size: int) -> bytes:
    def describe(trace: Any, index: int) -> None:
        trace.section("request", index * 1000, 510, tid=100 + index)
        trace.kernel("gemm", index * 1000 + 500, 30, tid=100 + index)

    return kineto(size, describe)


def deep_nesting(size: int) -> bytes:
    def describe(trace: Any, index: int) -> None:
        trace.section("request", index * 10, (size - index) * 10).kernel("gemm", index * 10 + 4, 3)

    return kineto(size, describe)


def overlapping_annotations(size: int) -> bytes:
    def describe(trace: Any, index: int) -> None:
        trace.section("request", index * 10, size * 5).kernel("gemm", index * 10 + 4, 3)

    return kineto(size, describe)


def nsys(size: int) -> bytes:
    def rows(start: int, length: int, **more: int) -> list[dict[str, int]]:
        return [
            {"start": id * 10_000 + start, "end": id * 10_000 + start + length, "correlationId": id, **more}
            for id in range(1, size + 1)
        ]

    process = 9 << 24
    tables = {
        "StringIds": [{"id": 1, "value": "gemm"}, {"id": 2, "value": "cudaLaunchKernel"}],
        "CUPTI_ACTIVITY_KIND_RUNTIME": rows(0, 2000, globalTid=process + 1, nameId=2),
        "CUPTI_ACTIVITY_KIND_KERNEL": rows(
            3000, 4000, globalPid=process, deviceId=0, streamId=7, shortName=1
        ),
    }
    return Path(traces.nsys("made.db", tables)).read_bytes()


def cb_timing(size: int) -> bytes:
    records = [
        {"phase": phase, "start": index + offset, "duration": 0.4}
        for index in range(size)
        for phase, offset in (("cpu", 0), ("gpu", 0.5))
    ]
    return json.dumps({"generation_start": 0, "records": records}).encode()


def reactor(size: int) -> bytes:
    sections = {f"part{index}": {"samples": [0.001] * 10} for index in range(size)}
    return json.dumps({"timestamp": 1.0, "total_sections": size, "sections": sections}).encode()


def summary(size: int) -> bytes:
    rows = [f"part{index},5,1,1,2,3,4\n" for index in range(size)]
    return "".join(["section_path,count,mean_ms,p50_ms,p90_ms,p99_ms,max_ms\n", *rows]).encode()


def line_profiler(size: int) -> bytes:
    functions = [
        f"Total time: 0.001 s\nFile: gone.py\nFunction: f{index} at line {2 * index + 1}\n\n"
        f"Line #      Hits         Time  Per Hit   % Time  Line Contents\n{'=' * 62}\n"
        f"{2 * index + 1:>6}                                           def f{index}():\n"
        f"{2 * index + 2:>6}        10    1000000.0 100000.0    100.0      work()\n\n"
        for index in range(size)
    ]
    return "".join(["Timer unit: 1e-09 s\n\n", *functions]).encode()


def other_format(name: str, size: int) -> bytes:
    content: bytes = getattr(formats, name)(steps=formats.make_steps(size))
    return content


name, size = sys.argv[1], int(sys.argv[2])
Path("made.db").unlink(missing_ok=True)
Path("input").write_bytes(globals()[name](size) if name in globals() else other_format(name, size))
