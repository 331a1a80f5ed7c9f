"""Runs Roboflow's engine with its own profiler and with ours, and saves both traces."""

import json
from pathlib import Path

import numpy as np
from roboflow_workflows.execution_engine.core import ExecutionEngine
from roboflow_workflows.execution_engine.profiling.core import BaseWorkflowsProfiler

from inferprof.compat.roboflow import WorkflowsProfiler

WORKFLOW = {
    "version": "1.0",
    "inputs": [{"type": "WorkflowImage", "name": "image"}],
    "steps": [
        {"type": "roboflow_core/convert_grayscale@v1", "name": "grey", "image": "$inputs.image"},
        {"type": "roboflow_core/image_blur@v1", "name": "blur", "image": "$inputs.image"},
        {"type": "roboflow_core/image_blur@v1", "name": "again", "image": "$steps.blur.image"},
    ],
    "outputs": [
        {"type": "JsonField", "name": name, "selector": f"$steps.{name}.image"} for name in ("grey", "again")
    ],
}

for name, kind in [
    ("warm-up", BaseWorkflowsProfiler),
    ("theirs", BaseWorkflowsProfiler),
    ("ours", WorkflowsProfiler),
]:
    profiler = kind.init(max_runs_in_buffer=3)
    engine = ExecutionEngine.init(WORKFLOW, profiler=profiler, max_concurrent_steps=2)
    for _ in range(5):
        engine.run(runtime_parameters={"image": np.zeros((480, 640, 3), dtype=np.uint8)})
    Path(f"{name}.json").write_text(json.dumps(profiler.export_trace()))
