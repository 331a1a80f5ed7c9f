"""Offers the profiler interface of Reactor's runtime. Switch by importing from here.

Sections are recorded whenever inferprof records. Unlike in Reactor, asyncio tasks keep their own paths.
"""

from __future__ import annotations

import importlib
import os
import threading
import time
from collections.abc import Callable
from enum import Enum
from typing import Any, Literal, TypeVar

from inferprof import _native, profile

__all__ = [
    "BucketPreset",
    "CudaTimingMode",
    "NoOpProfiler",
    "Profiler",
    "get_ctx",
    "get_profiler",
    "profile_fn",
    "set_profiler",
]

F = TypeVar("F", bound=Callable[..., Any])

# The reader splits names of these categories at "/", as Reactor does, and puts a timer at the top.
_SECTION = "reactor"
_TIMER = "reactor_timer"


class CudaTimingMode(Enum):
    NONE = "none"
    EVENT = "event"
    SYNC = "sync"


class BucketPreset(Enum):
    """A preset has the bounds of a histogram, in milliseconds. Files keep every sample, and need none."""

    FAST = (5, 10, 15, 20, 30, 40, 50, 75, 100, 125, 150, 200)
    INFERENCE = (25, 50, 75, 100, 125, 150, 200, 250, 300, 400, 500, 750, 1000, 1500, 2000, 3000)
    TTFF = (500, 750, *range(1000, 2001, 100), 2500, 3000, 4000, 5000, 7500, 10000, 15000)
    SLOW = (1000, 2000, 3000, 5000, 7500, 10000, 15000, 20000, 30000, 45000, 60000)


def _set_buckets(key: str, boundaries: Any) -> None:
    if boundaries is not None:
        _native.set_reactor_buckets(key, list(getattr(boundaries, "value", boundaries)))


def _gpu(mode: CudaTimingMode | str) -> Literal["event", "sync"] | None:
    # The mode is looked up by its value, so that Reactor's own enum works too.
    chosen = CudaTimingMode(getattr(mode, "value", mode))
    if chosen is CudaTimingMode.EVENT:
        return "event"
    if chosen is CudaTimingMode.SYNC:
        return "sync"
    return None


class _Section:
    """After its `with` block, a section has its time on the host in `elapsed_ms`."""

    __slots__ = ("_native", "_started", "elapsed_ms")

    def __init__(self, native: _native.Section | None) -> None:
        self._native = native
        self._started = 0.0
        self.elapsed_ms = 0.0

    def __enter__(self) -> _Section:
        if self._native is not None:
            self._native.__enter__()
            self._started = time.perf_counter()
        return self

    def __exit__(self, *exception: object) -> None:
        if self._native is not None:
            self._native.__exit__(*exception)
            self.elapsed_ms = (time.perf_counter() - self._started) * 1e3


class _Timer:
    """Times from `start` to `stop`, in whichever threads, as a top-level section."""

    def __init__(self, key: str) -> None:
        self._key = key
        self._started: int | None = None

    def start(self) -> None:
        if self._started is not None:
            raise RuntimeError(f"the timer {self._key!r} is already running")
        self._started = _native.ticks()

    def stop(self) -> None:
        if self._started is None:
            raise RuntimeError(f"the timer {self._key!r} is not running")
        started = self._started
        self._started = None
        _native.add_span(_native.section(self._key, category=_TIMER), started)

    def cancel(self) -> None:
        self._started = None


class _NoTimer:
    def start(self) -> None: ...
    def stop(self) -> None: ...
    def cancel(self) -> None: ...


class NoOpProfiler:
    def section(
        self, key: str, cuda_timing: CudaTimingMode = CudaTimingMode.NONE, bucket_boundaries: object = None
    ) -> _Section:
        return _Section(None)

    def timer(self, key: str, bucket_boundaries: object = None) -> _NoTimer:
        return _NoTimer()

    def flush(self, output_path: str | os.PathLike[str] | None = None) -> None: ...
    def shutdown(self) -> None: ...


class Profiler:
    def __init__(self) -> None:
        self._flushing = threading.Lock()

    def section(
        self, key: str, cuda_timing: CudaTimingMode = CudaTimingMode.NONE, bucket_boundaries: object = None
    ) -> _Section:
        _set_buckets(key, bucket_boundaries)
        return _Section(_native.section(key, gpu=_gpu(cuda_timing), category=_SECTION))

    def timer(self, key: str, bucket_boundaries: object = None) -> _Timer:
        _set_buckets(key, bucket_boundaries)
        return _Timer(key)

    def flush(self, output_path: str | os.PathLike[str] | None = None) -> None:
        """Write Reactor's files for this process's sections since the last flush, if there are any."""
        with self._flushing:
            _native.flush_reactor_files(output_path)

    def shutdown(self) -> None:
        self.flush()


_profiler: Profiler | NoOpProfiler = Profiler()


def get_profiler() -> Profiler | NoOpProfiler:
    return _profiler


def set_profiler(profiler: Profiler | NoOpProfiler) -> None:
    global _profiler
    _profiler = profiler


def profile_fn(section_name: str, cuda_timing: CudaTimingMode = CudaTimingMode.NONE) -> Callable[[F], F]:
    """Make each call a section. The decorator follows the recorder, whatever `set_profiler` was given."""
    return profile(section_name, gpu=_gpu(cuda_timing), category=_SECTION)


class _Context:
    def profiler(self) -> Profiler | NoOpProfiler:
        return _profiler

    def __getattr__(self, name: str) -> Any:
        try:
            real = importlib.import_module("reactor_runtime").get_ctx
        except (ImportError, AttributeError) as error:
            raise AttributeError(
                f"get_ctx().{name} needs a Reactor runtime that has get_ctx: {error}"
            ) from error
        return getattr(real(), name)


def get_ctx() -> _Context:
    """Return a context whose `profiler()` is inferprof's. Everything else is the real runtime's."""
    return _Context()
