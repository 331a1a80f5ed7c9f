"""Stands between a profiled function and what it awaits, to tell the time that runs from the time suspended."""

from __future__ import annotations

import sys
import types
from collections.abc import Generator
from typing import Any

from inferprof._native import is_compiling, resume_frame, suspend_frame
from inferprof._resuming import resume_timed


class _Pauses:
    __slots__ = ("_frame",)

    def __init__(self) -> None:
        """Of the profiled function that called our caller, perhaps through a comprehension."""
        frame = sys._getframe(2)
        while frame.f_code.co_name.startswith("<") and frame.f_back is not None:
            frame = frame.f_back
        self._frame = id(frame)

    def __enter__(self) -> None:
        resume_frame(self._frame)

    def __exit__(self, raised: object, *_: object) -> None:
        if raised is None:
            suspend_frame(self._frame)


_drive = types.coroutine(lambda inner, pauses: (yield from resume_timed(inner, pauses)))


# The language itself delegates, so that every kind of operand and every error stays as it was.
async def _awaiting(awaitable: Any) -> Any:
    return await awaitable


@types.coroutine
def _yielding(iterable: Any) -> Generator[Any, Any, Any]:
    return (yield from iterable)


def await_(awaitable: Any) -> Any:
    return _drive(_awaiting(awaitable), _Pauses())


def yield_from(iterable: Any) -> Any:
    return iterable if is_compiling() else _drive(_yielding(iterable), _Pauses())


class AsyncFor:
    def __init__(self, iterable: Any) -> None:
        self._iterator, self._pauses = aiter(iterable), _Pauses()

    def __aiter__(self) -> AsyncFor:
        return self

    def __anext__(self) -> Any:
        return _drive(_awaiting(anext(self._iterator)), self._pauses)


class _AsyncWith:
    def __init__(self, manager: Any, pauses: _Pauses) -> None:
        self._enter, self._exit, self._pauses = manager.__aenter__, manager.__aexit__, pauses

    def __aenter__(self) -> Any:
        return _drive(_awaiting(self._enter()), self._pauses)

    def __aexit__(self, *exception: object) -> Any:
        return _drive(_awaiting(self._exit(*exception)), self._pauses)


def async_with(manager: Any) -> Any:
    is_manager = hasattr(type(manager), "__aenter__") and hasattr(type(manager), "__aexit__")
    return _AsyncWith(manager, _Pauses()) if is_manager else manager
