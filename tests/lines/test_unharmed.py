"""A program under line profiling sees and does what it does without."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.usefixtures("patience")

MODES = ["--lines program.py::work", "--drill-down"]
WORK = """
    import sys
    from patience import has_probes, repeat_until_timed

    def work():
        sum(range(20_000))
        return has_probes(sys._getframe())
    """


@pytest.mark.parametrize("flags", MODES)
def test_it_sees_the_same_interpreter(profiler, unharmed, flags):
    source = """
    modules = sorted(name for name in sys.modules if name.partition(".")[0] != "inferprof")
    import builtins, gc, inspect, os, pickle, signal, threading, warnings

    def look():
        print(sorted(globals()), sorted(vars(builtins)), modules)
        print(sys.path, [type(finder) for finder in sys.meta_path], os.environ.get("PYTHONPATH"), warnings.filters)
        print(threading.active_count(), sys.getswitchinterval(), sys.getprofile(), sys.gettrace(), gc.isenabled())
        print([signal.getsignal(number) for number in range(1, 32)], signal.pthread_sigmask(signal.SIG_BLOCK, []))
        print(inspect.signature(exec), exec.__doc__, pickle.loads(pickle.dumps(exec)) is exec)

    name = None
    for name in globals():
        if name == "work":
            repeat_until_timed(work)
    work()
    look()
    """
    assert "'work'" in unharmed(flags, WORK + source)
    assert profiler.calls()["work"] > 0


def test_its_own_modules_may_have_the_names_of_those_that_we_use(profiler, unharmed, monkeypatch):
    profiler.write("tokenize.py", "print('its own tokenize')")
    profiler.write("library/difflib.py", "print('its own difflib')")
    monkeypatch.setenv("PYTHONPATH", "library")
    source = "\n    import tokenize, difflib\n    repeat_until_timed(work)"
    assert unharmed("--drill-down", WORK + source) == "its own tokenize\nits own difflib\n"
    assert profiler.calls()["work"] > 0


def test_our_api_hands_it_its_own_standard_classes(unharmed):
    source = """
    import functools, pathlib, inferprof

    inferprof.profile(functools.partial(work))()
    with inferprof.record("profiling") as recording, inferprof.capture() as trace:
        inferprof.profile(functools.partial(work))()
    print(isinstance(recording.folder, pathlib.Path), trace.chrome_events()[0]["name"])
    """
    assert unharmed(MODES[0], WORK + source) == "True work\n"


def test_a_warning_is_neither_repeated_nor_hidden(profiler, unharmed):
    profiler.write("sloppy.py", "def compare(value):\n    return value is 1, '\\d'")
    subprocess.run([sys.executable, "-m", "py_compile", "sloppy.py"], check=True, capture_output=True)
    source = """
        import warnings

        def complain():
            warnings.warn("once")

        warnings.simplefilter("default")
        complain()
        import sloppy
        complain()
        print(sloppy.compare(2))
        """
    unharmed("--lines sloppy.compare", source, "-W", "error")
    assert profiler.calls() == {"compare": 1}


def test_a_lazy_module_stays_unloaded(profiler, unharmed):
    profiler.write("heavy.py", "print('loaded')")
    source = """
    import importlib.util
    spec = importlib.util.find_spec("heavy")
    spec.loader = importlib.util.LazyLoader(spec.loader)
    spec.loader.exec_module(sys.modules.setdefault("heavy", importlib.util.module_from_spec(spec)))
    work()
    """
    assert unharmed("--lines program.py::work,Missing.method", WORK + source) == ""


def test_its_code_and_its_pickles_are_the_same(profiler, unharmed):
    source = """
        import cloudpickle, dis, hashlib, marshal, sys, types

        def work(count):
            for index in range(count):
                yield index

        def factory():
            def inner():
                return sys._getframe().f_code is inner.__code__
            return inner

        for function in (work, factory, factory()):
            code = marshal.loads(marshal.dumps(function.__code__))
            print([step.opname for step in dis.get_instructions(function)], code.co_names, code == function.__code__)
            print(b"inferprof" in cloudpickle.dumps(function))
        copy = types.FunctionType(work.__code__, {"range": range})
        work.__code__ = work.__code__
        print(list(copy(2)), list(work(2)), factory()())
        open("work.pickle", "wb").write(cloudpickle.dumps(work))
        """
    assert "[0, 1] [0, 1] True" in unharmed("--lines program.py::work,program.py::factory.inner", source)
    assert profiler.calls() == {"work": 2, "factory.<locals>.inner": 1}
    load = "import pickle, sys; sys.modules['inferprof'] = None; print(*pickle.load(open('work.pickle', 'rb'))(3))"
    assert subprocess.check_output([sys.executable, "-c", load], text=True) == "0 1 2\n"


def test_functions_still_work_as_the_interpreter_shuts_down(profiler, unharmed):
    source = """
        import os

        class Connection:
            def close(self, write=os.write):
                write(1, b"closed ")

            def __del__(self):
                self.close()

        def stream(write=os.write):
            try:
                yield from [1]
            finally:
                write(1, b"ended ")

        os.connection = Connection()
        os.stream = stream()
        next(os.stream)
        """
    assert sorted(unharmed("--lines program.py", source).split()) == ["closed", "ended"]


def test_a_signal_that_it_blocks_waits_for_it(unharmed):
    source = """
    import os, signal
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGUSR1})
    os.kill(os.getpid(), signal.SIGUSR1)
    repeat_until_timed(work)
    print(signal.sigwait({signal.SIGUSR1}).name)
    """
    assert unharmed("--drill-down", WORK + source) == "SIGUSR1\n"


def test_an_audit_hook_that_sleeps_beside_threads_that_come_and_go(profiler, unharmed):
    source = """
    import threading, time

    def serve():
        threads = [threading.Thread(target=time.sleep, args=(0.001,)) for _ in range(8)]
        for thread in threads:
            thread.start()
        return work()

    sys.addaudithook(lambda event, _: time.sleep(0.0001) if event == "object.__getattr__" else None)
    threading.stack_size(64 << 20)
    repeat_until_timed(serve)
    """
    unharmed("--drill-down", WORK + source)
    assert profiler.calls()["serve"] + profiler.calls()["work"] > 0


def test_an_audit_hook_that_forbids_compiling_costs_only_the_timings(profiler, cli):
    profiler.write("engine.py", "def step():\n    return 1")
    source = """
        import py_compile, sys

        def forbid(event, arguments):
            if event == "compile":
                raise PermissionError("no compiling in production")

        py_compile.compile("engine.py")
        sys.addaudithook(forbid)
        import engine
        print(engine.step())
        """
    process = cli("run", "--lines", "engine.step", "--", sys.executable, profiler.write("program.py", source))
    assert process.stdout == "1\n"
    assert "cannot time step" in process.stderr and "no compiling in production" in process.stderr


def test_its_finalisers_run_on_its_own_thread(unharmed):
    source = """
    import gc, threading

    finalised_on = set()

    class Cycle:
        def __init__(self):
            self.itself = self

        def __del__(self):
            finalised_on.add(threading.get_ident())

    def litter():
        for _ in range(50):
            Cycle()
        return work()

    # With these thresholds an older generation is nearly always due.
    gc.set_threshold(5, 0, 0)
    repeat_until_timed(litter)
    gc.collect()
    print(finalised_on == {threading.get_ident()})
    """
    assert unharmed("--drill-down", WORK + source) == "True\n"


@pytest.mark.parametrize("adopts_orphans", [False, True])
def test_its_wait_finds_only_its_own_children(profiler, adopts_orphans):
    source = """
    import ctypes, os, signal, subprocess

    if sys.argv[1] == "worker":
        sys.exit(repeat_until_timed(work))
    PR_SET_CHILD_SUBREAPER = 36
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, int(sys.argv[1] == "True"), 0, 0, 0)
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGCHLD})
    os.environ["INFERPROF_DRILL_DOWN"] = "1"
    import inferprof

    repeat_until_timed(work)
    print(signal.SIGCHLD in signal.sigpending())
    worker = subprocess.Popen([sys.executable, __file__, "worker"])
    print(os.wait() == (worker.pid, 0))
    try:
        os.wait()
    except ChildProcessError:
        print("no more children")
    """
    command = [sys.executable, profiler.write("program.py", WORK + source), str(adopts_orphans)]
    process = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (process.stdout, process.stderr) == ("False\nTrue\nno more children\n", "")
    calls = {
        function["name"]: function["calls"]
        for function in profiler.cli.json("lines", "profiling")["functions"]
    }
    assert calls["work"] >= 2


def test_it_may_close_every_descriptor(profiler, unharmed):
    source = """
    import os
    os.closerange(3, 4096)
    own = [os.open("own.txt", os.O_CREAT | os.O_WRONLY) for _ in range(900)]
    repeat_until_timed(work)
    print(os.path.getsize("own.txt"), {os.fstat(descriptor).st_ino for descriptor in own} == {os.stat("own.txt").st_ino})
    """
    assert unharmed("--drill-down", WORK + source) == "0 True\n"
    assert profiler.calls()["work"] > 0


@pytest.mark.parametrize("flags", MODES)
def test_it_needs_no_temporary_folder(profiler, flags):
    Path("file").touch()
    environment = os.environ | {"TMPDIR": os.path.abspath("file/below")}
    profiler.source(flags, WORK + "\n    repeat_until_timed(work)", env=environment)
    assert profiler.calls()["work"] > 0
