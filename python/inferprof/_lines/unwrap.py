"""From a name to the plain functions behind it, without running any of the program's code."""

from __future__ import annotations

import functools
from types import FunctionType, MethodType
from typing import Any

# They compile a function from its bytecode or source, and never call it.
_COMPILERS = ("numba", "triton")


def _attribute(owner: object, name: str) -> Any:
    from inspect import getattr_static

    return getattr_static(owner, name, None)


def look_up(owner: object, names: list[str]) -> object:
    for name in names:
        owner = _attribute(owner, name) if owner is not None else None
    return owner


def functions_behind(value: Any, depth: int = 0) -> list[FunctionType]:
    kind = type(value)
    if value is None or depth > 32 or str(kind.__module__).startswith(_COMPILERS):
        return []
    if issubclass(kind, (functools.partial, functools.partialmethod, functools.cached_property)):
        inner = [value.func]
    elif issubclass(kind, (classmethod, staticmethod, MethodType)):
        inner = [value.__func__]
    elif issubclass(kind, property):
        inner = [value.fget, value.fset]
    elif issubclass(kind, type):
        inner = [member for member in vars(value).values() if not issubclass(type(member), type)]
        inner = [member for member in inner if hasattr(type(member), "__get__")]
    elif (wrapped := _attribute(value, "__wrapped__")) is not None:
        inner = [wrapped]
    elif kind is FunctionType:
        return [value]
    else:
        inner = [
            found
            for found in [_attribute(kind, "forward") or _attribute(kind, "__call__")]
            if type(found) is FunctionType
        ]
    return [function for each in inner for function in functions_behind(each, depth + 1)]
