"""The errors of `inferprof whatif` on real traces, and its speed."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness import BIN, ROOT, Command, Result, best_costs, output_json
from traces import CORPUS, DIFFUSION

sys.path.append(str(ROOT / "tests/analyze"))

FIELD = CORPUS.parent / "field"
ASK = """import inferprof, json, sys
print(json.dumps(inferprof.load(sys.argv[1]).whatif(**json.loads(sys.argv[2]))))"""


def what_if(trace: Path, **change: object) -> Any:
    return output_json(BIN / "python", "-c", ASK, trace, json.dumps(change))


def errors(_: Path) -> Iterator[Result]:
    if not FIELD.exists():
        print(f"skipped: {FIELD} is absent; set CORPUS", file=sys.stderr)
        return
    files = sorted([*CORPUS.glob("kineto/*.gz"), *CORPUS.glob("nsys/*.gz")])
    unchanged = [what_if(file) for file in files]
    window, steps = (
        max(100 * abs(each[key]) for each in unchanged) for key in ("window_error", "replay_error")
    )
    detail = f"over the steady steps alone {steps:.2f}"
    yield Result(f"unchanged replay, the worst window of {len(files)}, %", window, "<=", 0.5, detail)

    for pair in __import__("real_pairs").REAL_PAIRS:
        predicted = what_if(FIELD / pair.before, **pair.change)
        real = what_if(FIELD / pair.after)["before_ns"]
        least, most = predicted["interval_ns"]
        times = [predicted["before_ns"], real, predicted["after_ns"], least, most]
        detail = "{:.3f} ms became {:.3f}; predicted {:.3f}, from {:.3f} to {:.3f}".format(
            *(each / 1e6 for each in times)
        )
        yield Result(f"{pair.name}: error, %", 100 * abs(predicted["after_ns"] / real - 1), "<=", 12, detail)
        yield Result(f"{pair.name}: in its interval", least <= real <= most, ">=", 1)


def speed(_: Path) -> Iterator[Result]:
    if not DIFFUSION.exists():
        print(f"skipped: {DIFFUSION} is absent; set CORPUS", file=sys.stderr)
        return
    command: Command = [BIN / "inferprof", "whatif", DIFFUSION]
    ours, gzip = best_costs([command, ["gzip", "-dc", DIFFUSION]], rounds=15)
    yield Result(
        "whatif / gzip -dc",
        ours.seconds / gzip.seconds,
        "<=",
        3,
        f"{ours.seconds:.3f} s, {ours.peak_mib:.0f} MiB",
    )
    analyze: Command = [BIN / "inferprof", "analyze", DIFFUSION]
    whole, without = best_costs([analyze, [*analyze, "--no-replay"]], rounds=30)
    detail = " against ".join(
        f"{each.seconds:.3f} s and {each.peak_mib:.0f} MiB" for each in (whole, without)
    )
    yield Result("analyze, with / without predictions", whole.seconds / without.seconds, "<=", 1.1, detail)
