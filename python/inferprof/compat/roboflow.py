"""The profiler interface of Roboflow's workflow engine, for `ExecutionEngine.init(…, profiler=…)`.

Each phase is also a section, and the sections inside a block are part of the trace.
"""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from typing import Any, TypeVar, cast

from inferprof import _capture, _native
from inferprof._capture import Event, TraceBuffer
from inferprof._import_hook import when_imported

__all__ = ["BaseWorkflowsProfiler", "NullWorkflowsProfiler", "WorkflowsProfiler", "execution_phase"]

F = TypeVar("F", bound=Callable[..., Any])
Categories = list[str] | None
Metadata = Mapping[str, object] | None


class WorkflowsProfiler:
    def __init__(self, max_runs_in_buffer: int | None = None) -> None:
        self._buffer = TraceBuffer(max_runs_in_buffer)
        # Compilation happens once, so later runs do not push it out.
        self._before_runs = self._trace = _capture.new_trace()
        self._run_began: int | None = None

    @classmethod
    def init(cls, max_runs_in_buffer: int | None = None, **_: object) -> WorkflowsProfiler:
        return cls(max_runs_in_buffer)

    def start_workflow_run(self) -> None:
        # The engine does not end a run that failed.
        self.end_workflow_run()
        self._trace = _capture.new_trace()
        self._buffer._runs.append(self._trace)
        self._trace._add(self._trace._event("B", "workflow_run"))
        self._run_began = _native.ticks()

    def end_workflow_run(self) -> None:
        began, self._run_began = self._run_began, None
        if began is not None:
            end = self._trace._event("E", "workflow_run")
            last = max(event["ts"] + event.get("dur", 0) for event in self._trace._events)
            if any(event["name"].endswith("_error") for event in self._trace._events):
                end["ts"] = last
            else:
                _native.add_span(_native.section("workflow_run"), began)
            self._trace._add(end)

    @contextmanager
    def profile_execution_phase(
        self, name: str, categories: Categories = None, metadata: Metadata = None
    ) -> Iterator[None]:
        # Steps run on the engine's own threads, which do not carry the context.
        with _capture.collecting(self._trace), _native.section(name, category=",".join(categories or [])):
            _native.annotate(**(metadata or {}))
            try:
                yield
            except Exception:
                _native.mark(f"{name}_error")
                raise

    def start_execution_phase(
        self, name: str, categories: Categories = None, metadata: Metadata = None
    ) -> None:
        self._add("B", name, categories, metadata)

    def end_execution_phase(
        self, name: str, categories: Categories = None, metadata: Metadata = None
    ) -> None:
        self._add("E", name, categories, metadata)

    def notify_event(self, name: str, categories: Categories = None, metadata: Metadata = None) -> None:
        self._add("I", name, categories, metadata)

    def _add(self, phase: str, name: str, categories: Categories, metadata: Metadata) -> None:
        self._trace._add(self._trace._event(phase, name, ",".join(categories or []), metadata))

    def export_trace(self) -> list[Event]:
        return self._before_runs.chrome_events() + self._buffer.chrome_events()


BaseWorkflowsProfiler = WorkflowsProfiler


class NullWorkflowsProfiler(WorkflowsProfiler):
    def start_workflow_run(self) -> None: ...

    def profile_execution_phase(
        self, name: str, categories: Categories = None, metadata: Metadata = None
    ) -> Any:
        return nullcontext()

    def _add(self, phase: str, name: str, categories: Categories, metadata: Metadata) -> None: ...


def execution_phase(
    name: str,
    categories: Categories = None,
    metadata: Metadata = None,
    profiler_parameter: str = "profiler",
    runtime_metadata: list[str] | None = None,
) -> Callable[[F], F]:
    """Makes each call a phase of the profiler given by keyword. `runtime_metadata` names more keywords."""

    def decorate(function: F) -> F:
        @functools.wraps(function)
        def phase(*args: Any, **kwargs: Any) -> Any:
            if not hasattr(profiler := kwargs.get(profiler_parameter), "profile_execution_phase"):
                return function(*args, **kwargs)
            given = {key: kwargs.get(key) for key in runtime_metadata or []}
            with cast(Any, profiler).profile_execution_phase(name, categories, {**(metadata or {}), **given}):
                return function(*args, **kwargs)

        return cast(F, phase)

    return decorate


def _register_with(module: str) -> None:
    """The engine skips a profiler that is no instance of its own base class."""
    when_imported(module, lambda: sys.modules[module].WorkflowsProfiler.register(WorkflowsProfiler))


_register_with("roboflow_workflows.execution_engine.profiling.core")
_register_with("inference.core.workflows.execution_engine.profiling.core")
