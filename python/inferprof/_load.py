"""Reading results from Python. The answers come from the same code as the commands'."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

from inferprof import _native

if TYPE_CHECKING:
    from concurrent.futures import Executor


def _all_or_named(choice: bool | str | Sequence[str]) -> list[str | None]:
    """True stands for all, which the native side knows as None."""
    if isinstance(choice, bool):
        return [None] if choice else []
    return [choice] if isinstance(choice, str) else list(choice)


def _text(value: object) -> str | None:
    """Spell a value for the parsers that the commands use too, so that both accept the same values."""
    return None if value is None or value is False else f"{value}"


def _texts(values: object) -> list[str]:
    if isinstance(values, Sequence) and not isinstance(values, str):
        return [f"{value}" for value in values]
    text = _text(values)
    return [] if text is None else [text]


def _path(path: str | os.PathLike[str] | None) -> str | None:
    return None if path is None else os.fspath(path)


def _do_job(job: bytes) -> bytes:
    """Reduce one file to its summary. An executor's workers find this function by its name."""
    return _native.do_job(job)


class Profile:
    """`load` returns this. Each method reads the files as they are then, and gives a command's `--json`."""

    def __init__(
        self, paths: list[str], run: str | None, label: str | None, executor: Executor | None = None
    ) -> None:
        self._paths = paths
        self._run = run
        self._label = label
        self._executor = executor

    def report(
        self,
        *,
        include: str | Sequence[str] = (),
        exclude: str | Sequence[str] = (),
        steady_state_skip: int | Literal["auto"] = 0,
        aggregate: bool = False,
        phase: str | None = None,
        process: str | int | None = None,
        start: float | str | None = None,
        end: float | str | None = None,
        last: float | str | None = None,
    ) -> dict[str, Any]:
        """Return the section statistics of the latest run, or of all runs pooled."""
        return self._query(
            "report",
            include=_texts(include),
            exclude=_texts(exclude),
            steady_state_skip=_text(steady_state_skip),
            aggregate=bool(aggregate),
            phase=_text(phase),
            process=_text(process),
            start=_text(start),
            end=_text(end),
            last=_text(last),
        )

    def analyze(
        self,
        *,
        by: Literal["section", "module", "operator", "frame"] | None = None,
        step: str | None = None,
        start: float | str | None = None,
        end: float | str | None = None,
        last: float | str | None = None,
        baseline: str | os.PathLike[str] | None = None,
        model_steps: str | None = None,
    ) -> dict[str, Any]:
        """Say whether the GPU waits for the host. Times are seconds, or text like "250ms" or "5m"."""
        return self._query(
            "analyze",
            by=_text(by),
            step=_text(step),
            start=_text(start),
            end=_text(end),
            last=_text(last),
            baseline=_path(baseline),
            model_steps=_text(model_steps),
        )

    def whatif(
        self,
        *,
        graph: bool | str | Sequence[str] = False,
        graph_pieces: bool = False,
        no_sync: bool | str | Sequence[str] = False,
        pinned: bool = False,
        overlap: str | Sequence[str] = (),
        faster: Mapping[str, float] | None = None,
        no_profiler: bool = False,
        step: str | None = None,
        start: float | str | None = None,
        end: float | str | None = None,
        last: float | str | None = None,
    ) -> dict[str, Any]:
        """Return what the changes would gain, or without any the ranking of the fixes that apply."""
        return self._query(
            "whatif",
            graph=_all_or_named(graph),
            graph_pieces=graph_pieces,
            no_sync=_all_or_named(no_sync),
            pinned=pinned,
            overlap=_all_or_named(overlap),
            faster=[f"{name}={factor}" for name, factor in (faster or {}).items()],
            no_profiler=no_profiler,
            step=step,
            start=_text(start),
            end=_text(end),
            last=_text(last),
        )

    def explain(
        self,
        *,
        step: int | None = None,
        request: str | int | None = None,
        phase: str | None = None,
        process: str | int | None = None,
        start: float | str | None = None,
        end: float | str | None = None,
        last: float | str | None = None,
    ) -> dict[str, Any]:
        """Return the steps that were slow for their load with their causes, or what delayed one request."""
        return self._query(
            "explain",
            step=_text(step),
            request=_text(request),
            phase=_text(phase),
            process=_text(process),
            start=_text(start),
            end=_text(end),
            last=_text(last),
        )

    def lines(
        self,
        *,
        top: int | None = None,
        baseline: str | os.PathLike[str] | None = None,
        phase: str | None = None,
        process: str | int | None = None,
    ) -> dict[str, Any]:
        """Return the line timings and the classified hotspots."""
        return self._query(
            "lines", top=_text(top), baseline=_path(baseline), phase=_text(phase), process=_text(process)
        )

    def _query(
        self, question: Literal["report", "analyze", "whatif", "explain", "lines"], **arguments: object
    ) -> dict[str, Any]:
        # A program that only records does not pay for this import.
        import json

        _native.flush()
        map_jobs = None if self._executor is None else functools.partial(self._executor.map, _do_job)
        text = _native.query(
            question, self._paths, _text(self._run), _text(self._label), map_jobs, **arguments
        )
        result: dict[str, Any] = json.loads(text)
        return result

    def __repr__(self) -> str:
        return f"<inferprof.Profile of {', '.join(self._paths)}>"


def load(
    path: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    /,
    *more: str | os.PathLike[str],
    run: str | None = None,
    label: str | None = None,
    executor: Executor | None = None,
) -> Profile:
    """Open files or folders in any format that inferprof reads.

    With an `executor`, its workers read the files of a run. They need inferprof, and must see the same paths.

    Raises FileNotFoundError for a missing path, and ValueError for one that holds no profile.
    """
    first = [path] if isinstance(path, (str, bytes, os.PathLike)) else list(path)
    paths = [os.path.abspath(each) for each in (*first, *more)]
    _native.check_readable(paths)
    return Profile(paths, run, label, executor)
