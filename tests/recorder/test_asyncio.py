import asyncio
import contextvars
import weakref
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

import inferprof
from inferprof import section


async def work(name, seconds=0):
    with section(name):
        await asyncio.sleep(seconds)
        with section("leaf"):
            await asyncio.sleep(0)


def record(folder, coroutine):
    with inferprof.record(folder):
        asyncio.run(coroutine)


def test_interleaved_tasks_keep_their_own_paths(folder, counts):
    async def main():
        await asyncio.gather(*(work(name) for name in "ab" * 200))

    record(folder, main())
    assert counts() == {"a": 200, "a/leaf": 200, "b": 200, "b/leaf": 200}


def test_a_task_inherits_the_path_that_it_was_created_in(folder, counts):
    async def spawn():
        await asyncio.create_task(work("grandchild"))

    async def main():
        with section("request"):
            child = asyncio.create_task(spawn())
        sibling = asyncio.create_task(work("sibling"))
        with section("later"):
            await asyncio.gather(child, sibling)

    record(folder, main())
    paths = ["request", "request/grandchild", "request/grandchild/leaf", "sibling", "sibling/leaf", "later"]
    assert counts() == dict.fromkeys(paths, 1)


def test_tasks_nest_in_the_section_around_their_loop(folder, counts):
    with inferprof.record(folder):
        for name in ("warm", "measure"):
            with section(name):
                asyncio.run(work("task"))
    assert set(counts()) == {
        name + rest for name in ("warm", "measure") for rest in ("", "/task", "/task/leaf")
    }


def test_to_thread_and_callbacks_inherit(folder, counts):
    def blocking(name):
        with section(name):
            pass

    async def main():
        with section("request"):
            asyncio.get_running_loop().call_soon(blocking, "callback")
            await asyncio.to_thread(blocking, "thread")

    record(folder, main())
    assert counts() == {"request": 1, "request/callback": 1, "request/thread": 1}


def test_cancellation_closes_sections(folder, counts):
    async def main():
        with pytest.raises(asyncio.TimeoutError):
            await asyncio.wait_for(work("slow", 60), 0.01)
        await work("next")

    record(folder, main())
    assert counts() == {"slow": 1, "next": 1, "next/leaf": 1}


def test_an_async_generator_may_finish_in_another_task(folder, counts):
    async def tokens():
        with section("stream"):
            for token in range(200):
                yield token

    async def main():
        stream = tokens()
        # Enough short tasks for the first one's lane to be swept, had it nothing open.
        while await asyncio.ensure_future(anext(stream, None)) is not None:
            await asyncio.create_task(work("other"))

    record(folder, main())
    assert counts() == {"stream": 1, "other": 200, "other/leaf": 200}


def test_self_time_takes_the_union_of_concurrent_children(folder, cli):
    async def request():
        with section("request"):
            await asyncio.sleep(0.02)
            await asyncio.gather(*(work("child", 0.05) for _ in range(4)))

    async def main():
        first = asyncio.create_task(request())
        # The second request waits alone while the first one's children run, and they are not its own.
        await asyncio.sleep(0.03)
        await asyncio.gather(first, request())

    record(folder, main())
    sections = inferprof.load(folder).report()["sections"]
    assert sections["request/child"]["total_ms"] >= 400
    assert 40 <= sections["request"]["self_ms"] <= sections["request"]["total_ms"] - 100


def test_a_task_that_outlives_a_recording_starts_afresh_in_the_next(folder, counts):
    async def main():
        with inferprof.record(folder / "first"), section("old"):
            child = asyncio.create_task(work("child"))
        with inferprof.record(folder):
            await child

    asyncio.run(main())
    assert counts() == {"child": 1, "child/leaf": 1}


@pytest.mark.parametrize("other_variables", [0, 3, 200])
def test_a_copy_keeps_its_path_whatever_else_either_context_sets(folder, counts, other_variables):
    variables = [contextvars.ContextVar(f"v{number}") for number in range(other_variables + 1)]

    def leaf():
        with section("leaf"):
            pass

    async def main():
        copies = []
        for variable in variables:
            variable.set(0)
        for number in range(60):
            with section(f"s{number}"):
                copies.append(contextvars.copy_context())
                setter = [copies[-1].run, lambda set, value: set(value), lambda *_: None][number % 3]
                setter(variables[number % len(variables)].set, number + 1)
        for copy in copies:
            copy.run(leaf)

    record(folder, main())
    assert counts() == {f"s{number}{rest}": 1 for number in range(60) for rest in ("", "/leaf")}


def test_work_handed_over_by_a_thread_inherits_its_path(folder, counts):
    def leaf():
        with section("leaf"):
            pass

    loop = asyncio.new_event_loop()
    with inferprof.record(folder), ThreadPoolExecutor(2) as pool:
        with section("created"):
            task = loop.create_task(work("task"))
        with section("later"):
            loop.run_until_complete(task)
        pool.submit(loop.run_forever)
        with section("handler"):
            handed = [asyncio.run_coroutine_threadsafe(asyncio.to_thread(leaf), loop)]
            handed.append(pool.submit(contextvars.copy_context().run, leaf))
        with section("wait"):
            wait(handed)
        loop.call_soon_threadsafe(loop.stop)
    loop.close()
    once = ["created", "created/task", "created/task/leaf", "later", "handler", "wait"]
    assert counts() == {**dict.fromkeys(once, 1), "handler/leaf": 2}


def test_the_programs_own_context_variables_are_not_kept_alive(folder):
    variable, value = contextvars.ContextVar("value"), {1}
    watched = weakref.ref(value)
    with inferprof.record(folder):
        token = variable.set(value)
        with section("work"):
            del value
        variable.reset(token)
        assert watched() is None
