"""INFERPROF_GPU_TRACE=A:B runs torch.profiler over those steps, with our sections mirrored into it."""

from __future__ import annotations

import os
import sys
from _thread import get_ident
from typing import Any

from inferprof import _native

# The readers know these names.
_STARTED, _STOPPING, _STEP = "inferprof.gpu_trace_started", "inferprof.gpu_trace_stopping", "inferprof.step:"


def _warn(message: str) -> None:
    print(f"inferprof: warning: {message}", file=sys.stderr)


class _Trace:
    def __init__(self, first: int, end: int) -> None:
        self.first, self.end = first, end
        self.steps_done = 0
        self.profiler: Any = None
        # The profiler belongs to the thread that started it.
        self.thread = 0

    def advance(self) -> None:
        if self.profiler is not None:
            if self.steps_done >= self.end:
                self.stop()
        elif self.steps_done >= self.end:
            self.give_up("the program had not loaded torch, or had not used its GPU")
        elif self.steps_done >= self.first and "torch.profiler" in sys.modules:
            cuda = sys.modules["torch"].cuda
            # Tracing the GPU any earlier would initialise CUDA for the program.
            if cuda.is_initialized() or cuda.device_count() == 0:
                self.start()

    def give_up(self, reason: str) -> None:
        _finish()
        _warn(f"no GPU trace of steps {self.first}:{self.end}, because {reason}; the recording goes on")

    def start(self) -> None:
        torch = sys.modules["torch"]
        # CUPTI takes one subscriber.
        if torch.autograd._profiler_enabled() or "CUDA_INJECTION64_PATH" in os.environ:
            return self.give_up("another profiler is running")
        activities = [torch.profiler.ProfilerActivity.CPU]
        if torch.cuda.is_initialized():
            activities.append(torch.profiler.ProfilerActivity.CUDA)
            # Work that was launched before the trace would show as unexplained.
            if not torch.cuda.is_current_stream_capturing():
                torch.cuda.synchronize()
        detail = os.environ.get("INFERPROF_GPU_TRACE_DETAIL", "").split(",")
        profiler = torch.profiler.profile(
            activities=activities, with_stack="stacks" in detail, record_shapes="shapes" in detail
        )
        profiler.start()
        self.profiler, self.thread = profiler, get_ident()
        _native.set_gpu_trace(True, True)
        _native.mark(_STARTED)

    def stop(self) -> None:
        if get_ident() == self.thread:
            _finish()
            _native.mark(_STOPPING)
            self.profiler.stop()
            if path := _native.gpu_trace_path():
                self.profiler.export_chrome_trace(os.fspath(path))


_trace: _Trace | None = None


def _finish() -> None:
    global _trace
    _trace = None
    _native.set_gpu_trace(False, False)


def _guarded(trace: _Trace, action: Any) -> None:
    try:
        action()
    except Exception as error:  # whatever torch objects to, the program goes on
        trace.give_up(f"torch.profiler failed with {error!r}")


def recording_began() -> None:
    global _trace
    _finish()
    if not (steps := os.environ.get("INFERPROF_GPU_TRACE")) or _native.active() is None:
        return
    first, _, end = steps.partition(":")
    if not (first.isdecimal() and end.isdecimal() and int(first) < int(end)):
        return _warn(f"INFERPROF_GPU_TRACE must be two rising step numbers, such as 10:15, not {steps!r}")
    _trace = _Trace(int(first), int(end))
    _native.set_gpu_trace(True, False)
    _guarded(_trace, _trace.advance)


def step_ended(phase: str) -> None:
    if (trace := _trace) is not None:
        if trace.profiler is not None:
            end_mirror(begin_mirror(_STEP + phase))
        trace.steps_done += 1
        _guarded(trace, trace.advance)


def recording_ends() -> None:
    if (trace := _trace) is None:
        return
    if trace.profiler is not None:
        _guarded(trace, trace.stop)
        if _trace is not None:
            trace.give_up("the recording ended before the last of them, and on another thread")
    elif trace.steps_done:
        trace.give_up(f"there were only {trace.steps_done} steps")
    _finish()


def begin_mirror(name: str) -> Any:
    mirror = sys.modules["torch.profiler"].record_function(name)
    mirror.__enter__()
    return mirror


def end_mirror(mirror: Any) -> None:
    mirror.__exit__(None, None, None)


# The profiler is the parent's.
os.register_at_fork(after_in_child=_finish)
