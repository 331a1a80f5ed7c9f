"""Measures inferprof beside its peers, and exits with 1 if a target is missed: make bench [ONLY=suite]"""

import sys
import tempfile
from pathlib import Path

import engines
import gate
import gate_pools
import lines
import load
import optimize
import page
import readers
import recorder
import replay
import scale
import stalls
import traces

SUITES = {
    "python": recorder.python_sections,
    "rust": recorder.rust_sections,
    "scale": recorder.ten_million_sections,
    "day": scale.long_recording,
    "ranks": scale.many_ranks,
    "readers": readers.ten_times,
    "import": recorder.import_time,
    "gpu": recorder.gpu_sections,
    "lines": lines.probes,
    "drill-down": lines.drill_down,
    "presets": engines.preset_cost,
    "engine": engines.real_engine,
    "watch": stalls.cost,
    "stalls": stalls.in_loop,
    "stalls-ranks": stalls.among_ranks,
    "stalls-engine": stalls.in_engine,
    "optimize": optimize.serving_loop,
    "load": load.throughput,
    "soak": load.soak,
    "gate": gate.simulations,
    "gate-real": gate_pools.demo,
    "gate-engine": gate_pools.server,
    "trace": traces.diffusion_trace,
    "replay": replay.errors,
    "replay-speed": replay.speed,
    "huge": traces.huge_trace,
    "page": page.large_inputs,
}


def run_suite(name: str) -> int:
    missed = 0
    with tempfile.TemporaryDirectory() as scratch:
        for result in SUITES[name](Path(scratch)):
            missed += not result.met
            target = f"{result.relation} {result.bound:g}"
            verdict = "ok    " if result.met else "MISSED"
            print(f"{verdict} {result.what:<52}{result.value:>8.3f} {target:<8} {result.detail}", flush=True)
    return 1 if missed else 0


def main() -> int:
    names = sys.argv[1:] or list(SUITES)
    if unknown := set(names) - set(SUITES):
        print(f"no such suite: {', '.join(unknown)}; there are {', '.join(SUITES)}", file=sys.stderr)
        return 2
    return max([run_suite(name) for name in names])


if __name__ == "__main__":
    sys.exit(main())
