"""The functions that a preset puts around an engine's own.

They run in every step, so each does only what its hook asks for. Nothing that goes wrong in them reaches the
engine: an expression that fails is reported, and is not tried again.
"""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import Callable
from typing import Any

from inferprof import _native
from inferprof._native import close_call, end_turn, fail_call, is_compiling, open_call, open_stretch
from inferprof._presets import mismatches, places, readers, signatures

Function = Callable[..., Any]

# The recorder and the readers know a preset's sections by this.
_CATEGORY = "preset"
# A stretch may follow a call from several places, and this many calls are enough to see them all.
_CALLERS_NOTED = 8


def wrap(function: Function, hook: dict[str, Any], preset: dict[str, Any]) -> Function:
    inner = inspect.unwrap(function)
    if inspect.isgeneratorfunction(inner) or inspect.isasyncgenfunction(inner):
        raise TypeError("it is a generator, which only --section can time")
    plan = _Plan(function, hook, preset)
    if inspect.iscoroutinefunction(inner):
        wrapper = _wrap_coroutine(function, plan)
    elif plan.is_only_section():
        wrapper = signatures.make_wrapper(_wrap_section, function, plan)
    else:
        wrapper = signatures.make_wrapper(_wrap_call, function, plan)
    if hook["section"] and inspect.isfunction(inner):
        places.add_function(hook["section"], inner.__code__, inner.__globals__)
    return functools.wraps(function)(wrapper)


def _section(name: str | None, *, on_gpu: bool) -> Any:
    return _native.section(name, category=_CATEGORY, gpu="event" if on_gpu else None) if name else None


def _any_load(*_arguments: object, **_keywords: object) -> None:
    """Makes the turn a step, of which nothing more is known."""
    _native.set_load(None, None, None, None)


class _Plan:
    """Holds what one hook does around each call."""

    def __init__(self, function: Function, hook: dict[str, Any], preset: dict[str, Any]) -> None:
        def reader(expression: str, *, sees_result: bool = False) -> readers.Reader:
            return readers.compile_reader(function, expression, sees_result=sees_result)

        self.hook = hook
        self._preset_name = preset["name"]
        self.section = _section(hook["section"], on_gpu=hook["gpu"] and not hook["then"])
        self.stretch = _section(hook["then"], on_gpu=hook["gpu"])
        self.ends_turn_before = hook["step"] in ("before", "around")
        self.ends_turn_after = hook["step"] in ("after", "around")
        self.condition = reader(hook["when"]) if hook["when"] else None
        self.stream = reader(hook["stream"]) if hook["stream"] else None
        self.before = [reader(each) for each in readers.identity_expressions(hook)]
        self.after = [reader(each, sees_result=True) for each in readers.event_expressions(hook)]
        self._load = None
        if readers.has_load(hook):
            expression = readers.load_expression(hook)
            sees_result = readers.needs_result(expression)
            self._load = reader(expression, sees_result=sees_result)
            (self.after if sees_result else self.before).append(self._load)
        elif hook["step"] and not any(map(readers.has_load, preset["hooks"])):
            self.after.append(_any_load)

    def is_only_section(self) -> bool:
        others = (self.stretch, self.hook["step"], self.condition, self.stream, self.before, self.after)
        return self.section is not None and not any(others)

    def give_up(self, reader: readers.Reader | None, error: Exception) -> None:
        """Stops using a reader. A step without its load is still a step, but a hook needs its condition."""
        if reader is self.condition:
            self.condition = lambda *_arguments, **_keywords: False
        elif reader is self.stream:
            self.stream = None
        else:
            stand_ins = [_any_load] if reader is self._load else []
            if reader in self.before:
                self.before = [each for each in self.before if each is not reader] + stand_ins
            if reader in self.after:
                self.after = [each for each in self.after if each is not reader] + stand_ins
        name = self.hook["function"]["name"]
        mismatches.report(
            self._preset_name, f"an expression for {name} raised {type(error).__name__}{_about(error)}"
        )

    def read(self, reader: readers.Reader, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        try:
            return reader(*args, **kwargs)
        except Exception as error:
            self.give_up(reader, error)
            return None


def _about(error: Exception) -> str:
    """An exception's message could quote a prompt, so only the name that was not found is given."""
    name = getattr(error, "name", None)
    return f" for {name}" if isinstance(error, (AttributeError, NameError)) and name else ""


def _wrap_section(function: Function, plan: _Plan) -> Function:
    section, polls = plan.section, plan.hook["polls"]

    def timed(*args: Any, **kwargs: Any) -> Any:
        if is_compiling():
            return function(*args, **kwargs)
        depth = open_call(section, polls)
        try:
            return function(*args, **kwargs)
        except BaseException as error:
            fail_call(depth, type(error))
            raise
        finally:
            close_call(depth)

    return timed


def _wrap_call(function: Function, plan: _Plan) -> Function:
    """This spells out what `_Plan.read` does, since every further call adds to each step."""
    section, stretch, polls = plan.section, plan.stretch, plan.hook["polls"]
    ends_turn_before, ends_turn_after = plan.ends_turn_before, plan.ends_turn_after
    callers_to_note = _CALLERS_NOTED

    def hooked(*args: Any, **kwargs: Any) -> Any:
        nonlocal callers_to_note
        reader, stream = plan.condition, None
        try:
            applies = not is_compiling() and (reader is None or reader(*args, **kwargs))
            if applies:
                if ends_turn_before:
                    end_turn()
                for reader in plan.before:
                    reader(*args, **kwargs)
                if (reader := plan.stream) is not None:
                    stream = reader(*args, **kwargs)
        except Exception as error:
            applies = reader is not plan.condition
            plan.give_up(reader, error)
        if not applies:
            return function(*args, **kwargs)

        if section is None:
            returned = function(*args, **kwargs)
        else:
            depth = open_call(section, polls, stream)
            try:
                returned = function(*args, **kwargs)
            except BaseException as error:
                fail_call(depth, type(error))
                raise
            finally:
                close_call(depth)

        for reader in plan.after:
            try:
                reader(returned, *args, **kwargs)
            except Exception as error:
                plan.give_up(reader, error)
        if ends_turn_after:
            end_turn()
        if stretch is not None:
            open_stretch(stretch, section is None)
            if callers_to_note and (caller := sys._getframe().f_back):
                callers_to_note -= 1
                places.add_stretch(plan.hook["then"], caller)
        return returned

    return hooked


def _wrap_coroutine(function: Function, plan: _Plan) -> Function:
    """Other tasks run while a coroutine waits, so its section stands alone and holds no others."""

    async def hooked(*args: Any, **kwargs: Any) -> Any:
        if plan.condition and not plan.read(plan.condition, args, kwargs):
            return await function(*args, **kwargs)
        if plan.ends_turn_before:
            end_turn()
        for reader in plan.before:
            plan.read(reader, args, kwargs)
        start, raised = _native.ticks(), None
        try:
            returned = await function(*args, **kwargs)
        except BaseException as error:
            raised = type(error)
            raise
        finally:
            if plan.section is not None:
                _native.add_span(plan.section, start, raised)
        for reader in plan.after:
            plan.read(reader, (returned, *args), kwargs)
        if plan.ends_turn_after:
            end_turn()
        return returned

    return hooked
