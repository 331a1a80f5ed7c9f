"""Times the lines of chosen functions.

A target is compiled again from its source with a native probe before each statement, so no other code pays
anything, and the hooks that coverage.py, pdb and cProfile use stay theirs.
"""

from __future__ import annotations

import atexit
import json
import os
from typing import NamedTuple

from inferprof import _native, _recording, _settings
from inferprof._lines import hooks
from inferprof._lines.binding import Binder
from inferprof._lines.notes import guarded, note, report_problem
from inferprof._lines.targets import Target

_EXECUTOR = "tensorrt_llm._torch.pyexecutor"
# TensorRT-LLM's wrapper profiles these unless it is told more.
_TLLM_DEFAULTS = [
    f"{_EXECUTOR}.py_executor.PyExecutor.*",
    f"{_EXECUTOR}.sampler.TorchSampler.*",
    f"{_EXECUTOR}.resource_manager.ResourceManager.*",
    f"{_EXECUTOR}.resource_manager.KVCacheManager.*",
    f"{_EXECUTOR}.scheduler.*Scheduler.*",
]
DEFAULT_THRESHOLD_PERCENT = 80


class _Specs(NamedTuple):
    named: list[str]
    """The user has named these targets."""
    defaults: list[str]
    """TensorRT-LLM's variables imply these."""
    report_path: str | None
    """TensorRT-LLM's variables ask for a report in line_profiler's layout here."""


@guarded
def start_from_environment() -> None:
    specs = _specs_from_environment()
    drills = _settings.is_on(_settings.DRILL_DOWN)
    wrapped = [Target(spec, "section") for spec in _tidied(_settings.items(_settings.SECTIONS))]
    wrapped += [Target(spec, "step") for spec in _tidied(_settings.items(_settings.STEP_AT))]
    if not (specs.named or specs.defaults or drills or wrapped):
        return
    # `inferprof run` puts the blamed ranges here, and the functions that an earlier run reached. The variable
    # is also what has `inferprof.pth` start line profiling in the processes that this one starts.
    plan = json.loads(os.environ.setdefault(_settings.LINES_PLAN, "{}") or "{}")
    ranges = plan.get("ranges", [])
    is_first_process = _settings.LINES_STARTED not in os.environ
    os.environ[_settings.LINES_STARTED] = "1"
    _recording.record_unless_told_where()

    targets = [Target(spec) for spec in specs.named + specs.defaults] + wrapped
    binder = Binder(targets, ranges, plan.get("followed", []))
    if is_first_process:
        expected = _expected_to_match(specs, drills) + [target.spec for target in wrapped]
        note(asked={"targets": expected, "ranges": ranges, "drills": drills})
        atexit.register(binder.explain_unmatched)
    if specs.report_path:
        atexit.register(_native.write_line_profiler_text, os.path.abspath(specs.report_path))
    hooks.install(binder)
    binder.bind_existing()
    if drills:
        from inferprof._lines.drill_down import DrillDown
        from inferprof._presets import places

        if plan.get("in_engine"):
            places.SERVER.happen()
        DrillDown(binder).start_for_good(_threshold_percent() / 100, finds_starts=not (specs.named or ranges))


def _specs_from_environment() -> _Specs:
    named = _settings.items(_settings.LINES)
    is_switched_on = _settings.is_on(_settings.TLLM_LINES_ENABLED)
    is_switched_off = bool(_settings.text(_settings.TLLM_LINES_ENABLED)) and not is_switched_on
    if is_switched_off:
        return _Specs(_tidied(named), defaults=[], report_path=None)
    named += _settings.items(_settings.TLLM_LINES_FUNCTIONS)
    report_path = _settings.text(_settings.TLLM_LINES_PATH) or None
    defaults = _TLLM_DEFAULTS if report_path or is_switched_on else []
    return _Specs(_tidied(named), defaults, report_path)


def _tidied(specs: list[str]) -> list[str]:
    """Drops spaces around the specs, and then the empty and repeated ones."""
    stripped = [spec.strip() for spec in specs]
    return list(dict.fromkeys(spec for spec in stripped if spec))


def _expected_to_match(specs: _Specs, drills: bool) -> list[str]:
    """Returns the specs that deserve a warning if they match nothing. One default stands for them all."""
    if specs.named or drills:
        return specs.named
    return specs.defaults[:1]


def _threshold_percent() -> float:
    text = _settings.text(_settings.DRILL_DOWN_THRESHOLD)
    if not text:
        return DEFAULT_THRESHOLD_PERCENT
    try:
        percent = float(text.rstrip("%"))
    except ValueError:
        percent = 0
    if 0 < percent <= 100:
        return percent
    setting = f"{_settings.DRILL_DOWN_THRESHOLD}={text!r}"
    report_problem(f"{setting} is no percentage, so {DEFAULT_THRESHOLD_PERCENT} is used")
    return DEFAULT_THRESHOLD_PERCENT
