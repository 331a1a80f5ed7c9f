"""`inferprof doctor --gpu`: checks our GPU timing against torch's, on a real GPU."""

from __future__ import annotations

import importlib
import os
import statistics
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import inferprof
from inferprof import _native, section

# Whether it passed, and what was measured.
Outcome = tuple[bool, str]


def _near(ours: float, theirs: float, tolerance: float) -> Outcome:
    return abs(ours / theirs - 1) <= tolerance, f"{ours:.3f} ms against {theirs:.3f} ms"


def _seconds_each(work: Callable[[], object], count: int) -> float:
    started = time.perf_counter()
    for _ in range(count):
        work()
    return (time.perf_counter() - started) / count


class Checks:
    def __init__(self, torch: Any, scratch: Path) -> None:
        self.torch, self.cuda, self.scratch = torch, torch.cuda, scratch
        self.matrix = torch.randn(6144, 6144, device="cuda")
        self.kernel()
        self.cuda.synchronize()

    def kernel(self) -> None:
        """Several milliseconds on the fastest GPUs."""
        self.matrix @ self.matrix

    def recorded(self, work: Callable[[], object]) -> dict[str, Any]:
        folder = tempfile.mkdtemp(dir=self.scratch)
        with inferprof.record(folder):
            work()
            self.cuda.synchronize()
        sections: dict[str, Any] = inferprof.load(folder).report()["sections"]
        return sections

    def against_torch_events(self, stream: Any) -> Outcome:
        pairs = [[self.cuda.Event(enable_timing=True) for _ in range(2)] for _ in range(20)]

        def work() -> None:
            with self.cuda.stream(stream):
                for start, end in pairs:
                    start.record()
                    with section("kernel", gpu="event"):
                        self.kernel()
                    end.record()

        ours = self.recorded(work)["kernel"]["p50_ms"]
        return _near(ours, statistics.median(start.elapsed_time(end) for start, end in pairs), 0.02)

    def capture_here(self) -> Outcome:
        graph, values = self.cuda.CUDAGraph(), self.torch.zeros(8, device="cuda")

        def work() -> None:
            with self.cuda.graph(graph), section("captured", gpu="event"):
                values.add_(1)
            with section("replay", gpu="event"):
                graph.replay()

        sections = self.recorded(work)
        found = (sections["captured"].get("host_only"), sections["replay"]["clock"], values[0].item())
        return found == ({"graph_capture": 1}, "gpu_event", 1), str(found)

    def capture_elsewhere(self) -> Outcome:
        """The collector polls pending pairs all through another thread's capture, which must survive."""
        graph, values, stream = self.cuda.CUDAGraph(), self.torch.zeros(8, device="cuda"), self.cuda.Stream()
        self.cuda.synchronize()

        def capture() -> None:
            with self.cuda.stream(stream):
                graph.capture_begin()
                values.add_(1)
                time.sleep(0.3)
                graph.capture_end()

        def work() -> None:
            for _ in range(50):
                with section("kernel", gpu="event"):
                    self.kernel()
            capturer = threading.Thread(target=capture)
            capturer.start()
            capturer.join()
            graph.replay()

        kernel = self.recorded(work)["kernel"]
        found = (kernel["clock"], kernel["count"], values[0].item())
        return found == ("gpu_event", 50, 1), str(found)

    def fork(self) -> Outcome:
        def work() -> None:
            with section("parent", gpu="event"):
                self.kernel()
            if (child := os.fork()) == 0:
                with section("child", gpu="event"):
                    pass
                os._exit(0)
            os.waitpid(child, 0)

        sections = self.recorded(work)
        found = (sections["parent"]["clock"], sections["child"].get("host_only"))
        return found == ("gpu_event", {"forked": 1}), str(found)

    def overhead(self) -> Outcome:
        """Against a decode step of distilgpt2's size, which has two GPU sections in the batching example."""
        nn, (start, end) = self.torch.nn, (self.cuda.Event(enable_timing=True) for _ in range(2))
        layers = [nn.TransformerEncoderLayer(768, 12, 3072, norm_first=True) for _ in range(6)]
        model, states = (
            nn.Sequential(*layers, nn.Linear(768, 50257)).cuda().eval(),
            self.matrix[None, :16, :768],
        )
        best: dict[str, float] = {}

        def ours() -> None:
            with section("empty", gpu="event"):
                pass

        def work() -> None:
            cases: dict[str, Callable[[], object]] = {
                "ours": ours,
                "torch": lambda: (start.record(), end.record()),
                "step": lambda: model(states).argmax(-1).cpu(),
            }
            for _ in range(10):
                for name, case in cases.items():
                    best[name] = min(best.get(name, 1e9), _seconds_each(case, 20 if name == "step" else 500))

        with self.torch.inference_mode():
            self.recorded(work)
        share = 2 * best["ours"] / best["step"]
        detail = (
            f"{best['ours'] * 1e6:.1f} µs against torch's {best['torch'] * 1e6:.1f} µs; {share:.2%} of a step"
        )
        return best["ours"] <= best["torch"] and share < 0.01, detail

    def busy_share(self) -> Outcome:
        folder, trace, profiler = self.scratch / "pairs", self.scratch / "trace.json", self.torch.profiler
        with profiler.profile(
            activities=[profiler.ProfilerActivity.CPU, profiler.ProfilerActivity.CUDA]
        ) as kineto:
            self.kernel()
            self.cuda.synchronize()
            with inferprof.record(folder):
                for _ in range(50):
                    with section("kernel", gpu="event"):
                        self.kernel()
                    self.cuda.synchronize()
                    with section("host"):
                        time.sleep(0.005)
        kineto.export_chrome_trace(str(trace))
        devices = [next(iter(inferprof.load(path).analyze()["devices"].values())) for path in (folder, trace)]
        ours, theirs = (device["busy_ns"] / device["window_ns"] for device in devices)
        return abs(ours - theirs) <= 0.05, f"{ours:.1%} against {theirs:.1%}"


def main() -> int:
    _native.adopt(None)
    try:
        torch = importlib.import_module("torch")
    except ImportError:
        print(f"\nThe GPU check needs torch, which {sys.executable} does not have.")
        return 3
    if not torch.cuda.is_available() or torch.version.hip:
        print("\nThe GPU check cannot run: torch finds no CUDA device.")
        return 3
    print(f"\nChecking {torch.cuda.get_device_name()} with torch {torch.__version__}", flush=True)
    failures = 0
    with tempfile.TemporaryDirectory() as scratch:
        checks = Checks(torch, Path(scratch))
        # The profiler comes last, since it slows what follows it.
        named: dict[str, Callable[[], Outcome]] = {
            "event times within 2% of torch's": partial(
                checks.against_torch_events, torch.cuda.default_stream()
            ),
            "the same on a side stream": partial(checks.against_torch_events, torch.cuda.Stream()),
            "overhead": checks.overhead,
            "fork": checks.fork,
            "capture on this thread": checks.capture_here,
            "capture on another thread": checks.capture_elsewhere,
            "busy share within 5 points of torch.profiler's": checks.busy_share,
        }
        for name, check in named.items():
            try:
                passed, detail = check()
            except Exception as error:  # a broken check is a failed one, and the rest still run
                passed, detail = False, repr(error)
            failures += not passed
            print(f"{'ok    ' if passed else 'FAILED'} {name}: {detail}", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
