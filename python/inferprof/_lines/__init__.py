"""Line profiling. A target is compiled again from its source with a native probe before each statement, so no
other code pays anything, and the hooks that coverage.py, pdb and cProfile use stay theirs.
"""

from __future__ import annotations

import atexit
import json
import os
import sys

from inferprof import _native, _recording
from inferprof._lines.binding import Binder
from inferprof._lines.targets import Target

_EXECUTOR = "tensorrt_llm._torch.pyexecutor"
# What TensorRT-LLM's wrapper profiles unless told more.
_TLLM_DEFAULTS = [
    f"{_EXECUTOR}.py_executor.PyExecutor.*",
    f"{_EXECUTOR}.sampler.TorchSampler.*",
    f"{_EXECUTOR}.resource_manager.ResourceManager.*",
    f"{_EXECUTOR}.resource_manager.KVCacheManager.*",
    f"{_EXECUTOR}.scheduler.*Scheduler.*",
]


def start_from_environment() -> None:
    setting = os.environ.get
    specs, defaults, text_path = setting("INFERPROF_LINES", ""), [], None
    if not setting("TLLM_LINE_PROFILER_ENABLED") or _native.flag(["TLLM_LINE_PROFILER_ENABLED"]):
        specs += "," + setting("TLLM_LINE_PROFILER_FUNCTIONS", "")
        text_path = setting("TLLM_LINE_PROFILER_PATH")
        defaults = _TLLM_DEFAULTS if text_path or setting("TLLM_LINE_PROFILER_ENABLED") else []
    asked = list(dict.fromkeys(filter(None, map(str.strip, specs.split(",")))))
    drills = _native.flag(["INFERPROF_DRILL_DOWN"])
    if not (asked or defaults or drills):
        return
    # What `inferprof run` worked out: blamed ranges, and the functions that an earlier run reached.
    plan = json.loads(setting("INFERPROF_LINES_PLAN") or "{}")
    ranges = plan.get("ranges", [])
    is_first = "INFERPROF_LINES_STARTED" not in os.environ
    os.environ["INFERPROF_LINES_STARTED"] = "1"
    _recording.record_unless_told_where()

    binder = Binder([Target(spec) for spec in asked + defaults], ranges, plan.get("followed", []))
    if is_first:
        binder.note(asked={"targets": asked or ([] if drills else defaults[:1]), "ranges": ranges})
        atexit.register(binder.note_missing_modules)
    if text_path:
        atexit.register(_native.write_line_profiler_text, os.path.abspath(text_path))
    binder.start()
    if drills:
        from inferprof._lines.drill_down import DrillDown

        DrillDown(binder, _threshold(), finds_starts=not (asked or ranges)).start()


def _threshold() -> float:
    text = os.environ.get("INFERPROF_DRILL_DOWN_THRESHOLD") or "80"
    try:
        return float(text.rstrip("%")) / 100
    except ValueError:
        print(f"inferprof: warning: INFERPROF_DRILL_DOWN_THRESHOLD={text!r} is no number", file=sys.stderr)
        return 0.8
