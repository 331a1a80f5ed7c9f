"""Turns the recorder on, in this process and in those that it starts."""

from __future__ import annotations

import atexit
import gc
import os
import sys
from _thread import RLock
from typing import TYPE_CHECKING

from inferprof import _native, _settings
from inferprof._presets.start import start as start_presets

if TYPE_CHECKING:
    from pathlib import Path

_lock = RLock()
# This holds what the environment had before a recording changed it.
_replaced: dict[str, str | None] = {}
# While the recorder is on only because line profiling needs it, a `record()` takes over.
_is_on_by_default = False


class Recording:
    """Records while its `with` block runs. See `record`."""

    folder: Path
    """This is the folder really in use, which for a joined recording is not the one asked for."""
    run_id: str

    def __init__(self, folder: str | os.PathLike[str], label: str | None) -> None:
        from pathlib import Path

        self.folder = Path(folder)
        self.run_id = ""
        self._label = label

    def __enter__(self) -> Recording:
        _tell_multiprocessing()
        with _lock:
            _end_default_recording()
            folder, self.run_id, _ = _native.hold(self.folder, self._label)
            self.folder = type(self.folder)(folder)
            _update_environment()
        start_presets()
        return self

    def __exit__(self, _kind: object = None, error: object = None, _traceback: object = None) -> None:
        with _lock:
            try:
                _native.release(_name_of_crash(error))
            finally:
                _update_environment()


def _name_of_crash(error: object) -> str | None:
    """Ctrl-C and a successful exit are orderly ways to end."""
    has_succeeded = isinstance(error, SystemExit) and error.code in (None, 0)
    if error is None or has_succeeded or isinstance(error, (KeyboardInterrupt, GeneratorExit)):
        return None
    return type(error).__name__


def _wind_up() -> None:
    # Python keeps an exception that nothing caught, and so does a prompt, where it ends nothing.
    if not hasattr(sys, "ps1") and (crash := _name_of_crash(getattr(sys, "last_value", None))):
        _native.note_crash(crash)
    _native.wind_up()


def record(folder: str | os.PathLike[str] = "profiling", *, label: str | None = None) -> Recording:
    """Record this process, and those that it starts, into `folder` for the length of a `with` block.

    Inside an active recording it joins that one, and the arguments are not used. A folder that cannot be
    written costs one warning on standard error.
    """
    return Recording(folder, label)


def join_from_environment() -> None:
    """Prepares the process for recording, as the package is imported."""
    # This publishes the run's id, so that descendants of a process started with INFERPROF_DIR share it.
    _update_environment()
    atexit.register(_wind_up)
    if _settings.is_on(_settings.GC, _settings.TLLM_GC):
        gc.callbacks.append(_native.on_collection)
    os.register_at_fork(after_in_child=_lock._at_fork_reinit)  # type: ignore[attr-defined]
    if sys.version_info >= (3, 12):
        os.register_at_fork(before=_native.park_threads)


def record_unless_told_where() -> None:
    """Records into the default folder, unless a recording is under way."""
    global _is_on_by_default
    if not _native.child_environment():
        _native.record_lazily("profiling")
        _is_on_by_default = True
        _update_environment()


def _end_default_recording() -> None:
    global _is_on_by_default
    if _is_on_by_default:
        _is_on_by_default = False
        _native.adopt(None)
        _update_environment()


def _update_environment() -> None:
    """Sets the variables that make children join the recording, and restores those no longer needed."""
    wanted = dict(_native.child_environment())
    for name in _replaced.keys() - wanted.keys():
        if (earlier := _replaced.pop(name)) is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = earlier
    for name, value in wanted.items():
        if os.environ.get(name) != value:
            _replaced.setdefault(name, os.environ.get(name))
            os.environ[name] = value


# A child may be unable to import inferprof, as one with another interpreter is. A pickle that named a
# function of ours would then keep it from starting, so the pickle holds this code and names only builtins.
_TAKE_OVER = """
try:
    from inferprof._recording import _take_over
except ImportError:
    handover = None
else:
    handover = _take_over(settings)
"""


class _Handover:
    """A handover is pickled along with a new process, and tells it what its parent records at that moment."""

    def __reduce__(self) -> tuple[object, ...]:
        settings = _native.active()
        return eval, ("exec(code, globals()) or handover", {"code": _TAKE_OVER, "settings": settings})

    def __deepcopy__(self, memo: object) -> _Handover:
        return self


def _take_over(settings: tuple[str, str, str | None] | None) -> _Handover:
    _native.adopt(settings)
    for name in (_settings.DIR, _settings.RUN_ID, _settings.LABEL):
        os.environ.pop(name, None)
    _replaced.clear()
    _update_environment()
    if settings is not None:
        start_presets()
    return _Handover()


def _tell_multiprocessing() -> None:
    """Has multiprocessing hand the recording over to each process that it starts.

    A fork server keeps the environment that it was started with, which may be another recording's or none.
    But every process is sent a copy of its parent's `_config`.
    """
    import multiprocessing

    getattr(multiprocessing.current_process(), "_config", {})["inferprof"] = _Handover()
