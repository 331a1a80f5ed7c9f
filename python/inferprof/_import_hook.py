"""Running code once the program imports a module, without importing it ourselves."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


def when_imported(name: str, action: Callable[[], None]) -> None:
    if name in sys.modules:
        action()
    else:
        after_imports(name.__eq__, lambda _: action())


def after_imports(is_wanted: Callable[[str], bool], action: Callable[[ModuleType], None]) -> None:
    sys.meta_path.insert(0, _Finder(is_wanted, action))


class _Finder:
    # It stays installed: removing it would make an import that is under way in another thread skip a finder.
    def __init__(self, is_wanted: Callable[[str], bool], action: Callable[[ModuleType], None]) -> None:
        self._is_wanted = is_wanted
        self._action = action
        self._searching = False

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if self._searching or name in sys.modules or not self._is_wanted(name):
            return None
        from importlib.util import find_spec

        self._searching = True
        try:
            spec = find_spec(name)
        finally:
            self._searching = False
        if spec is not None and hasattr(spec.loader, "exec_module"):
            spec.loader = _Loader(spec, self._action)  # type: ignore[assignment]
        return spec


class _Loader:
    def __init__(self, spec: ModuleSpec, action: Callable[[ModuleType], None]) -> None:
        self._spec = spec
        self._loader: Any = spec.loader
        self._action = action

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        module.__loader__ = self._spec.loader = self._loader
        self._loader.exec_module(module)
        self._action(module)
