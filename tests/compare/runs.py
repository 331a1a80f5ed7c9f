"""Made-up runs in the form that Reactor's profiler writes."""

import json
from pathlib import Path

import numpy as np


def write(folder, *runs, **meta):
    """Each run maps paths to samples in milliseconds."""
    Path(folder).mkdir(exist_ok=True)
    for number, run in enumerate(runs, 1):
        sections = {path: {"samples": list(np.asarray(samples) / 1000)} for path, samples in run.items()}
        Path(folder, f"profiling_{number}.json").write_text(
            json.dumps({"timestamp": number, "total_samples": 0, "sections": sections})
        )
        Path(folder, f"profiling_{number}_meta.json").write_text(json.dumps(meta))
    return folder


def noisy(folder, typical, runs=5, spread=0.02, samples=40, **meta):
    generator = np.random.default_rng(list(folder.encode()))

    def one(milliseconds):
        return milliseconds * generator.lognormal(0, spread) * generator.lognormal(0, 0.05, samples)

    return write(folder, *({path: one(time) for path, time in typical.items()} for _ in range(runs)), **meta)
