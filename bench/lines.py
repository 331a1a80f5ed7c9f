"""Line profiling beside line_profiler."""

from collections.abc import Iterator
from pathlib import Path

from harness import BIN, ROOT, WORKLOADS, Result, output, output_json


def probes(scratch: Path) -> Iterator[Result]:
    for version in ("3.11", "3.13"):
        output("scripts/environment", version, "bench")
        program = [ROOT / f"target/python{version}/bin/python", WORKLOADS / "line_hits.py"]
        targets = ["--lines", "line_hits.py::tight,line_hits.py::caller"]
        commands = [
            [*program, "none"],
            [BIN / "inferprof", "run", "-o", scratch, *targets, "--", *program, "inferprof"],
            [*program, "line_profiler"],
        ]
        rounds = [[output_json(*command) for command in commands] for _ in range(7)]
        plain, ours, peer = ({key: min(run[key] for run in runs) for key in runs[0]} for runs in zip(*rounds, strict=True))
        own_ns, peer_ns = ((side["tight"] - plain["tight"]) / plain["hits"] for side in (ours, peer))
        yield Result(f"{version}: a line hit / line_profiler's", own_ns / peer_ns, "<=", 0.25, f"{own_ns:.0f} ns, {peer_ns:.0f} ns")
        for work, what in [("many_calls", "small functions"), ("library", "copy.deepcopy")]:
            theirs = f"line_profiler {peer[work] / plain[work]:.1f}"
            yield Result(f"{version}: untargeted {what} / unprofiled", ours[work] / plain[work], "<=", 1.05, theirs)
