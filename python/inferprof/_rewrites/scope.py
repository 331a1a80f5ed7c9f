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


def free_names(node: ast.AST) -> set[str]:
    """Without the variables of its own comprehensions."""
    found = {node.id} if isinstance(node, ast.Name) else set()
    found = found.union(*map(free_names, ast.iter_child_nodes(node)))
    if isinstance(node, Comprehension):
        found = found.difference(*(names_in(each.target) for each in node.generators))
        found |= free_names(node.generators[0].iter)
    return found


def bound_name(node: ast.AST) -> str | None:
    """The variable that this very node sets or deletes."""
    match node:
        case ast.Name(ctx=ast.Store() | ast.Del()):
            return node.id
        case ast.arg():
            return node.arg
        case ast.alias():
            return node.asname or node.name.partition(".")[0]
    return getattr(node, "name", None) or getattr(node, "rest", None)


def _own_nodes(owner: ast.AST) -> Iterator[ast.AST]:
    for child in ast.iter_child_nodes(owner):
        yield child
        if not isinstance(child, Function | ast.ClassDef | ast.Lambda):
            yield from _own_nodes(child)


def walked_as(target: ast.expr, walked: ast.expr, name: str) -> ast.expr | None:
    """What gives `name` its values, through `enumerate` and `zip`."""
    match target, walked:
        case ast.Name(id=found), _ if found == name:
            return walked
        case ast.Tuple(elts=[_, item]), ast.Call(func=ast.Name(id="enumerate"), args=[inner, *_]):
            return walked_as(item, inner, name)
        case ast.Tuple(elts=items), ast.Call(func=ast.Name(id="zip"), args=inners) if not any(
            isinstance(each, ast.Starred) for each in [*items, *inners]
        ):
            sources = (walked_as(item, inner, name) for item, inner in zip(items, inners, strict=False))
            return next(filter(None, sources), None)
    return None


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
        self._bindings: dict[str, list[ast.AST]] = {}
        self._outer_bindings: dict[str, list[ast.AST]] = {}
        for node in ast.walk(self.function):
            if node is not self.function and (name := bound_name(node)):
                self._bindings.setdefault(name, []).append(node)
        for owner in [self.module, *around[:-1]]:
            for node in _own_nodes(owner):
                if name := bound_name(node):
                    self._outer_bindings.setdefault(name, []).append(node)
        for node in ast.walk(self.module):
            for name in node.names if isinstance(node, ast.Global | ast.Nonlocal) else []:
                self._outer_bindings.setdefault(name, []).append(node)
        classes = (node for node in ast.walk(self.module) if isinstance(node, ast.ClassDef))
        self.methods = {node.name for each in classes for node in each.body if isinstance(node, Function)}

    def bindings(self, name: str) -> list[ast.AST]:
        """All that sets or deletes the variable that the function knows by this name."""
        outer = [] if name in self.locals else self._outer_bindings.get(name, [])
        return [*self._bindings.get(name, []), *outer]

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
                test = [loop.test] if isinstance(loop, ast.While) else []
                return any(holds(part, node) for part in [*test, *loop.body])
            return isinstance(loop, Comprehension) and not holds(loop.generators[0].iter, node)

        return [loop for loop in self.ancestors(node) if isinstance(loop, Loop) and repeats(loop)]

    def statement_of(self, node: ast.AST) -> ast.stmt:
        return next(outer for outer in [node, *self.ancestors(node)] if isinstance(outer, ast.stmt))

    def block_of(self, statement: ast.stmt) -> list[ast.stmt]:
        fields = (value for _, value in ast.iter_fields(self.parents[statement]))
        return next(value for value in fields if isinstance(value, list) and statement in value)

    def is_conditional(self, node: ast.AST) -> bool:
        """Whether its statement can run without evaluating it, other than for an empty comprehension."""
        for inner, outer in itertools.pairwise([node, *self.ancestors(node)]):
            if isinstance(inner, ast.stmt):
                break
            if (
                (isinstance(outer, ast.BoolOp) and inner is not outer.values[0])
                or (isinstance(outer, ast.IfExp) and inner is not outer.test)
                or (isinstance(outer, ast.Compare) and inner in outer.comparators[1:])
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
        return not self.bindings(name)

    def new_name(self, wanted: str) -> str:
        taken = names_in(self.module) | self._bindings.keys() | self._outer_bindings.keys()
        return next(
            name
            for number in itertools.count(1)
            if (name := f"{wanted}{number if number > 1 else ''}") not in taken
        )
