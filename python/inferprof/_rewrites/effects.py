"""What an expression depends on, and what a loop may change. Where the syntax leaves doubt, it may."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from inferprof._rewrites.scope import Function, Loop, Path, Scope, holds, names_in, path_of

_IMMUTABLE = {
    "len",
    "sum",
    "int",
    "float",
    "bool",
    "str",
    "abs",
    "round",
    "any",
    "all",
    "min",
    "max",
    "tuple",
    "frozenset",
    "isinstance",
}
_BUILTINS = _IMMUTABLE | {"sorted", "set", "list", "dict", "range", "zip", "enumerate", "reversed"}
_ARRAYS = {
    "tensor",
    "array",
    "arange",
    "linspace",
    "ones",
    "zeros",
    "full",
    "log",
    "exp",
    "sqrt",
    "cat",
    "stack",
    "tril",
    "triu",
    "softmax",
    "sum",
    "max",
    "min",
    "mean",
    "argmax",
    "matmul",
    "where",
}
_IMMUTABLE_METHODS = {
    "item",
    "size",
    "lower",
    "upper",
    "strip",
    "format",
    "startswith",
    "endswith",
    "count",
    "index",
}
_METHODS = _IMMUTABLE_METHODS | {
    "get",
    "keys",
    "values",
    "items",
    "split",
    "tolist",
    "flatten",
    "sum",
    "max",
    "min",
    "mean",
    "argmax",
    "float",
    "abs",
    "exp",
    "log",
    "softmax",
}
# They store their argument and leave it as it is.
_COLLECTING = {"append", "add", "extend", "appendleft", "insert", "setdefault"}


def _kind_of_call(scope: Scope, call: ast.Call, depth: int = 0) -> str | None:
    """What a call without side effects returns, "immutable" or "fresh"; None for any other call."""
    path = path_of(call.func)
    if any(keyword.arg in ("out", "key", None) for keyword in call.keywords):
        return None
    if len(path) == 1 and path[0] in _BUILTINS and scope.is_builtin(path[0]):
        return "immutable" if path[0] in _IMMUTABLE else "fresh"
    if path[:1] == ("math",) or path in (("re", "compile"), ("json", "dumps")):
        return "immutable"
    if path[:1] in (("torch",), ("np",), ("numpy",)):
        return "fresh" if len(path) == 2 and path[1] in _ARRAYS else None
    if isinstance(call.func, ast.Attribute):
        is_text = isinstance(call.func.value, ast.Constant)
        is_queue = call.func.attr == "get" and (
            not call.args or any(k.arg in ("timeout", "block") for k in call.keywords)
        )
        if path[:-1] == ("self",) or is_queue or not (is_text or call.func.attr in _METHODS):
            return None
        return "immutable" if is_text or call.func.attr in _IMMUTABLE_METHODS else "fresh"
    own = [node for node in scope.module.body if isinstance(node, ast.FunctionDef) and (node.name,) == path]
    return (
        "fresh"
        if len(own) == 1
        and depth < 3
        and path[0] not in scope.locals
        and _only_computes(scope, own[0], depth)
        else None
    )


def _only_computes(scope: Scope, function: ast.FunctionDef, depth: int) -> bool:
    arguments = {node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)}
    body = [node for statement in function.body for node in ast.walk(statement)]
    called = {path_of(node.func)[:1] for node in body if isinstance(node, ast.Call)}
    outside = (
        {node.id for node in body if isinstance(node, ast.Name)} - arguments - names_in(function, ast.Store)
    )
    return (
        not function.decorator_list
        and all(name.isupper() or (name,) in called for name in outside)
        and not any(
            isinstance(node, ast.Global | ast.Yield | ast.YieldFrom | ast.With | Function) for node in body
        )
        and not any(
            isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load)
            for node in body
        )
        and not any(isinstance(node, ast.AugAssign) and names_in(node.target) & arguments for node in body)
        and all(_kind_of_call(scope, node, depth + 1) for node in body if isinstance(node, ast.Call))
    )


def is_pure(scope: Scope, node: ast.AST) -> bool:
    return not any(
        isinstance(part, ast.Await | ast.Yield | ast.YieldFrom | ast.NamedExpr | ast.Lambda)
        or (isinstance(part, ast.Call) and not _kind_of_call(scope, part))
        for part in ast.walk(node)
    )


def can_be_shared(scope: Scope, node: ast.AST, depth: int = 0) -> bool:
    """Whether one value can serve every round: it cannot change, or it is only looked at."""
    parent = scope.parents[node]
    if isinstance(node, ast.GeneratorExp) or (
        isinstance(node, ast.Call) and path_of(node.func) in (("zip",), ("enumerate",), ("reversed",))
    ):
        return False
    if (
        isinstance(node, ast.Call)
        and _kind_of_call(scope, node) == "immutable"
        and not isinstance(parent, ast.Assign)
    ):
        return True
    if (
        isinstance(parent, ast.Assign)
        and len(parent.targets) == 1
        and isinstance(name := parent.targets[0], ast.Name)
    ):
        uses = [
            part
            for part in ast.walk(scope.function)
            if isinstance(part, ast.Name) and part.id == name.id and part is not name
        ]
        if any(
            isinstance(scope.parents[use], ast.AugAssign) and isinstance(use.ctx, ast.Store) for use in uses
        ):
            return False
        is_immutable = isinstance(node, ast.Call) and _kind_of_call(scope, node) == "immutable"
        return is_immutable or (
            depth < 3
            and all(can_be_shared(scope, use, depth + 1) for use in uses if isinstance(use.ctx, ast.Load))
        )
    if isinstance(parent, ast.Attribute) and isinstance(call := scope.parents[parent], ast.Call):
        return _kind_of_call(scope, call) == "immutable" or parent.attr in (
            "match",
            "search",
            "fullmatch",
            "sub",
            "findall",
        )
    if isinstance(parent, ast.Subscript):
        return node is parent.slice or (
            isinstance(parent.ctx, ast.Load) and can_be_shared(scope, parent, depth)
        )
    if isinstance(parent, ast.Call):
        return bool(_kind_of_call(scope, parent))
    return isinstance(
        parent,
        ast.BinOp
        | ast.UnaryOp
        | ast.Compare
        | ast.FormattedValue
        | ast.If
        | ast.AugAssign
        | ast.comprehension
        | ast.For,
    )


def _base(node: ast.AST) -> Path:
    """The variable or attribute that an item, or a part of a call's result, may belong to."""
    while not path_of(node) and isinstance(node, ast.Subscript | ast.Attribute | ast.Starred | ast.Call):
        node = getattr(node.func, "value", node.func) if isinstance(node, ast.Call) else node.value
    return path_of(node)


def _paths_read(scope: Scope, node: ast.AST) -> Iterator[Path]:
    for part in ast.walk(node):
        if (path := path_of(part)) and not (
            part is not node and isinstance(scope.parents[part], ast.Attribute)
        ):
            parent = scope.parents[part]
            is_called = isinstance(parent, ast.Call) and parent.func is part
            yield from [path[:-1]][len(path) == 1 :] if is_called else [path]


def _overlap(one: Path, other: Path) -> bool:
    return bool(one and other) and (one[: len(other)] == other or other[: len(one)] == one)


class Changes:
    """What one loop may rebind or mutate."""

    def __init__(self, scope: Scope, loop: Loop, ignoring: ast.AST) -> None:
        self._scope = scope
        self._rebound: set[Path] = set()
        self._mutated: set[Path] = set()
        self._calls_unknown = self._suspends = False
        for node in ast.walk(loop):
            if holds(ignoring, node) or (isinstance(loop, ast.For) and holds(loop.iter, node)):
                continue
            self._suspends |= isinstance(node, ast.Await | ast.Yield | ast.YieldFrom)
            if isinstance(getattr(node, "ctx", None), ast.Store | ast.Del) and not isinstance(
                node, ast.Tuple | ast.List
            ):
                (self._rebound if path_of(node) else self._mutated).add(_base(node))
                self._rebound |= {("?", node.attr)} if isinstance(node, ast.Attribute) else set()
            elif isinstance(node, ast.AugAssign):
                self._mutated.add(_base(node.target))
            elif isinstance(node, ast.Call) and not _kind_of_call(scope, node):
                self._add_call(node)
            elif isinstance(name := getattr(node, "name", None), str):
                self._rebound.add((name,))

    def _add_call(self, call: ast.Call) -> None:
        if isinstance(call.func, ast.Attribute):
            self._mutated.add(_base(call.func.value))
            if call.func.attr in _COLLECTING and path_of(call.func.value) != ("self",):
                return
        self._calls_unknown = True
        for argument in [*call.args, *(keyword.value for keyword in call.keywords)]:
            parts = argument.elts if isinstance(argument, ast.List | ast.Tuple) else [argument]
            self._mutated |= {
                _base(part)
                for part in parts
                if not (isinstance(part, ast.Call) and _kind_of_call(self._scope, part) == "immutable")
            }

    def _aliases(self, path: Path) -> set[Path]:
        """The variables that may be `path`, a part of it or its owner."""
        found = {path}
        links: list[tuple[Path, Path]] = []
        for node in ast.walk(self._scope.function):
            if isinstance(node, ast.For | ast.comprehension):
                links += [
                    ((name,), source)
                    for name in names_in(node.target)
                    for source in _paths_read(self._scope, node.iter)
                    if path_of(getattr(node.iter, "func", node.iter)) != ("range",)
                ]
            elif isinstance(node, ast.Assign) and not (
                isinstance(node.value, ast.Call) and _kind_of_call(self._scope, node.value) == "immutable"
            ):
                targets = [part for target in node.targets for part in getattr(target, "elts", [target])]
                sources = [_base(part) for part in getattr(node.value, "elts", [node.value])]
                pairs = [
                    (_base(target), source)
                    for target in targets
                    for source in sources
                    if source and source != ("self",)
                ]
                links += pairs + (
                    [(source, target) for target, source in pairs] if path_of(node.value) else []
                )
        while (
            more := {
                target
                for target, source in links
                if target and any(_overlap(source, known) for known in found)
            }
            - found
        ):
            found |= more
        return found

    def touch(self, node: ast.AST) -> str | None:
        """What `node` reads that the loop may change."""
        scope = self._scope
        own = names_in(node, ast.Store)
        attributes = {part.attr for part in ast.walk(node) if isinstance(part, ast.Attribute)}
        reads_whole = any(
            isinstance(part, ast.FormattedValue)
            or (
                isinstance(part, ast.Call)
                and (
                    path_of(part.func)[-1:] in (("dumps",), ("str",))
                    or (isinstance(part.func, ast.Name) and part.func.id not in _BUILTINS)
                )
            )
            for part in ast.walk(node)
        )
        for changed in self._rebound | self._mutated:
            if len(changed) > 1 and changed[-1] in attributes:
                return f".{changed[-1]}"
        for path in _paths_read(scope, node):
            if path[0] in own or path[0] in ("math", "torch", "np", "numpy", "re", "json"):
                continue
            is_shared = path[0] not in scope.locals or len(path) > 1
            if any(
                _overlap(path, rebound) and (reads_whole or len(rebound) <= len(path))
                for rebound in self._rebound
            ):
                return ".".join(path)
            if (is_shared and self._suspends) or (
                path[0] not in scope.locals and self._calls_unknown and not path[0].isupper()
            ):
                return ".".join(path)
            for alias in self._aliases(path):
                changed_paths = self._mutated | (
                    {each for each in self._rebound if len(each) > 1} if reads_whole else set()
                )
                if any(
                    _overlap(alias, each) and (reads_whole or len(each) <= len(alias))
                    for each in changed_paths
                ):
                    return ".".join(path)
            is_in_closure = any(
                isinstance(inner, Function | ast.Lambda)
                and inner is not scope.function
                and path[0] in names_in(inner)
                for inner in ast.walk(scope.function)
            )
            if is_in_closure and self._calls_unknown:
                return ".".join(path)
        return None
