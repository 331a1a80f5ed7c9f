"""The function around a hotspot, and questions about its syntax."""

from __future__ import annotations

import ast
import itertools
from collections.abc import Iterator

Function = ast.FunctionDef | ast.AsyncFunctionDef
Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
Loop = ast.For | ast.While | Comprehension
Path = tuple[str, ...]


class Refusal(Exception):
    """A precondition does not hold."""


def path_of(node: ast.AST) -> Path:
    """`a.b.c` as its parts; empty for anything else."""
    if isinstance(node, ast.Attribute):
        return (*owner, node.attr) if (owner := path_of(node.value)) else ()
    return (node.id,) if isinstance(node, ast.Name) else ()


def names_in(node: ast.AST, context: type[ast.expr_context] = ast.expr_context) -> set[str]:
    return {
        part.id for part in ast.walk(node) if isinstance(part, ast.Name) and isinstance(part.ctx, context)
    }


def holds(outer: ast.AST, inner: ast.AST) -> bool:
    return any(part is inner for part in ast.walk(outer))


class Scope:
    def __init__(self, source: bytes, first_line: int, last_line: int) -> None:
        self.module = ast.parse(source)
        self.parents = {child: node for node in ast.walk(self.module) for child in ast.iter_child_nodes(node)}
        self._lines = range(first_line, last_line + 1)
        around = [
            node
            for node in ast.walk(self.module)
            if isinstance(node, Function) and node.lineno <= first_line <= (node.end_lineno or 0)
        ]
        if not around:
            raise Refusal("it is outside any function")
        self.function = around[-1]
        if names_in(self.function) & {"locals", "eval", "exec"}:
            raise Refusal("its function reaches its variables by name")
        shared = {
            name
            for node in ast.walk(self.function)
            if isinstance(node, (ast.Global, ast.Nonlocal))
            for name in node.names
        }
        self.arguments = {
            node.arg: node for node in ast.walk(self.function.args) if isinstance(node, ast.arg)
        }
        self.locals = (names_in(self.function, ast.Store) | self.arguments.keys()) - shared

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        """Within the function, from the inside out."""
        while (node := self.parents[node]) is not self.function:
            yield node

    def hot(self) -> list[ast.AST]:
        """The hotspot's nodes, outer ones first, without those of inner functions."""
        nodes = [
            node
            for node in ast.walk(self.function)
            if getattr(node, "lineno", 0) in self._lines and node is not self.function
        ]
        return [
            node
            for node in nodes
            if not any(
                isinstance(outer, Function | ast.Lambda | ast.ClassDef) for outer in self.ancestors(node)
            )
        ]

    def hot_loops(self) -> list[ast.For]:
        around = (
            loop for node in self.hot() for loop in [node, *self.ancestors(node)] if isinstance(loop, ast.For)
        )
        return list(dict.fromkeys(around))

    def loops_around(self, node: ast.AST) -> list[Loop]:
        """Those that evaluate it again and again, from the inside out."""

        def repeats(loop: ast.AST) -> bool:
            if isinstance(loop, ast.For | ast.While):
                return any(holds(statement, node) for statement in loop.body)
            return isinstance(loop, Comprehension) and not holds(loop.generators[0].iter, node)

        return [loop for loop in self.ancestors(node) if isinstance(loop, Loop) and repeats(loop)]

    def statement_of(self, node: ast.AST) -> ast.stmt:
        return next(outer for outer in [node, *self.ancestors(node)] if isinstance(outer, ast.stmt))

    def is_conditional(self, node: ast.AST) -> bool:
        """Whether its statement can run without evaluating it, other than for an empty comprehension."""
        for inner, outer in itertools.pairwise([node, *self.ancestors(node)]):
            if isinstance(inner, ast.stmt):
                break
            if (
                (isinstance(outer, ast.BoolOp) and inner is not outer.values[0])
                or (isinstance(outer, ast.IfExp) and inner is not outer.test)
                or (isinstance(outer, ast.comprehension) and inner in outer.ifs[1:])
                or isinstance(outer, ast.Assert | ast.ExceptHandler | ast.match_case)
            ):
                return True
            if (
                isinstance(outer, Comprehension)
                and inner is not outer.generators[0]
                and (len(outer.generators) > 1 or outer.generators[0].ifs)
            ):
                return True
        return False

    def is_builtin(self, name: str) -> bool:
        imported = (
            alias.asname or alias.name
            for node in ast.walk(self.module)
            if isinstance(node, ast.ImportFrom)
            for alias in node.names
        )
        defined = (node.name for node in self.module.body if isinstance(node, Function | ast.ClassDef))
        return name not in self.locals and name not in imported and name not in defined

    def new_name(self, wanted: str) -> str:
        taken = names_in(self.module) | self.arguments.keys()
        return next(
            name
            for number in itertools.count(1)
            if (name := f"{wanted}{number if number > 1 else ''}") not in taken
        )

    def origins(self, path: Path) -> str:
        """The text of all that is assigned to `path`, and of its annotations, for a guess at its type."""
        found: list[ast.expr | None] = (
            [self.arguments[path[0]].annotation] if path[0] in self.arguments and len(path) == 1 else []
        )
        is_local = len(path) == 1 and path[0] in self.locals
        for node in ast.walk(self.function if is_local else self.module):
            if isinstance(node, ast.Assign | ast.AnnAssign):
                targets = node.targets if isinstance(node, ast.Assign) else [node.target]
                if any(path_of(target)[-1:] == path[-1:] for target in targets):
                    found.append(getattr(node, "annotation", node.value))
        return "\n".join(ast.unparse(node) for node in found if node is not None)
