"""Where a preset's sections lie in the engine's code, and when the engine is ready, for drill-down."""

from __future__ import annotations

from collections.abc import Callable
from types import CodeType, FrameType
from typing import Any, NamedTuple

# These sections hold no work of the host's own.
_NOT_HOST_WORK = ("idle", "wait", "forward")
_LAST_POSSIBLE_LINE = 1 << 30


class Milestone:
    """Something that happens once in a process, and that others wait for."""

    def __init__(self) -> None:
        self.has_happened = False
        self._actions: list[Callable[[], object]] = []

    def then(self, action: Callable[[], object]) -> None:
        if self.has_happened:
            action()
        else:
            self._actions.append(action)

    def happen(self) -> None:
        self.has_happened = True
        while self._actions:
            self._actions.pop(0)()


SERVER = Milestone()
"""The process has imported an engine's server, or is known to be about an engine's steps."""
STEADY = Milestone()
"""The engine has finished with its warm-up."""


class Place(NamedTuple):
    section: str
    code: CodeType
    namespace: dict[str, Any]
    first_line: int
    last_line: int


_functions: list[Place] = []
# The key is the calling function's file and first line, and the line of the call.
_stretches: dict[tuple[str, int, int], Place] = {}


def add_function(section: str, code: CodeType, namespace: dict[str, Any]) -> None:
    _functions.append(Place(section, code, namespace, code.co_firstlineno, _LAST_POSSIBLE_LINE))


def add_stretch(section: str, caller: FrameType) -> None:
    """Notes that `section` begins after the line that `caller` is on."""
    code, line = caller.f_code, caller.f_lineno
    place = Place(section, code, caller.f_globals, line + 1, _LAST_POSSIBLE_LINE)
    _stretches[code.co_filename, code.co_firstlineno, line] = place


def of_section(section: str) -> list[Place]:
    return [place for place in _all() if place.section == section]


def of_host_work() -> list[Place]:
    return [place for place in _all() if place.section not in _NOT_HOST_WORK]


def _all() -> list[Place]:
    """Each place ends with the call that begins the next stretch in its function."""
    places = []
    for place in [*_functions, *_stretches.values()]:
        function = (place.code.co_filename, place.code.co_firstlineno)
        ends = [key[2] for key in list(_stretches) if key[:2] == function and key[2] >= place.first_line]
        places.append(place._replace(last_line=min(ends, default=place.last_line)))
    return places
