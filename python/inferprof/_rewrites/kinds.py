"""What one file's syntax tells about the type of a value."""

from __future__ import annotations

import ast
import re

from inferprof._rewrites.scope import Function, Scope, path_of, walked_as

# Matched against an annotation, or against the function that an expression calls last.
_KINDS = {
    "tensor": r"(torch\.)?Tensor|(np|numpy)\.ndarray|.*\.argmax\(\)"
    r"|(torch|np|numpy)\.(tensor|array|arange|zeros|ones|full|cat|stack|multinomial)\(\)",
    "list": r"(typing\.)?(list|List|sorted|tuple|Tuple)\b.*|.*\.tolist\(\)",
    "set": r"(typing\.)?(set|Set|frozenset|range)\b.*",
    "dict": r"(\w+\.)?(dict|Dict|Mapping|defaultdict|OrderedDict|Counter)(\[.*\]|\(\))?",
    "text": r"(str|bytes)(\(\))?",
}


def origins(scope: Scope, node: ast.expr) -> list[ast.expr | None]:
    """The annotation or else the value of each assignment to it, with None for one that shows neither."""
    path, found = path_of(node), list[ast.expr | None]()
    if len(path) == 1:
        targets = scope.bindings(path[0])
    else:
        # Any attribute of that name, as a guess.
        stores = (each for each in ast.walk(scope.module) if isinstance(getattr(each, "ctx", 0), ast.Store))
        targets = [
            each
            for each in stores
            if path
            and path_of(each)[-1:] == path[-1:]
            and (
                isinstance(each, ast.Attribute)
                or isinstance(scope.parents[scope.parents[each]], ast.ClassDef)
            )
        ]
    for target in targets:
        parent = scope.parents[target]
        if isinstance(parent, ast.arguments) and target is parent.kwarg:
            found.append(ast.Dict([], []))
        elif isinstance(target, ast.arg) and isinstance(parent, ast.arguments):
            found.append(None if _may_be_other(target, parent) else target.annotation)
        elif isinstance(parent, ast.AnnAssign):
            found.append(parent.annotation)
        else:
            found.append(parent.value if isinstance(parent, ast.Assign) else None)
    return found


def _may_be_other(argument: ast.arg, all_of: ast.arguments) -> bool:
    """Whether it is not of its annotation's type, as with `*x: int` or `x: int = None`."""
    positional = [*all_of.posonlyargs, *all_of.args]
    defaults = dict(zip(all_of.kwonlyargs, all_of.kw_defaults, strict=True))
    defaults.update(zip(reversed(positional), reversed(all_of.defaults), strict=False))
    default = defaults.get(argument)
    is_none = isinstance(default, ast.Constant) and default.value is None
    return is_none or argument is all_of.vararg


def _kind(origin: ast.expr | None) -> str | None:
    match origin:
        case None:
            return None
        case ast.List() | ast.ListComp() | ast.Tuple():
            return "list"
        case ast.Dict() | ast.DictComp():
            return "dict"
        case ast.Set() | ast.SetComp():
            return "set"
        case ast.JoinedStr() | ast.Constant(value=str() | bytes()):
            return "text"
    text = f"{ast.unparse(origin.func)}()" if isinstance(origin, ast.Call) else ast.unparse(origin)
    return next((kind for kind, pattern in _KINDS.items() if re.fullmatch(pattern, text)), None)


def kinds(scope: Scope, node: ast.expr) -> set[str | None]:
    """Any of "list", "set", "dict", "text" and "tensor" that it is given, and None for something else."""
    return {_kind(origin) for origin in origins(scope, node)} or {None}


def is_dict(scope: Scope, node: ast.expr) -> bool:
    return path_of(node) == ("os", "environ") or kinds(scope, node) == {"dict"}


def is_tensor(scope: Scope, node: ast.expr) -> bool:
    """Certainly. An attribute may be set in another file."""
    return isinstance(node, ast.Name) and kinds(scope, node) == {"tensor"}


def may_be_tensor(scope: Scope, node: ast.expr) -> bool:
    """Whether the file shows it to be a tensor, or a part of one."""
    if isinstance(node, ast.Subscript):
        return may_be_tensor(scope, node.value)
    loops = (each for each in ast.walk(scope.function) if isinstance(each, ast.For | ast.comprehension))
    sources = (walked_as(loop.target, loop.iter, ast.unparse(node)) for loop in loops)
    return any("tensor" in kinds(scope, each) for each in [node, *sources] if each)


def is_int(scope: Scope, node: ast.expr, seen: frozenset[str] = frozenset()) -> bool:
    """Certainly. `seen` has the variables that are being asked about, for `i = i + 1`."""
    match node:
        case ast.Constant(value=value):
            return type(value) is int
        case ast.Call(func=ast.Name(id="len" | "int" as name)):
            return scope.is_builtin(name)
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return is_int(scope, operand, seen)
        case ast.BinOp(op=ast.Add() | ast.Sub() | ast.Mult() | ast.FloorDiv() | ast.Mod()):
            return is_int(scope, node.left, seen) and is_int(scope, node.right, seen)
        case ast.Name(id=name) if name in scope.locals:
            return name in seen or all(
                _binds_int(scope, each, seen | {name}) for each in scope.bindings(name)
            )
    return False


def _binds_int(scope: Scope, target: ast.AST, seen: frozenset[str]) -> bool:
    parent = scope.parents[target]
    is_first = isinstance(parent, ast.Tuple) and parent.elts[0] is target
    match scope.parents[parent] if is_first else parent:
        case ast.For(iter=walked) | ast.comprehension(iter=walked):
            counter = "enumerate" if is_first else "range"
            return (
                isinstance(walked, ast.Call)
                and path_of(walked.func) == (counter,)
                and scope.is_builtin(counter)
            )
        case ast.Assign(value=value) | ast.AugAssign(op=ast.Add() | ast.Sub(), value=value):
            return not is_first and is_int(scope, value, seen)
    return False


def is_constant(scope: Scope, name: str) -> bool:
    """Whether a global is set once, to numbers, texts or tuples of them. Its spelling proves nothing."""
    bindings = scope.bindings(name)
    if name in scope.locals or len(bindings) != 1:
        return False
    parent = scope.parents[bindings[0]]
    literal = ast.Constant | ast.Tuple | ast.BinOp | ast.UnaryOp | ast.operator | ast.unaryop | ast.Load
    return (
        isinstance(parent, ast.Assign | ast.AnnAssign)
        and parent.value is not None
        and all(isinstance(part, literal) for part in ast.walk(parent.value))
    )


def is_bound(scope: Scope, node: ast.expr, before: ast.stmt) -> bool:
    """Whether reading a variable, or an attribute of `self`, cannot fail ahead of this statement."""
    path = path_of(node)
    deleted = (each for each in ast.walk(scope.module) if isinstance(getattr(each, "ctx", 0), ast.Del))
    if any(path_of(each) == path for each in deleted) or any(
        isinstance(each, ast.ExceptHandler) for each in scope.bindings(path[0])
    ):
        return False
    earlier: list[ast.stmt] = []
    for statement in [before, *scope.ancestors(before)]:
        if isinstance(statement, ast.stmt):
            block = scope.block_of(statement)
            earlier += block[: block.index(statement)]
    owner = scope.parents[scope.function]
    if len(path) == 1 and path[0] not in scope.locals:
        earlier += [each for each in scope.module.body if each.lineno < scope.function.lineno]
    elif path[0] == "self" and isinstance(owner, ast.ClassDef) and scope.function.name != "__init__":
        makers = (each for each in owner.body if isinstance(each, Function) and each.name == "__init__")
        earlier += [statement for maker in makers for statement in maker.body]
    return (len(path) == 1 and path[0] in scope.arguments) or any(
        path_of(target) == path
        for each in earlier
        if isinstance(each, ast.Assign | ast.AnnAssign) and each.value
        for target in (each.targets if isinstance(each, ast.Assign) else [each.target])
    )
