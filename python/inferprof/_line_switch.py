"""Loads the line profiler only in a process whose environment mentions it."""

import os

_VARIABLES = (
    "INFERPROF_LINES",
    "INFERPROF_DRILL_DOWN",
    "TLLM_LINE_PROFILER_ENABLED",
    "TLLM_LINE_PROFILER_FUNCTIONS",
    "TLLM_LINE_PROFILER_PATH",
)


def start_if_asked() -> None:
    if any(map(os.environ.get, _VARIABLES)):
        from inferprof._lines import start_from_environment

        start_from_environment()
