"""Prints the nanoseconds that each kind of `with` adds to an empty loop: the best of interleaved rounds."""

import asyncio
import importlib.util
import json
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from torch.profiler import ProfilerActivity, profile, record_function

import inferprof

ROUNDS = 25
REPEATS = 200_000
FOLDER = Path(sys.argv[1])


def reactor_profiler() -> Any:
    # The packages' own __init__ files import a whole media server.
    for package in ("reactor_runtime", "reactor_runtime.profiling", "reactor_runtime.profiling.backends"):
        spec = importlib.util.find_spec(package)
        assert spec is not None
        sys.modules[package] = importlib.util.module_from_spec(spec)
    from reactor_runtime.profiling.backends.file import FileProfilerBackend
    from reactor_runtime.profiling.profiler import Profiler

    return Profiler(FileProfilerBackend(str(FOLDER / "reactor")))


def empty(repeats: int) -> None:
    for _ in range(repeats):
        pass


def with_lock(repeats: int) -> None:
    lock = threading.Lock()
    for _ in range(repeats):
        with lock:
            pass


def with_section(repeats: int) -> None:
    section = inferprof.section
    for _ in range(repeats):
        with section("work"):
            pass


def with_reactor(repeats: int) -> None:
    section = reactor.section
    for _ in range(repeats):
        with section("work"):
            pass


def with_record_function(repeats: int) -> None:
    for _ in range(repeats):
        with record_function("work"):
            pass


def each(loop: Callable[[int], None], repeats: int = REPEATS) -> float:
    started = time.perf_counter_ns()
    loop(repeats)
    return (time.perf_counter_ns() - started) / repeats


async def each_in_task() -> float:
    return each(with_section)


def one_round() -> dict[str, float]:
    ns = {"empty": each(empty), "lock": each(with_lock), "off": each(with_section)}
    with inferprof.record(FOLDER):
        ns["on"] = each(with_section)
        ns["in a task"] = asyncio.run(each_in_task())
    ns["Reactor"] = each(with_reactor, REPEATS // 20)
    with profile(activities=[ProfilerActivity.CPU]):
        ns["record_function"] = each(with_record_function, REPEATS // 100)
    return ns


reactor = reactor_profiler()
rounds = [one_round() for _ in range(ROUNDS)]
best = {case: min(ns[case] for ns in rounds) for case in rounds[0]}
print(
    json.dumps({case: ns - best["empty"] for case, ns in best.items()} | {"sections": 2 * ROUNDS * REPEATS})
)
