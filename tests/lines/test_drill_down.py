import json
import signal
import sys
from pathlib import Path

import pytest

FOUR_DOWN = """
    import functools, sys, time

    def spin(seconds):
        end = time.perf_counter() + seconds
        while time.perf_counter() < end:
            pass

    def traced(function):
        @functools.wraps(function)
        def wrapper(*args):
            return function(*args)
        return wrapper

    def hot(seconds):
        time.sleep(seconds)  # the hotspot

    class Engine:
        @traced
        def prepare(self, seconds):
            chosen = [hot, spin][0]
            chosen(seconds)

        def light(self):
            pass

        def step(self, seconds):
            self.light()
            self.prepare(seconds)

    def serve(seconds):
        Engine().step(seconds)

    def main(calls):
        for _ in range(calls):
            serve(0.6 / calls)

    print("launched")
    main(int(sys.argv[1]))
    """


@pytest.mark.parametrize("start", ["--lines program.py::serve", ""])
@pytest.mark.parametrize(("calls", "launches"), [(60, 1), (1, 2)])
def test_it_finds_a_hotspot_four_calls_down(profiler, start, calls, launches):
    result = profiler.run(f"--drill-down {start}", profiler.write("program.py", FOUR_DOWN), calls)
    top = result["hotspots"][0]
    assert (top["function"], top["line"]) == ("hot", 15) and top["share"] > 0.9
    assert top["reached_through"][-4:] == [
        "serve",
        "Engine.step",
        "traced.<locals>.wrapper",
        "Engine.prepare",
    ]
    assert profiler.process.stdout.count("launched") == launches
    assert not {"Engine.light", "spin"} & set(profiler.functions)


def test_without_reruns_it_says_what_it_could_not_time(profiler):
    flags = "--drill-down --lines program.py::serve --max-reruns 0"
    result = profiler.run(flags, profiler.write("program.py", FOUR_DOWN), 1)
    assert profiler.process.stdout.count("launched") == 1
    assert any("hot was already running" in warning for warning in result["warnings"])


SPREAD = """
    import gc, threading, time

    def first():
        time.sleep(0.014)

    def second():
        time.sleep(0.006)

    def step():
        first()
        second()

    gc.freeze()
    thread = threading.Thread(target=lambda: [step() for _ in range(40)])
    thread.start()
    thread.join()
    """


def test_the_heaviest_calls_are_followed_when_time_is_spread(profiler):
    profiler.source("--drill-down --lines program.py::step", SPREAD)
    assert [hotspot["function"] for hotspot in profiler.result["hotspots"][:2]] == ["first", "second"]
    profiler.source("--drill-down-threshold 30 --lines program.py::step", SPREAD.replace("0.014", "0.03"))
    assert profiler.result["hotspots"][0]["function"] == "first"


def test_a_server_that_was_told_to_stop_is_not_started_again(profiler, cli):
    source = """
        import os, signal, subprocess, sys, time

        def serve():
            time.sleep(0.3)
            signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
            subprocess.run(["kill", str(os.getppid())])
            time.sleep(60)

        print("launched")
        serve()
        """
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
    process = cli("run", "--drill-down", "--", sys.executable, profiler.write("program.py", source))
    assert process.stdout == "launched\n"


BLAMED = """
    import time, inferprof

    def build():
        time.sleep(0.004)

    def model():
        time.sleep(0.008)

    @inferprof.profile("sampling")
    def choose():
        time.sleep(0.001)

    def step():
        with inferprof.section("prepare"):
            build()
        with inferprof.section("forward"):
            model()
        choose()

    for _ in range(50):
        step()
    """


def test_it_starts_from_the_ranges_that_analyze_blames(profiler, cli):
    events = []
    for step in range(5):
        at, host = step * 10_000, {"ph": "X", "pid": 1, "tid": 1}
        events += [
            {**host, "cat": "user_annotation", "name": "prepare", "ts": at, "dur": 6000},
            {**host, "cat": "user_annotation", "name": "forward", "ts": at + 6000, "dur": 4000},
            {**host, "cat": "cuda_runtime", "name": "cudaLaunchKernel", "ts": at + 6000, "dur": 5, "args": {"correlation": step + 1}},
            {"ph": "X", "pid": 0, "tid": 7, "cat": "kernel", "name": "k", "ts": at + 6010, "dur": 3990,
             "args": {"correlation": step + 1, "device": 0, "stream": 7}},
        ]  # fmt: skip
    Path("trace.json").write_text(json.dumps({"traceEvents": events}))
    Path("analysis.json").write_text(cli("analyze", "trace.json", "--json").stdout)
    result = profiler.source("--from-analysis analysis.json", BLAMED)
    assert set(profiler.functions) == {"step", "build"} and result["hotspots"][0]["function"] == "build"

    regressed = [{"nvtx_name": name, "delta_us_per_step": 5} for name in ["sampling", "gone"]]
    Path("analysis.json").write_text(json.dumps({"optimization_handoff": {"top_regressing_ops": regressed}}))
    result = profiler.source("--from-analysis analysis.json", BLAMED)
    assert set(profiler.functions) == {"choose"} and "the range gone" in result["warnings"][-1]
    assert "blames no" in cli("run", "--from-analysis", "trace.json", "true", code=2).stderr


def test_idle_threads_are_no_start_and_work_under_an_import_is(profiler):
    source = """
        import threading, time

        def heartbeat():
            while True:
                time.sleep(0.05)

        def heavy():
            return sorted(range(100_000, 0, -1), key=abs)

        for _ in range(8):
            threading.Thread(target=heartbeat, daemon=True).start()
        end = time.monotonic() + 0.6
        while time.monotonic() < end:
            heavy()
        """
    profiler.write("app.py", source)
    assert profiler.source("--drill-down", "import app")["hotspots"][0]["function"] == "heavy"


def test_a_command_that_read_its_input_is_not_run_again(profiler):
    source = "import sys, time\ndef main():\n    print(len(sys.stdin.read()))\n    time.sleep(0.3)\nmain()"
    profiler.source("--drill-down", source, input="12345")
    assert profiler.process.stdout == "5\n" and "add --lines 'program.py::main'" in profiler.process.stderr
