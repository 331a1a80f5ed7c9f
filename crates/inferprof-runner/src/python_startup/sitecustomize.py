"""Put on PYTHONPATH by the inferprof command, to profile a program or to run it from a worktree."""

import atexit
import importlib
import importlib.util
import os
import sys
import time
from collections.abc import Sequence
from importlib.machinery import ModuleSpec

_FOLDER = os.path.dirname(__file__)
_CLOCKS = ["monotonic", "perf_counter", "process_time", "thread_time", "time"]


def _tell(finding: str, text: str) -> None:
    if os.path.isdir(_FOLDER):
        with open(os.path.join(_FOLDER, finding), "w", errors="replace") as file:
            file.write(text)


class _Redirect:
    """Editable installs and absolute entries of sys.path lead to the user's own checkout."""

    def __init__(self, checkout: str, worktree: str) -> None:
        self._checkout, self._worktree = os.path.join(checkout, ""), os.path.join(worktree, "")
        self._has_told = False

    def counterpart(self, path: str) -> str | None:
        if "-packages" in path or not (real := os.path.realpath(path)).startswith(self._checkout):
            return None
        moved = self._worktree + real.removeprefix(self._checkout)
        is_own_copy = os.path.exists(moved) and os.path.realpath(moved).startswith(self._worktree)
        return moved if is_own_copy and not real.startswith(self._worktree) else None

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        specs = (finder.find_spec(name, path, target) for finder in later if hasattr(finder, "find_spec"))
        spec = next(filter(None, specs), None)
        if spec is None or not spec.has_location or not (moved := self.counterpart(spec.origin)):
            return spec
        if not self._has_told:
            self._has_told = True
            _tell("redirected", name)
        return importlib.util.spec_from_file_location(name, moved)


def _check_clocks(originals: dict[str, object]) -> None:
    """A benchmark whose clock has been replaced can report any gain."""
    for name, original in originals.items():
        if getattr(time, name, None) is not original:
            _tell("replaced", f"time.{name}")


def _watch_files() -> None:
    path = os.path.join(_FOLDER, "file_uses.py")
    if os.path.exists(path):
        with open(path) as file:
            exec(compile(file.read(), path, "exec"), {"__file__": path})


sys.path[:] = [entry for entry in sys.path if entry != _FOLDER]
sys.path_importer_cache.pop(_FOLDER, None)
if "INFERPROF_WORKTREE" in os.environ:
    _redirect = _Redirect(os.environ["INFERPROF_CHECKOUT"], os.environ["INFERPROF_WORKTREE"])
    sys.meta_path.insert(0, _redirect)
    _tell("loaded", "")
    if sys.argv[0].endswith(".py") and _redirect.counterpart(sys.argv[0]):
        _tell("escaped", os.path.abspath(sys.argv[0]))
    atexit.register(
        _check_clocks, {name: getattr(time, name) for name in _CLOCKS + [f"{it}_ns" for it in _CLOCKS]}
    )
    _watch_files()
if importlib.util.find_spec("_inferprof_startup") is not None:
    importlib.import_module("_inferprof_startup").start()

# The one that this file hides.
_own = sys.modules.pop(__name__)
if importlib.util.find_spec(__name__) is None:
    sys.modules[__name__] = _own
else:
    importlib.import_module(__name__)
