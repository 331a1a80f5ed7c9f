"""Reading results from Python. The answers come from the same code as the commands'."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any, Literal

from inferprof import _native


class Profile:
    """What `load` returns. Each method reads the files as they are then, and gives the command's `--json`."""

    def __init__(self, paths: list[str], run: str | None, label: str | None) -> None:
        self._paths = paths
        self._selection = {"run": run, "label": label}

    def report(
        self,
        *,
        include: str | Sequence[str] = (),
        exclude: str | Sequence[str] = (),
        steady_state_skip: int | Literal["auto"] = 0,
        aggregate: bool = False,
    ) -> dict[str, Any]:
        """Section statistics of the latest run, or of all runs pooled."""
        return self._query(
            "report",
            include=include,
            exclude=exclude,
            steady_state_skip=steady_state_skip,
            aggregate=aggregate,
        )

    def analyze(
        self,
        *,
        by: Literal["section", "module", "operator", "frame"] | None = None,
        step: str | None = None,
        start: float | str | None = None,
        end: float | str | None = None,
        baseline: str | os.PathLike[str] | None = None,
        model_steps: str | None = None,
    ) -> dict[str, Any]:
        """Whether the GPU waits for the host. `start` and `end` are seconds, or text like "250ms"."""
        earlier = None if baseline is None else os.fspath(baseline)
        return self._query(
            "analyze", by=by, step=step, start=start, end=end, baseline=earlier, model_steps=model_steps
        )

    def lines(
        self, *, top: int | None = None, baseline: str | os.PathLike[str] | None = None
    ) -> dict[str, Any]:
        """Line timings and classified hotspots."""
        return self._query("lines", top=top, baseline=None if baseline is None else os.fspath(baseline))

    def _query(self, command: str, **options: object) -> dict[str, Any]:
        import json

        flags = []
        for name, given in {**self._selection, **options}.items():
            flag = "--" + name.replace("_", "-")
            if given is True:
                flags.append(flag)
            elif given is not None and given is not False:
                values = given if isinstance(given, Sequence) and not isinstance(given, str) else [given]
                flags += [f"{flag}={value}" for value in values]
        _native.flush()
        result: dict[str, Any] = json.loads(_native.query([command, *flags, "--", *self._paths]))
        return result

    def __repr__(self) -> str:
        return f"<inferprof.Profile of {', '.join(self._paths)}>"


def load(
    path: str | os.PathLike[str],
    /,
    *more: str | os.PathLike[str],
    run: str | None = None,
    label: str | None = None,
) -> Profile:
    """Open files or folders in any format that inferprof reads.

    Raises FileNotFoundError for a missing path, and ValueError for one that holds no profile.
    """
    paths = [os.path.abspath(each) for each in (path, *more)]
    _native.check_readable(paths)
    return Profile(paths, run, label)
