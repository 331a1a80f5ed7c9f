import asyncio
import functools
import inspect
import pickle
import time
import types
import weakref

import pytest

import inferprof
from inferprof import profile, section


@profile
def add(left: int, right: int = 1) -> int:
    """Adds."""
    return left + right


class Engine:
    @profile
    def method(self):
        return self

    @profile("named", category="model")
    @classmethod
    def above(cls):
        return cls

    @staticmethod
    @profile()
    def below(value):
        return value


def test_functions_and_methods(folder, counts):
    engine = Engine()
    with inferprof.record(folder):
        assert (add(1, right=2), profile(functools.partial(add, 5))()) == (3, 6)
        assert (engine.method(), engine.above(), engine.below(4)) == (engine, Engine, 4)
    assert counts() == {"add": 2, "add/add": 1, "Engine.method": 1, "named": 1, "Engine.below": 1}


def test_the_wrapper_looks_like_the_function():
    assert (add.__name__, add.__doc__) == ("add", "Adds.")
    assert str(inspect.signature(add)) == "(left: int, right: int = 1) -> int"
    assert pickle.loads(pickle.dumps(add)) is add


def test_a_function_that_raises_is_called_once(folder, counts):
    calls = []

    @profile
    def fail():
        calls.append(1)
        raise RuntimeError

    with inferprof.record(folder), pytest.raises(RuntimeError):
        fail()
    assert (calls, counts()) == ([1], {"fail": 1})


@pytest.mark.parametrize("target", [3, Engine, property(len)])
def test_only_functions_can_be_decorated(target):
    with pytest.raises(TypeError, match="takes a function"):
        profile(target)


def echo(log):
    try:
        log.append((yield "first"))
        try:
            yield "second"
        except KeyError:
            yield "caught"
        return "result"
    finally:
        log.append("cleaned")


@pytest.mark.parametrize("wrap", [lambda function: function, profile], ids=["plain", "profiled"])
def test_generators_keep_send_throw_close_and_return(folder, wrap):
    assert inspect.isgeneratorfunction(wrap(echo))
    log = []
    with inferprof.record(folder):
        whole, closed, failed = (wrap(echo)(log) for _ in range(3))
        assert [next(whole), whole.send("sent"), whole.throw(KeyError())] == ["first", "second", "caught"]
        with pytest.raises(StopIteration, match="result"):
            next(whole)
        next(closed), closed.close(), next(failed)
        with pytest.raises(OSError):
            failed.throw(OSError())
    assert log == ["sent", "cleaned", "cleaned", "cleaned"]


def test_a_generator_nests_per_resume_without_its_consumer(folder):
    @profile
    def batches():
        for _ in range(2):
            with section("load"):
                pass
            yield

    with inferprof.record(folder):
        stream = batches()
        with section("first"):
            next(stream)
            with section("consume"):
                time.sleep(0.05)
        with section("rest"):
            list(stream)
    sections = inferprof.load(folder).report()["sections"]
    assert {path: section["count"] for path, section in sections.items()} == {
        **dict.fromkeys(["first", "first/batches", "first/batches/load", "first/consume"], 1),
        **{"rest": 1, "rest/batches": 2, "rest/batches/load": 1},
    }
    assert (
        sections["first/batches"]["total_ms"] + sections["first/consume"]["total_ms"]
        < sections["first"]["total_ms"]
    )


def test_what_a_decorated_generator_holds_open_is_set_aside_at_a_yield(folder, counts):
    @profile
    def stream():
        with section("held"):
            yield
            with section("inside"):
                pass

    with inferprof.record(folder):
        for _ in stream():
            with section("consume"):
                pass
    assert counts() == {"stream": 2, "stream/held": 1, "stream/held/inside": 1, "consume": 1}


def test_a_yielded_item_is_not_kept_alive():
    stream = profile(lambda: (yield Engine()))()
    item = weakref.ref(next(stream))
    assert item() is None


def test_coroutines_show_suspended_time_apart(folder):
    @profile
    async def handle(value):
        time.sleep(0.02)
        # Unlike a sleep's, this timer starts only once the coroutine is suspended.
        loop, woken = asyncio.get_running_loop(), asyncio.Event()
        loop.call_soon(loop.call_later, 0.05, woken.set)
        with section("wait"):
            await woken.wait()
        return value

    async def main():
        cancelled = asyncio.create_task(handle(0))
        await asyncio.sleep(0)
        cancelled.cancel()
        return await asyncio.gather(cancelled, handle(1), return_exceptions=True)

    assert inspect.iscoroutinefunction(handle)
    with inferprof.record(folder):
        cancelled, value = asyncio.run(main())
    assert isinstance(cancelled, asyncio.CancelledError) and value == 1
    sections = inferprof.load(folder).report()["sections"]
    assert (sections["handle"]["count"], sections["handle/wait"]["count"]) == (2, 2)
    assert 49 <= sections["handle"]["suspended_ms"] <= sections["handle"]["total_ms"] - 40


def test_a_generator_based_coroutine_stays_awaitable():
    @profile
    @types.coroutine
    def legacy():
        yield
        return 5

    async def main():
        return await legacy()

    assert asyncio.run(main()) == 5


@profile
async def tokens(log):
    try:
        log.append((yield "first"))
        with section("sample"):
            await asyncio.sleep(0)
        try:
            yield "second"
        except KeyError:
            yield "caught"
    finally:
        await asyncio.sleep(0)
        log.append("cleaned")


def test_async_generators_keep_asend_athrow_and_aclose(folder, counts):
    log = []

    async def main():
        whole, closed = tokens(log), tokens(log)
        assert await anext(whole) == "first"
        with section("consume"):
            assert await whole.asend("sent") == "second"
        assert await whole.athrow(KeyError()) == "caught"
        assert await anext(whole, "end") == "end"
        await anext(closed)
        await closed.aclose()

    assert inspect.isasyncgenfunction(tokens)
    with inferprof.record(folder):
        asyncio.run(main())
    assert log == ["sent", "cleaned", "cleaned"]
    assert counts() == {"tokens": 5, "consume": 1, "consume/tokens": 1, "consume/tokens/sample": 1}


def test_an_abandoned_async_generator_is_closed_once_by_its_loop(folder):
    log, errors, kept = [], [], []

    async def main():
        asyncio.get_running_loop().set_exception_handler(lambda _, error: errors.append(error))
        kept.append(tokens(log))
        await anext(kept[0])

    with inferprof.record(folder):
        asyncio.run(main())
    assert (log, errors) == (["cleaned"], [])


def test_a_coroutine_behind_a_plain_decorator_is_timed_to_its_end(folder, counts):
    async def work():
        with section("inside"):
            await asyncio.sleep(0)
        return 5

    deferring = profile("deferring")(functools.wraps(work)(lambda: work()))
    blocking = profile("blocking")(functools.wraps(work)(lambda: asyncio.run(work())))
    with inferprof.record(folder):
        assert asyncio.run(deferring()) == blocking() == 5
    assert counts() == {"deferring": 1, "deferring/inside": 1, "blocking": 1, "blocking/inside": 1}


def test_a_cache_keeps_its_methods():
    cached = profile(functools.cache(abs))
    assert (cached(-1), cached(-1), cached.cache_info().hits) == (1, 1, 1)
