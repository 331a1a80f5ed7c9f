import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import inferprof

MS = 1_000_000


def test_hit_counts_equal_line_profilers_and_the_program_is_unchanged(profiler, programs):
    program = programs.command("statements")[1]
    profiler.run("--lines statements.py::*", program)
    assert profiler.process.stdout == programs.run("statements").stdout
    ours = {
        str(line["line"]): line["hits"]
        for name, function in profiler.functions.items()
        for line in function["lines"]
        if name != "main"
    }
    assert len(ours) > 35
    assert ours == json.loads(programs.run("statements", "peer").stdout)


def test_a_call_over_several_lines_keeps_its_time_and_lines_add_up(profiler):
    result = profiler.source(
        "--lines program.py::work,program.py::callee",
        """
        import time

        def callee():
            time.sleep(0.03)

        def work():
            time.sleep(
                0.05,
            )
            callee()

        started = time.perf_counter_ns()
        work()
        print(time.perf_counter_ns() - started)
        """,
    )
    work = profiler.functions["work"]
    assert profiler.line("work", "time.sleep(")["ns"] >= 50 * MS
    assert (
        sum(line["ns"] for line in work["lines"]) == work["total_ns"] <= int(profiler.process.stdout) * 1.001
    )
    assert profiler.line("work", "callee()")["calls"] == ["callee"]
    assert [hotspot["line"] for hotspot in result["hotspots"][:2]] in ([7, 4], [4, 7])
    assert result["total_ns"] == pytest.approx(work["total_ns"], rel=0.001)
    assert 0 < result["overhead_share"] < 0.01


def test_recursion_counts_once_and_an_exception_closes_the_line(profiler):
    profiler.source(
        "--lines program.py::*",
        """
        import time

        def down(depth):
            if not depth:
                time.sleep(0.02)
                raise KeyError
            down(depth - 1)

        started = time.perf_counter_ns()
        try:
            down(10)
        except KeyError as error:
            print(time.perf_counter_ns() - started, error.__traceback__.tb_next.tb_lineno)
            time.sleep(0.1)
        """,
    )
    wall, line = map(int, profiler.process.stdout.split())
    assert (profiler.calls(), line) == ({"down": 11}, 7)
    assert 20 * MS <= profiler.functions["down"]["total_ns"] <= wall * 1.001


def test_suspended_time_is_apart_and_generators_keep_their_protocol(profiler):
    profiler.source(
        "--lines program.py::*",
        """
        import asyncio, contextlib, time

        def echo():
            try:
                sent = yield 1
                yield sent
            except KeyError:
                yield "caught"
            return "done"

        def outer():
            print((yield from echo()))
            yield from [7]

        async def busy_then_idle():
            time.sleep(0.02)
            await asyncio.sleep(0.2)

        async def stream():
            await asyncio.sleep(0.2)
            yield 1

        @contextlib.asynccontextmanager
        async def slow_door():
            await asyncio.sleep(0.2)
            yield

        async def request():
            await busy_then_idle()
            async for _ in stream():
                pass
            async with slow_door():
                pass
            return [await asyncio.sleep(0.2, n) for n in [1]] + [n async for n in stream()]

        async def both():
            print(await asyncio.gather(request(), request()))
            with contextlib.suppress(asyncio.TimeoutError):
                await asyncio.wait_for(slow_door().__aenter__(), 0.01)

        generator = outer()
        next(generator)
        time.sleep(0.2)
        print(generator.send("a"), generator.throw(KeyError()), next(generator))
        generator.close()
        asyncio.run(both())
        """,
    )
    assert profiler.process.stdout == "done\na caught 7\n[[1, 1], [1, 1]]\n"
    expected = {("echo", "yield 1"): 1, ("outer", "echo()"): 1, ("request", "return"): 4}
    expected |= {("request", text): 2 for text in ["await busy", "async for _", "async with"]}
    for (name, text), sleeps in expected.items():
        line = profiler.line(name, text)
        assert line["suspended_ns"] >= sleeps * 170 * MS > line["ns"] * 1.5, (name, text)
    assert profiler.line("request", "await busy")["ns"] >= 40 * MS


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_every_thread_and_worker_is_timed(profiler, method):
    profiler.source(
        "--lines program.py::work",
        f"""
        import concurrent.futures, multiprocessing

        def work(count):
            for _ in range(count):
                pass

        if __name__ == "__main__":
            work(1)
            with multiprocessing.get_context("{method}").Pool(2) as pool:
                pool.map(work, [10] * 8)
            with concurrent.futures.ThreadPoolExecutor(4) as threads:
                list(threads.map(work, [100_000] * 4))
        """,
    )
    assert profiler.calls() == {"work": 13}
    assert profiler.line("work", "pass")["hits"] == 400_081


def test_a_killed_server_keeps_its_timings(profiler):
    source = """
        import os, signal, time

        def step():
            time.sleep(0.002)

        def serve():
            for _ in range(20):
                step()
            os.kill(os.getpid(), signal.SIGKILL)

        serve()
        """
    environment = os.environ | {"TLLM_LINE_PROFILER_PATH": "out.txt"}
    profiler.source("--lines program.*", source, code=128 + signal.SIGKILL, env=environment)
    assert profiler.calls() == {"serve": 1, "step": 20}
    assert profiler.functions["serve"]["total_ns"] >= 40 * MS
    assert "Function: step at line 3" in Path("out.txt").read_text()


def test_coverage_is_the_same_with_and_without(profiler, programs):
    def covered(run):
        run("-m", "coverage", "run", "--branch", programs.command("statements")[1])
        report = subprocess.check_output([sys.executable, "-m", "coverage", "json", "-o", "-"])
        (file,) = (
            file for name, file in json.loads(report)["files"].items() if name.endswith("statements.py")
        )
        return file["executed_lines"], file["missing_lines"], file["missing_branches"]

    plain = covered(lambda *arguments: subprocess.run([sys.executable, *arguments], check=True))
    assert covered(lambda *arguments: profiler.run("--lines statements.py", *arguments)) == plain
    assert profiler.calls()["loops"] == 2


def test_pdb_and_cprofile_work_beside_it(profiler):
    profiler.write(
        "program.py",
        """
        def work(a):
            b = a + 1
            c = b * 2
            return c

        work(3)
        """,
    )
    commands = "break 3\ncontinue\np sorted(locals().items())\nnext\np c\ncontinue\nquit\n"
    profiler.run("--lines program.py::work", "-m", "pdb", "program.py", input=commands)
    shown = profiler.process.stdout
    assert "[('a', 3), ('b', 4)]" in shown and "-> return c" in shown and "(Pdb) 8" in shown
    assert profiler.line("work", "return")["hits"] == 1
    profiler.run("--lines program.py::work", "-m", "cProfile", "program.py")
    assert "program.py:1(work)" in profiler.process.stdout and profiler.calls() == {"work": 1}


def test_a_function_pickled_by_value_runs_in_an_unprofiled_process(profiler):
    profiler.source(
        "--lines program.py::work",
        """
        import cloudpickle

        def work():
            return 42

        work()
        open("work.pickle", "wb").write(cloudpickle.dumps(work))
        """,
    )
    load = "import pickle; print(pickle.load(open('work.pickle', 'rb'))())"
    assert subprocess.check_output([sys.executable, "-c", load], text=True) == "42\n"


def test_a_stored_recording_with_lines_opens():
    result = inferprof.load(Path(__file__).parent.parent / "fixtures/recording_v1_lines").lines()
    hits = {
        (function["name"], line["line"]): line["hits"]
        for function in result["functions"]
        for line in function["lines"]
    }
    assert hits == {("inner", 2): 3, ("outer", 6): 4, ("outer", 7): 3, ("main", 11): 1}
    paths = {hotspot["function"]: hotspot["reached_through"] for hotspot in result["hotspots"]}
    assert paths["inner"] == ["main", "outer"]
    assert result["warnings"] == []


def test_an_await_adds_no_frame(profiler):
    profiler.source(
        "--lines program.py",
        """
        import asyncio, sys

        async def down(depth):
            return await down(depth - 1) if depth else (sys._getframe(1).f_code.co_name, await asyncio.sleep(0.01))

        async def main():
            task = asyncio.create_task(down(400))
            await asyncio.sleep(0)
            print(task.get_coro().cr_await.cr_code.co_name, await task)

        asyncio.run(main())
        """,
    )
    assert profiler.process.stdout == "down ('down', None)\n"


def test_leaving_a_with_is_its_time_and_a_forked_child_goes_on_in_its_function(profiler):
    profiler.source(
        "--lines program.py::work",
        """
        import contextlib, os, time

        def work():
            if os.fork() == 0:
                for _ in range(7):
                    pass
                os._exit(0)
            os.wait()
            with contextlib.ExitStack() as stack:
                return stack.callback(time.sleep, 0.05)

        work()
        """,
    )
    assert profiler.line("work", "with")["ns"] >= 50 * MS and profiler.line("work", "pass")["hits"] == 7
