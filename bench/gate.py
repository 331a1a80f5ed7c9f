"""How often the regression gate is wrong, beside the plain rule: mean or P99 over 10% higher."""

import itertools
import json
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from harness import BIN, Result

SECTIONS, RUNS, SPREAD, TRIALS = 30, 5, 0.03, 300


def gate(base: Path, new: Path) -> Any:
    return json.loads(
        subprocess.run([BIN / "inferprof", "compare", base, new, "--json"], capture_output=True).stdout
    )


def simulate(generator: Any, kind: str, rise: float) -> Any:
    """Seconds, by side, run, section and sample. Section 0 is the one that rises."""
    shape = (2, RUNS, SECTIONS, 1)
    # Student's t with 3 degrees of freedom has a variance of 3.
    between = SPREAD * (
        generator.standard_t(3, shape) / 3**0.5 if kind == "heavy tails" else generator.normal(size=shape)
    )
    samples = generator.lognormal(between, 0.1, (2, RUNS, SECTIONS, 200))
    # One sample in fifty stalls.
    samples *= 1 + (generator.random(samples.shape) < 0.02) * generator.pareto(2, samples.shape) * 3
    if kind == "drift":
        # The machine slows by 5% over the ten runs, and the baseline's come first.
        samples *= 1.005 ** np.arange(2 * RUNS).reshape(2, RUNS, 1, 1)
    samples[1, :, 0] *= 1 + rise
    return samples * generator.lognormal(-6, 1, (SECTIONS, 1))


def simulations(scratch: Path) -> Iterator[Result]:
    def trial(generator: Any, kind: str, rise: float) -> tuple[Any, Any]:
        samples = simulate(generator, kind, rise)
        for side, run in itertools.product(range(2), range(RUNS)):
            sections = {
                f"s{index}": {"samples": own.round(8).tolist()}
                for index, own in enumerate(samples[side, run])
            }
            (scratch / str(side)).mkdir(exist_ok=True)
            (scratch / f"{side}/profiling_{run}.json").write_text(
                json.dumps({"timestamp": run, "sections": sections})
            )
        figures = np.stack([samples.mean(axis=(1, 3)), np.percentile(samples, 99, axis=(1, 3))])
        return gate(scratch / "0", scratch / "1"), (figures[:, 1] > 1.1 * figures[:, 0]).any(axis=0)

    for seed, kind in enumerate(["normal spread", "heavy tails", "drift"]):
        generator = np.random.default_rng(seed)
        unchanged, risen = ([trial(generator, kind, rise) for _ in range(TRIALS)] for rise in (0, 0.25))
        share = {
            name: 100 * np.mean([ours["result"] == name for ours, _ in unchanged])
            for name in ("regression", "pass")
        }
        plain = f"plain rule {np.mean([flagged.any() for _, flagged in unchanged]):.0%}"
        yield Result(
            f"gate, {kind}: false alarms, %",
            share["regression"],
            "<=",
            1,
            f"{plain}; {share['pass']:.1f}% pass",
        )
        if kind == "normal spread":
            yield Result(f"gate, {kind}: unchanged passes, %", share["pass"], ">=", 90)
        found = 100 * np.mean(["s0" in ours["regressions"] for ours, _ in risen])
        yield Result(
            f"gate, {kind}: +25% detected, %",
            found,
            ">=",
            95,
            f"plain rule {np.mean([f[0] for _, f in risen]):.0%}",
        )
