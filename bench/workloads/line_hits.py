"""Times a tight loop, and code that is no target, under the profiler named in argv. Prints each minimum."""

import copy
import json
import sys
import time
from collections.abc import Callable

ROUNDS = 100_000
DOCUMENT = {"requests": [{"id": index, "tokens": list(range(20))} for index in range(100)]}


def tight() -> int:
    total = 0
    for index in range(ROUNDS):
        total += index
        total ^= 3
    return total


def small(value: int) -> int:
    return value + 1


def many_calls() -> None:
    for index in range(ROUNDS // 2):
        small(index)


def library() -> None:
    for _ in range(5):
        copy.deepcopy(DOCUMENT)


def caller(work: Callable[[], object]) -> float:
    started = time.perf_counter_ns()
    work()
    return time.perf_counter_ns() - started


if sys.argv[1] == "line_profiler":
    from line_profiler import LineProfiler

    LineProfiler(tight, caller).enable_by_count()
times = {work.__name__: min(caller(work) for _ in range(15)) for work in (tight, many_calls, library)}
print(json.dumps({**times, "hits": 3 * ROUNDS}))
