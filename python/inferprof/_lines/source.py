"""A source file, compiled again whole, so that closures, private names and future imports come out alike."""

from __future__ import annotations

import ast
import linecache
import warnings
from collections.abc import Iterator
from types import CodeType

from inferprof._lines.probes import Function, first_line

CO_OPTIMIZED = 1
Place = tuple[int, str]


def place(code: CodeType) -> Place:
    return code.co_firstlineno, code.co_name


def is_function(code: CodeType) -> bool:
    return bool(code.co_flags & CO_OPTIMIZED) and not code.co_name.startswith("<")


def nested(code: CodeType, prefix: str = "") -> Iterator[tuple[str, CodeType]]:
    """All the code inside `code` with its qualified name, innermost first."""
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            name = prefix + inner.co_name
            is_scope_of_type_parameters = inner.co_name.startswith("<generic")
            inside = ".<locals>." if inner.co_flags & CO_OPTIMIZED else "."
            yield from nested(inner, prefix if is_scope_of_type_parameters else name + inside)
            yield name, inner


def _behaviour(code: CodeType) -> object:
    constants = [
        (_behaviour(value) if not is_function(value) and value.co_flags & CO_OPTIMIZED else place(value))
        if isinstance(value, CodeType)
        else (type(value), value if value == value else None)
        for value in code.co_consts
    ]
    return code.co_code, code.co_names, code.co_varnames, code.co_freevars, constants


class Source:
    """Raises OSError, SyntaxError or ValueError where there is no Python source."""

    def __init__(self, file: str) -> None:
        self.file = file
        self.lines = linecache.getlines(file)
        if not self.lines:
            raise OSError(file)
        self.tree: ast.Module = self._compile("".join(self.lines), ast.PyCF_ONLY_AST)  # type: ignore[assignment]
        self._reference = self.compile()
        self.functions = {
            (first_line(node), node.name): node
            for node in _statements(self.tree)
            if isinstance(node, Function)
        }

    def _compile(self, source: str | ast.Module, flags: int = 0) -> CodeType:
        # The program has had this file's warnings once already.
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            code: CodeType = compile(source, self.file, "exec", flags, dont_inherit=True)
        return code

    def compile(self) -> dict[Place, tuple[str, CodeType]]:
        return {
            place(code): (name, code) for name, code in nested(self._compile(self.tree)) if is_function(code)
        }

    def name_of(self, code: CodeType) -> str | None:
        """None unless `code` is what this source compiles to."""
        name, reference = self._reference.get(place(code), (None, None))
        return name if reference is not None and _behaviour(reference) == _behaviour(code) else None

    def text_of(self, function: Function) -> str:
        return "".join(self.lines[first_line(function) - 1 : function.end_lineno])


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    for field in ("body", "orelse", "finalbody", "handlers", "cases"):
        for child in getattr(node, field, []):
            yield child
            yield from _statements(child)
