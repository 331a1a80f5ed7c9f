"""`@profile`. The wrapper is the same kind of function as the one that it wraps, as frameworks expect."""

from __future__ import annotations

import functools
import types
from collections.abc import AsyncGenerator, Callable, Generator
from typing import Any, Literal, TypeVar, cast, overload

from inferprof._native import Resumes, Section, discard, is_compiling, section
from inferprof._resuming import await_timed, first_step, resume_timed

F = TypeVar("F", bound="Callable[..., Any] | classmethod[Any, ..., Any] | staticmethod[..., Any]")
Gpu = Literal["event", "sync"] | None


@overload
def profile(function: F, /, *, gpu: Gpu = None, category: str | None = None) -> F: ...
@overload
def profile(
    name: str | None = None, /, *, gpu: Gpu = None, category: str | None = None
) -> Callable[[F], F]: ...
def profile(target: Any = None, /, *, gpu: Gpu = None, category: str | None = None) -> Any:
    """Make each call a section, named after the function unless a name is given.

    A coroutine is one section from start to finish. A generator is one for each resume, nested in whatever
    resumed it, so its consumer's time is not counted.
    """
    if target is None or isinstance(target, str):
        return lambda function: _decorate(function, target, gpu, category)
    return _decorate(target, None, gpu, category)


def _decorate(function: Any, name: str | None, gpu: Gpu, category: str | None) -> Any:
    if is_compiling():
        return function
    import inspect  # not at the top, where it would double the start-up time of the command

    if isinstance(function, (classmethod, staticmethod)):
        return type(function)(_decorate(function.__func__, name, gpu, category))
    if not callable(function) or isinstance(function, type):
        raise TypeError(f"profile() takes a function or a name, not {function!r}")
    name = _default_name(function) if name is None else name
    wrapper = cast(types.FunctionType, _wrap(function, section(name, gpu=gpu, category=category)))
    code = wrapper.__code__
    awaitable = getattr(getattr(function, "__code__", code), "co_flags", 0) & inspect.CO_ITERABLE_COROUTINE
    # torch.compile limits the compilations of one code object, so each wrapper gets its own.
    wrapper.__code__ = code.replace(
        co_name=f"profiled_{_default_name(function)}", co_flags=code.co_flags | awaitable
    )
    for method in ("cache_clear", "cache_info"):
        if hasattr(function, method):
            setattr(wrapper, method, getattr(function, method))
    return functools.update_wrapper(wrapper, function)


def _default_name(function: object) -> str:
    while isinstance(function, functools.partial):
        function = function.func
    return str(getattr(function, "__qualname__", type(function).__name__)).rpartition("<locals>.")[2]


def _wrap(function: Callable[..., Any], own: Section, like: object = None) -> Callable[..., Any]:
    """`like` is what the function returns, where the function itself does not show its kind."""
    import inspect

    def call(*args: Any, **kwargs: Any) -> Any:
        if is_compiling():
            return function(*args, **kwargs)
        with own:
            return function(*args, **kwargs)

    async def coroutine(*args: Any, **kwargs: Any) -> Any:
        with own:
            return await await_timed(function(*args, **kwargs), own)

    def generator(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        inner = function(*args, **kwargs)
        if is_compiling():
            return (yield from inner)
        del args, kwargs
        return (yield from resume_timed(inner, Resumes(own)))

    async def async_generator(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        inner = function(*args, **kwargs)
        del args, kwargs
        step, resumes = first_step(inner), Resumes(own)
        while True:
            try:
                with resumes:
                    item = [await await_timed(step, own)]
            except StopAsyncIteration:
                return
            try:
                step = inner.asend((yield item.pop()))
            except BaseException as thrown:
                step = inner.athrow(thrown)

    def call_that_may_defer(*args: Any, **kwargs: Any) -> Any:
        if is_compiling():
            return function(*args, **kwargs)
        with own:
            result = function(*args, **kwargs)
            if not isinstance(result, (types.CoroutineType, types.GeneratorType, types.AsyncGeneratorType)):
                return result
            discard(own)
        return _wrap(lambda: result, own, like=result)()

    if inspect.isasyncgenfunction(function) or inspect.isasyncgen(like):
        return async_generator
    if inspect.isgeneratorfunction(function) or inspect.isgenerator(like):
        return generator
    if inspect.iscoroutinefunction(function) or inspect.iscoroutine(like):
        return coroutine
    # A plain decorator, or an object's `__call__`, hides that the work is done only later.
    kinds = (inspect.isasyncgenfunction, inspect.isgeneratorfunction, inspect.iscoroutinefunction)
    hidden = (inspect.unwrap(function), type(function).__call__)
    return call_that_may_defer if any(is_kind(inner) for is_kind in kinds for inner in hidden) else call
