"""Runs the scenario named in argv on the simulated GPU, and prints what it returns as JSON."""

import contextlib
import copy
import ctypes
import json
import os
import pickle
import sys
import threading
import time
import types
import weakref

import inferprof
from inferprof import section

scenario, library = sys.argv[1:]
if scenario == "torch_stream":
    import torch

cuda = ctypes.CDLL(library)
cuda.sim_stream.restype = ctypes.c_void_p
cuda.sim_launch.restype = ctypes.c_longlong


def kernel(milliseconds, stream=None):
    return cuda.sim_launch(ctypes.c_void_p(stream), ctypes.c_longlong(int(milliseconds * 1e6)))


@contextlib.contextmanager
def capturing(stream):
    cuda.sim_capture(ctypes.c_void_p(stream), 1)
    yield
    assert cuda.sim_capture(ctypes.c_void_p(stream), 0), "the capture was broken"


def queued():
    kernel(300)
    for _ in range(3):
        with section("forward", gpu="event"):
            kernel(20)
    return {"synchronisations": cuda.sim_synchronisations(), "records": cuda.sim_records_on_this_thread()}


def long_run():
    """There are more sections than one stretch of a log holds, and the GPU's times come after theirs."""
    for _ in range(600):
        with section("forward", gpu="event"):
            kernel(1)
        for _ in range(1500):
            with section("detokenize"):
                pass
        inferprof.step("decode")


def drifting():
    """For long enough that the drift would show, were the clocks tied together only once."""
    starts = []
    for _ in range(12):
        inferprof.mark("now", ns=time.monotonic_ns())
        kernel(50)
        with section("forward", gpu="event"):
            starts.append(kernel(10))
        time.sleep(0.25)
    return starts


def synchronous_loop():
    for _ in range(8):
        with section("step", gpu="event"):
            with section("prepare"):
                time.sleep(0.02)
            with section("forward", gpu="event"):
                kernel(20)
            with section("read"):
                cuda.cuCtxSynchronize()
        inferprof.step("decode")


def sleep_between_tiny_kernels():
    with section("forward", gpu="event"):
        kernel(0.005)
        time.sleep(0.05)
        kernel(0.005)


def sync_mode():
    ticks, done = [], threading.Event()

    def tick():
        while not done.wait(0.001):
            ticks.append(1)

    threading.Thread(target=tick).start()
    kernel(400)
    with section("forward", gpu="sync"):
        kernel(50)
    done.set()
    return len(ticks)


def two_devices():
    with section("first", gpu="event"):
        kernel(30)
        cuda.sim_use_device(1)
    with section("second", gpu="event"):
        kernel(60)


def capture():
    own, other = cuda.sim_stream(0), cuda.sim_stream(1)
    with section("pending", gpu="event"):
        kernel(150)
    with capturing(own):
        for mode in ("event", "sync"):
            with section("forward", gpu=mode):
                kernel(500, own)
        time.sleep(0.05)
    with contextlib.ExitStack() as stack, section("straddles", gpu="event"):
        stack.enter_context(capturing(own))
    with capturing(other):
        worker = threading.Thread(target=replay)
        worker.start()
        worker.join()
        time.sleep(0.3)


def replay():
    cuda.sim_use_device(0)
    with section("forward", gpu="event"):
        kernel(10)


def backlog():
    kernel(60_000)
    for _ in range(10_000):
        with section("forward", gpu="event"):
            pass
    return cuda.sim_live_events()


def pooled():
    for _ in range(300):
        with inferprof.record(), section("forward", gpu="event"):
            pass
    return cuda.sim_live_events()


def fork():
    replay()
    if os.fork() == 0:
        with inferprof.record(), section("child", gpu="event"):
            pass
        os._exit(cuda.sim_violations())
    assert os.wait()[1] == 0
    replay()


def no_context():
    for mode in ("event", "sync"):
        with section(mode, gpu=mode):
            pass


def decorated():
    @inferprof.profile(gpu="event")
    def tokens():
        kernel(10)
        yield
        kernel(10)

    list(tokens())


def torch_stream():
    """Real torch, told that its current stream is one of the simulated ones."""
    side = cuda.sim_stream(1)
    torch.cuda._initialized = True
    torch._C._cuda_getDevice, torch._C._cuda_getCurrentRawStream = lambda: 0, lambda _: side
    with section("forward", gpu="event"):
        kernel(40, side)
        kernel(500)
    torch.cuda._initialized = False


def cupy_stream():
    """CuPy cannot run without a GPU, so a module with its one function stands in for it."""
    side = types.SimpleNamespace(ptr=cuda.sim_stream(1))
    asked = []
    sys.modules["cupy.cuda"] = types.SimpleNamespace(get_current_stream=lambda: asked.append(1) or side)
    with section("forward", gpu="event"):
        kernel(40, side.ptr)
        kernel(100)
    inferprof._native.flush()
    cuda.sim_end_context()
    with section("no context", gpu="event"):
        pass
    return len(asked)


class NvidiaStream:
    def __init__(self, handle):
        self.handle = handle

    def __cuda_stream__(self):
        return 0, self.handle


def named_streams():
    side = cuda.sim_stream(1)
    kernel(60_000)
    streams = {
        "handle": side,
        "protocol": NvidiaStream(side),
        "torch": types.SimpleNamespace(cuda_stream=side),
        "cupy": types.SimpleNamespace(ptr=side),
    }
    for name, stream in streams.items():
        with section(name, gpu="event", stream=stream):
            kernel(40, side)
    inferprof.profile("decorated", gpu="event", category="model", stream=side)(kernel)(40, side)
    with copy.deepcopy(section("copied", gpu="event", stream=side)):
        kernel(40, side)
    is_left_out = pickle.dumps(section("a", gpu="event", stream=side)) == pickle.dumps(
        section("a", gpu="event")
    )

    del stream
    protocol = weakref.ref(streams["protocol"])
    stored = section("stored", gpu="event", stream=streams.pop("protocol"))
    is_held = protocol() is not None
    del stored
    return {"left out of pickles": is_left_out, "held": is_held, "let go": protocol() is None}


def timed(name, milliseconds):
    """Returns once the section's events have been read, so that the collector has nothing left to do."""
    with section(name, gpu="event", stream=0):
        kernel(milliseconds)
    inferprof._native.flush()


def contexts_end(make_context):
    make_context()
    timed("before", 10)
    cuda.sim_end_context()
    with section("without", gpu="event", stream=0):
        pass
    make_context()
    timed("after", 20)

    for mode in ("event", "sync"):
        with section(f"across {mode}", gpu=mode, stream=cuda.sim_stream(1)):
            cuda.sim_end_context()
            make_context()

    with section("pending", gpu="event", stream=0):
        kernel(60_000)
    cuda.sim_end_context()
    make_context()
    timed("last", 30)
    # The recording ends with events of a dead context in its pool.
    cuda.sim_end_context()


def reset():
    contexts_end(lambda: cuda.sim_use_device(0))


def destroyed():
    contexts_end(cuda.sim_create_context)


def context_per_job():
    """Returns by how many KiB the process's writable memory grew."""

    def run_jobs(count):
        for _ in range(count):
            cuda.sim_create_context()
            timed("job", 0)
            cuda.sim_end_context()
        with open("/proc/self/statm") as sizes:
            return int(sizes.read().split()[5]) * os.sysconf("SC_PAGESIZE") // 1024

    before = run_jobs(10)
    return run_jobs(100) - before


with inferprof.record("profiling"):
    if scenario != "no_context":
        cuda.sim_use_device(0)
    result = globals()[scenario]()
assert (cuda.sim_violations(), cuda.sim_live_events()) == (0, 0)
print(json.dumps(result))
