"""Finding each target's code as its file is about to run, and by attribute where the name leads elsewhere."""

from __future__ import annotations

import builtins
import functools
import gc
import os
import sys
from _thread import RLock
from collections.abc import Callable
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any

from inferprof import _native
from inferprof._import_hook import after_imports
from inferprof._lines import probes, ranges
from inferprof._lines.instrument import Instruments, Twin, Wanted, functions_in, note, refuse
from inferprof._lines.source import is_function
from inferprof._lines.targets import Target, module_names
from inferprof._lines.unwrap import functions_behind, look_up

_OWN_FOLDER = os.path.dirname(os.path.dirname(__file__)) + os.sep


def guarded(work: Callable[..., object]) -> Callable[..., None]:
    """Our own failure must not become the program's."""

    @functools.wraps(work)
    def run(*arguments: Any) -> None:
        try:
            work(*arguments)
        except Exception as error:
            print(f"inferprof: warning: line profiling left something out: {error!r}", file=sys.stderr)

    return run


def _modules_defining(name: str) -> list[str]:
    """For a SPEC that leaves its module out."""
    found = (
        (module_name, getattr(module, "__dict__", {}).get(name))
        for module_name, module in list(sys.modules.items())
    )
    return [
        module_name
        for module_name, value in found
        if isinstance(value, type) and value.__module__ == module_name
    ][:3]


class Binder:
    note = staticmethod(note)

    def __init__(self, targets: list[Target], blamed: list[str], followed: list[tuple[str, str]]) -> None:
        self.instruments = Instruments()
        self.lock = RLock()
        self._targets = targets
        self._ranges = [ranges.Range(name) for name in blamed]
        self._followed = {(file, name) for file, name in followed}

    @guarded
    def start(self) -> None:
        # Imported now, since the hooks below run in the middle of the program's own imports.
        import difflib  # noqa: F401
        import inspect  # noqa: F401

        probes.publish()
        os.register_at_fork(after_in_child=self.lock._at_fork_reinit)  # type: ignore[attr-defined]
        self._bind_existing()
        builtins.exec = _native.watched_exec(builtins.exec, self._before_module)
        self._await_script()
        after_imports(self._awaits, self._resolve)
        self._resolve(None)

    def _await_script(self) -> None:
        """The interpreter runs a script without `exec`, so a profile hook waits for its first moment."""

        def on_event(frame: FrameType, *_: object) -> None:
            if frame.f_globals.get("__name__") == "__main__":
                sys.setprofile(None)
                self._before_module(frame.f_code, frame.f_globals)

        is_yet_to_run = "__file__" not in vars(sys.modules["__main__"]) and os.path.isfile(sys.argv[0])
        if is_yet_to_run and sys.getprofile() is None:
            sys.setprofile(on_event)

    def _bind_existing(self) -> None:
        by_file: dict[str, list[tuple[str, CodeType]]] = {}
        for function in gc.get_objects():
            if type(function) is FunctionType and is_function(code := function.__code__):
                name = getattr(code, "co_qualname", function.__qualname__)
                if name.rpartition(".")[2] == code.co_name:
                    by_file.setdefault(code.co_filename, []).append((name, code))
        running = [code for *_, stack in _native.stacks(sys._current_frames, 0) for code, _ in stack]
        for code in running:
            if code.co_name == "<module>":
                by_file.setdefault(code.co_filename, []).extend(functions_in(code))
        wishes = [wanted for file, own in by_file.items() for wanted in self._wishes(file, own.copy)]
        self._put_in_use(self.instruments.add(wishes))

    def _put_in_use(self, made: list[Twin], known: list[FunctionType] | None = None) -> None:
        self.instruments.replace_in_use(made, known or [])
        running = {id(code) for *_, stack in _native.stacks(sys._current_frames, 0) for code, _ in stack}
        for twin in made:
            if id(twin.wanted.code) in running:
                refuse(twin.wanted.code, "a call was already running, and only later calls are timed")

    @guarded
    def _before_module(self, code: CodeType, namespace: object = None) -> None:
        if wishes := self._wishes(code.co_filename, lambda: functions_in(code)):
            with self.lock:
                self.instruments.add(wishes)
                self.instruments.replace_inside(code)
            probes.publish(namespace)

    def _wishes(self, file: str, functions: Callable[[], list[tuple[str, CodeType]]]) -> list[Wanted]:
        if file.startswith(_OWN_FOLDER):
            return []
        wishes, modules, functions = [], module_names(file), functools.cache(functions)
        for target in self._targets:
            if patterns := target.name_in(file, modules):
                found = [Wanted(code) for name, code in functions() if target.matches(patterns, name)]
                wishes += found
                if found:
                    self._mark_matched(target)
                elif not target.matched and (
                    names := target.near_misses(patterns, [name for name, _ in functions()])
                ):
                    note(near={"target": target.spec, "names": names})
        if self._ranges:
            wishes += ranges.find(self._ranges, file, functions())
        if self._followed:
            path = os.path.abspath(file)
            wishes += [
                Wanted(code, followed=True) for name, code in functions() if (path, name) in self._followed
            ]
        return wishes

    def _mark_matched(self, target: Target) -> None:
        if not target.matched:
            target.matched = True
            note(matched=target.spec)

    def _pending(self) -> list[Target]:
        return [target for target in self._targets if target.is_importable and not target.matched]

    def _awaits(self, module: str) -> bool:
        return any(target.dotted.partition(".")[0] == module.partition(".")[0] for target in self._pending())

    @guarded
    def _resolve(self, imported: ModuleType | None) -> None:
        """Re-exported names, inherited methods, partials and aliases."""
        for target in self._pending():
            names = target.dotted.split(".")
            for split in range(len(names) - 1, 0, -1):
                module = sys.modules.get(".".join(names[:split]))
                value = look_up(module, names[split:])
                # A package that imports its names on first use has them only in the module that defines them.
                if value is None and look_up(module, ["__getattr__"]) is not None:
                    value = look_up(imported, names[split:])
                if value is not None:
                    self._bind_value(target, value)
                    break

    def _bind_value(self, target: Target, value: object) -> None:
        self._mark_matched(target)
        if functions := functions_behind(value):
            with self.lock:
                made = self.instruments.add(Wanted(function.__code__) for function in functions)
                self._put_in_use(made, functions)
        else:
            reason = f"it is an object of type {type(value).__name__}, not a Python function"
            note(refused={"name": target.spec, "file": "", "line": 0, "reason": reason})

    @guarded
    def note_missing_modules(self) -> None:
        from difflib import get_close_matches

        for target in self._pending():
            names = target.dotted.split(".")
            known = next((n for n in range(len(names), 0, -1) if ".".join(names[:n]) in sys.modules), 0)
            if known < len(names) - 1:
                wanted = ".".join(names[: known + 1])
                modules = [name for name in list(sys.modules) if name.count(".") == known]
                close = [
                    ".".join([name, *names[known + 1 :]])
                    for name in get_close_matches(wanted, modules, cutoff=0.8)
                ]
                if not known:
                    close += [f"{module}.{target.dotted}" for module in _modules_defining(names[0])]
                note(near={"target": target.spec, "names": close})
