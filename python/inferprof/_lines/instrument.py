"""Making the probed twin of a code object, and putting it where the original is used."""

from __future__ import annotations

import gc
import json
import os
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from types import CodeType, FunctionType

from inferprof import _native
from inferprof._lines import probes
from inferprof._lines.source import Source, is_function, nested, place

MAX_FUNCTIONS = 2000


@dataclass
class Wanted:
    code: CodeType
    followed: bool = False
    """Reached by drill-down, not named by the user."""
    joins_late: bool = False
    focus: tuple[tuple[int, int], ...] = ()
    """The first and last lines of the blamed ranges, where only those matter."""


@dataclass
class Twin:
    wanted: Wanted
    code: CodeType
    name: str
    cell: int


def note(**fact: object) -> None:
    _native.note(json.dumps(fact, ensure_ascii=False).encode(errors="replace").decode())


def refuse(code: CodeType, reason: str) -> None:
    name = getattr(code, "co_qualname", code.co_name)
    note(refused={"name": name, "file": code.co_filename, "line": code.co_firstlineno, "reason": reason})


class Instruments:
    def __init__(self) -> None:
        self.twins: dict[int, Twin] = {}
        """By the id of either code object; those of different files can be equal."""
        self._refused: dict[int, CodeType] = {}
        self._calibrated = False

    def knows(self, code: CodeType) -> bool:
        return id(code) in self.twins or id(code) in self._refused

    def add(self, wishes: Iterable[Wanted]) -> list[Twin]:
        by_file: dict[str, dict[int, Wanted]] = {}
        for wanted in wishes:
            if not self.knows(wanted.code):
                by_file.setdefault(wanted.code.co_filename, {}).setdefault(id(wanted.code), wanted)
        made = [twin for file, own in by_file.items() for twin in self._add_from(file, list(own.values()))]
        for twin in made:
            self.replace_inside(twin.code)
        if made and not self._calibrated:
            self._calibrated = True
            note(cost=_measure_cost())
        return made

    def _refuse(self, wishes: list[Wanted], reason: str) -> list[Twin]:
        for wanted in wishes:
            self._refused[id(wanted.code)] = wanted.code
            refuse(wanted.code, reason)
        return []

    def _add_from(self, file: str, wishes: list[Wanted]) -> list[Twin]:
        room = max(0, MAX_FUNCTIONS - len(self.twins) // 2)
        self._refuse(wishes[room:], f"it is past the limit of {MAX_FUNCTIONS} functions")
        try:
            source = Source(file)
        except (OSError, SyntaxError, ValueError):
            return self._refuse(wishes[:room], "it has no source")
        cells = {}
        for wanted in wishes[:room]:
            node = source.functions.get(place(wanted.code))
            if node is None:
                self._refuse([wanted], "it is a lambda, generated, or no longer there in its source")
            elif (name := source.name_of(wanted.code)) is None:
                self._refuse(
                    [wanted], "its code differs from its source, which was edited or is rewritten on import"
                )
            elif place(wanted.code) not in cells:
                probed = probes.Probed(node)
                cell, *numbers = _native.add_function(len(probed.lines), wanted.joins_late)
                probed.number(*numbers)
                cells[place(wanted.code)] = cell
                where = {"name": name, "file": os.path.abspath(file), "line": wanted.code.co_firstlineno}
                how = {
                    "cell": cell,
                    "lines": probed.lines,
                    "followed": wanted.followed,
                    "focus": wanted.focus,
                }
                note(function={**where, **how, "source": source.text_of(node)})
        accepted = [wanted for wanted in wishes[:room] if id(wanted.code) not in self._refused]
        try:
            compiled = source.compile()
        except (SyntaxError, RecursionError) as error:
            return self._refuse(accepted, f"it does not compile with probes: {error}")
        made = []
        for wanted in accepted:
            name, code = compiled[place(wanted.code)]
            twin = Twin(wanted, _with_inner_functions_of(wanted.code, code), name, cells[place(wanted.code)])
            self.twins[id(wanted.code)] = self.twins[id(twin.code)] = twin
            made.append(twin)
        return made

    def replace_inside(self, code: CodeType) -> None:
        """So that functions which `code` defines from now on are probed."""
        for index, inner in enumerate(code.co_consts):
            if isinstance(inner, CodeType):
                twin = self.twins.get(id(inner))
                if twin is not None and twin.code is not inner:
                    _native.replace_constant(code.co_consts, index, inner := twin.code)
                self.replace_inside(inner)

    def replace_in_use(self, made: list[Twin], known: Iterable[FunctionType] = ()) -> None:
        """Reaches the functions that exist, and the running code that will define more."""
        if not made:
            return
        holders = gc.get_referrers(*(twin.wanted.code for twin in made))
        for function in [*known, *holders, *_frozen_functions(made)]:
            if type(function) is FunctionType and (twin := self.twins.get(id(function.__code__))):
                probes.publish(function.__globals__)
                function.__code__ = twin.code
        files = {twin.code.co_filename for twin in made}
        for *_, stack in _native.stacks(sys._current_frames, 0):
            for code, _ in stack:
                if code.co_filename in files:
                    self.replace_inside(code)
        for twin in list(self.twins.values()):
            if twin.code.co_filename in files:
                self.replace_inside(twin.code)


def _frozen_functions(made: list[Twin]) -> list[FunctionType]:
    """Servers call `gc.freeze()`, which hides what exists by then from the collector."""
    from inferprof._lines.unwrap import functions_behind, look_up

    if not gc.get_freeze_count():
        return []
    modules = {
        vars(module).get("__file__"): module
        for module in list(sys.modules.values())
        if type(module) is type(sys)
    }
    found = (look_up(modules.get(twin.code.co_filename), twin.name.split(".")) for twin in made)
    return [function for value in found for function in functions_behind(value)]


def _with_inner_functions_of(original: CodeType, probed: CodeType) -> CodeType:
    """Inner functions and classes keep their own code, which may have probes or get them later."""
    inner = {place(code): code for code in original.co_consts if isinstance(code, CodeType)}

    def kept(value: object) -> object:
        is_named = isinstance(value, CodeType) and not value.co_name.startswith("<")
        return inner.get(place(value), value) if isinstance(value, CodeType) and is_named else value

    return probed.replace(co_consts=tuple(map(kept, probed.co_consts)), co_flags=original.co_flags)


def _measure_cost() -> dict[str, float]:
    """Of one line's probe and of one call's, in cells that no function owns."""
    _, call, line = _native.add_function(1, False)
    probe_call, probe_line, rounds = _native.probe_call, _native.probe_line, range(200)

    def empty() -> bool:
        return True

    def called() -> bool:
        with probe_call(call):
            return True

    def lines() -> None:
        with probe_call(call):
            for _ in rounds:
                probe_line(line)

    def time_of(work: Callable[[], object]) -> float:
        times = []
        for _ in range(5):
            started = time.perf_counter_ns()
            work()
            times.append(time.perf_counter_ns() - started)
        return min(times) / len(rounds)

    line_ns = time_of(lines) - time_of(lambda: [None for _ in rounds])
    call_ns = time_of(lambda: [called() for _ in rounds]) - time_of(lambda: [empty() for _ in rounds])
    return {"line_ns": max(0.0, line_ns), "call_ns": max(0.0, call_ns)}


def functions_in(module: CodeType) -> list[tuple[str, CodeType]]:
    return [(name, code) for name, code in nested(module) if is_function(code)]
