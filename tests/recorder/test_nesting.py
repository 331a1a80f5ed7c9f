import contextlib
import contextvars
import copy
import pickle
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import greenlet
import pytest

import inferprof
from inferprof import section


def leaf(name="leaf"):
    with section(name):
        pass


def test_nothing_is_recorded_unless_asked(tmp_path):
    with section("idle") as entered:
        inferprof.annotate(batch=1)
        inferprof.mark("mark")
        inferprof.metric("metric", 1)
        inferprof.step()
    assert entered is None
    assert list(tmp_path.iterdir()) == []


def test_sections_carry_their_full_path(folder, counts):
    with inferprof.record(folder):
        for _ in range(3):
            with section("request"):
                leaf()
                with section("decode", category="model"):
                    leaf()
        leaf()
    assert counts() == {
        "request": 3,
        "request/leaf": 3,
        "request/decode": 3,
        "request/decode/leaf": 3,
        "leaf": 1,
    }


def test_a_slash_in_a_name_is_not_nesting(folder, counts):
    with inferprof.record(folder):
        leaf("a/b")
        leaf("a\\")
        with section("a"):
            leaf("b")
    assert counts() == {r"a\/b": 1, "a\\\\": 1, "a": 1, "a/b": 1}


def test_any_depth(folder, counts):
    with inferprof.record(folder), contextlib.ExitStack() as stack:
        for _ in range(3000):
            stack.enter_context(section("d"))
    assert counts() == {"/".join("d" * depth): 1 for depth in range(1, 3001)}


def test_times_agree_with_the_system_clock(folder):
    with inferprof.record(folder):
        outside = time.perf_counter()
        with section("outer"):
            inside = time.perf_counter()
            time.sleep(0.02)
            with section("inner"):
                time.sleep(0.25)
            inside = time.perf_counter() - inside
        outside = time.perf_counter() - outside
    sections = inferprof.load(folder).report()["sections"]
    outer, inner = sections["outer"], sections["outer/inner"]
    assert inside * 1e3 - 0.01 <= outer["total_ms"] <= outside * 1e3 + 0.01
    assert outer["self_ms"] == pytest.approx(outer["total_ms"] - inner["total_ms"])
    assert inner["self_ms"] == inner["total_ms"] >= 250


def test_an_exception_closes_its_sections_and_goes_on(folder, counts):
    with inferprof.record(folder):
        with pytest.raises(KeyError), section("outer"), section("inner"):
            raise KeyError
        leaf()
    assert counts() == {"outer": 1, "outer/inner": 1, "leaf": 1}


def test_threads_started_before_and_after_keep_their_own_paths(folder, counts):
    together = threading.Barrier(3)

    def work(name):
        together.wait()
        with section(name):
            together.wait()
            leaf()

    early, late = (threading.Thread(target=work, args=(name,)) for name in ("early", "late"))
    early.start()
    with inferprof.record(folder):
        late.start()
        work("main")
        early.join()
        late.join()
    assert counts() == {name + rest: 1 for name in ("early", "late", "main") for rest in ("", "/leaf")}


def test_greenlets_keep_their_own_paths(folder, counts):
    def work(name):
        with section(name):
            greenlet.getcurrent().parent.switch()
            leaf()

    with inferprof.record(folder):
        first, second = greenlet.greenlet(work), greenlet.greenlet(work)
        for runner, arguments in [(first, "a"), (second, "b"), (first, ""), (second, "")]:
            runner.switch(*arguments)
    assert counts() == {"a": 1, "a/leaf": 1, "b": 1, "b/leaf": 1}


def test_a_copied_context_run_in_place_nests(folder, counts):
    context = contextvars.copy_context()
    with inferprof.record(folder), section("outer"):
        context.run(leaf)
        leaf("after")
    assert counts() == {"outer": 1, "outer/leaf": 1, "outer/after": 1}


def holding(name):
    with section(name):
        yield


def test_a_with_held_across_a_yield_stays_open_around_its_consumer(folder, counts):
    with inferprof.record(folder):
        for _ in holding("produce"):
            leaf()
        leaf("after")
    assert counts() == {"produce": 1, "produce/leaf": 1, "after": 1}


def test_sections_may_close_out_of_order(folder, counts):
    with inferprof.record(folder):
        first, second = holding("a"), holding("b")
        next(first), next(second)
        list(first), list(second)
        leaf()
    assert counts() == {"a": 1, "a/b": 1, "leaf": 1}


def test_a_generator_may_finish_in_another_thread(folder, counts):
    with inferprof.record(folder), ThreadPoolExecutor(1) as one, ThreadPoolExecutor(1) as other:
        streams = [holding("stream"), holding("stream")]
        for pool, stream in zip((one, other), streams, strict=True):
            pool.submit(next, stream).result()
        for pool, stream in zip((other, one), streams, strict=True):
            pool.submit(list, stream).result()
        for pool in (one, other):
            pool.submit(leaf).result()
    assert counts() == {"stream": 2, "leaf": 2}


def test_a_section_that_straddles_the_edge_of_a_recording_is_left_out(folder, counts):
    before, after = holding("before"), holding("after")
    next(before)
    with inferprof.record(folder):
        list(before)
        leaf()
        next(after)
    with inferprof.record(folder / "next"):
        leaf()
        list(after)
    assert counts() == counts(folder / "next") == {"leaf": 1}


def test_a_section_object_can_be_kept_shared_and_copied(folder, counts):
    kept = section("kept", category="io")
    with inferprof.record(folder):
        with kept, kept, copy.deepcopy(kept), pickle.loads(pickle.dumps(kept)):
            pass
    assert counts() == {"/".join(["kept"] * depth): 1 for depth in range(1, 5)}


def test_odd_names_are_kept(folder, counts):
    with inferprof.record(folder):
        for name in ["", "배치", "a\nb", "x" * 10_000, "lone \ud800"]:
            leaf(name)
    names = set(counts())
    assert {"", "배치", "a\nb", "x" * 509 + "…"} < names and len(names) == 5


@pytest.mark.parametrize(
    ("arguments", "options", "error", "says"),
    [
        ((), {}, TypeError, "name"),
        ((), {"name": "a"}, TypeError, "positional"),
        ((3,), {}, TypeError, "must be a str, not int"),
        (("a", "event"), {}, TypeError, "positional"),
        (("a",), {"gpu": "cuda"}, ValueError, "'event', 'sync' or None, not 'cuda'"),
        (("a",), {"category": 1}, TypeError, "category must be a str"),
        (("a",), {"colour": "red"}, TypeError, "colour"),
    ],
)
def test_misuse_is_named(arguments, options, error, says):
    with pytest.raises(error, match=says):
        section(*arguments, **options)
