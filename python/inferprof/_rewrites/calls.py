"""Which calls are known to have no side effects, and what they return."""

from __future__ import annotations

import ast
import builtins
from enum import Enum, auto

from inferprof._rewrites.kinds import is_constant, is_dict
from inferprof._rewrites.scope import Function, Scope, bound_name, names_in, path_of


class Returns(Enum):
    PLAIN = auto()  # A number, a text or the like, which nothing can change
    ARRAY = auto()  # A new object that holds no others
    TOTAL = auto()  # A new object, or a number, that holds what the arguments' items hold
    COPY = auto()  # A new container of the arguments' items
    ITERATOR = auto()  # The same, to be walked once
    PART = auto()  # The receiver or an argument, an item of one, or a view
    ANYTHING = auto()  # Whatever a function of this file can reach


def _table(**names: str) -> dict[str, Returns]:
    return {name: Returns[kind] for kind, text in names.items() for name in text.split()}


_BUILTINS = _table(
    PLAIN="len int float bool str any all isinstance range",
    ARRAY="abs round",
    TOTAL="sum",
    COPY="sorted list tuple set frozenset dict",
    ITERATOR="zip enumerate reversed",
    PART="min max",
)
_METHODS = _table(
    PLAIN="item size lower upper strip format startswith endswith count index",
    ARRAY="tolist sum max min mean argmax abs exp log softmax",
    PART="get keys values items split flatten float cpu detach",
)
_ARRAY_FUNCTIONS = _table(
    ARRAY="tensor array arange linspace ones zeros full log exp sqrt cat stack tril triu softmax sum max min"
    " mean argmax matmul where"
)
# NumPy takes a further positional argument as the place for the result.
_MOST_ARGUMENTS = {"log": 1, "exp": 1, "sqrt": 1, "matmul": 2}
_LIBRARIES = {"math", "re", "json", "torch", "np", "numpy"}
# They store their arguments and leave them as they are.
_COLLECTING = {"append", "add", "extend", "appendleft", "insert", "setdefault"}


def is_library(scope: Scope, name: str) -> bool:
    return name in _LIBRARIES and all(isinstance(each, ast.alias) for each in scope.bindings(name))


def is_fixed(scope: Scope, name: str) -> bool:
    """Whether a name always stands for the same value."""
    is_builtin = hasattr(builtins, name) and scope.is_builtin(name)
    return is_builtin or is_library(scope, name) or is_constant(scope, name)


def own_function(scope: Scope, name: str) -> Function | None:
    found = scope.bindings(name)
    is_one = len(found) == 1 and scope.parents[found[0]] is scope.module
    return found[0] if is_one and isinstance(found[0], Function) else None


def globals_used(scope: Scope, name: str) -> set[str]:
    """By the function of this name, and by those of this file that it calls."""
    found, waiting = set[str](), [name]
    while waiting:
        if function := own_function(scope, waiting.pop()):
            new = names_in(function) - {bound_name(node) for node in ast.walk(function)} - found
            found |= new
            waiting += new
    return {each for each in found if not is_fixed(scope, each) and not own_function(scope, each)}


def returns(scope: Scope, call: ast.Call, depth: int = 0) -> Returns | None:
    """None for a call that may have side effects."""
    path = path_of(call.func)
    # A call whose result is dropped is made for its effects, whatever its name.
    if isinstance(scope.parents[call], ast.Expr) or any(
        keyword.arg in ("out", "key", "cls", None) or (keyword.arg == "default" and len(path) > 1)
        for keyword in call.keywords
    ):
        return None
    if len(path) == 1 and scope.is_builtin(path[0]):
        return _BUILTINS.get(path[0])
    if len(path) > 1 and is_library(scope, path[0]):
        if path[0] == "math" or path in (("re", "compile"), ("json", "dumps")):
            return Returns.PLAIN
        writes = len(call.args) > _MOST_ARGUMENTS.get(path[1], len(call.args))
        return _ARRAY_FUNCTIONS.get(path[1]) if len(path) == 2 and not writes else None
    if isinstance(call.func, ast.Attribute):
        receiver, method = call.func.value, call.func.attr
        if isinstance(receiver, ast.Constant):
            return Returns.ARRAY if "split" in method else Returns.PLAIN
        # Queues and clients have a `get` too, and loggers a `log`.
        is_other = (method == "get" and not is_dict(scope, receiver)) or (method == "log" and call.args)
        return None if is_other or path[:-1] == ("self",) or method in scope.methods else _METHODS.get(method)
    function = own_function(scope, path[0]) if path else None
    if function is None or depth >= 3 or not _only_computes(scope, function, depth):
        return None
    results = (node.value for node in ast.walk(function) if isinstance(node, ast.Return) and node.value)
    return Returns.PLAIN if all(is_plain(scope, each, depth + 1) for each in results) else Returns.ANYTHING


def _only_computes(scope: Scope, function: Function, depth: int) -> bool:
    body = [node for statement in function.body for node in ast.walk(statement)]
    own = {bound_name(node) for node in ast.walk(function)}

    def is_number(name: str) -> bool:
        """Whether `name += …` makes a new value, and does not change one that came from outside."""
        setters = (scope.parents[node] for node in ast.walk(function) if bound_name(node) == name)
        return all(
            isinstance(each, ast.AugAssign)
            or (isinstance(each, ast.Assign) and isinstance(each.value, ast.Constant))
            for each in setters
        )

    def has_effect(node: ast.AST) -> bool:
        match node:
            case ast.Attribute(ctx=context) | ast.Subscript(ctx=context):
                return not isinstance(context, ast.Load)
            case ast.AugAssign(target=ast.Name(id=name)):
                return not is_number(name)
            case ast.Call(func=ast.Name(id=name)) if name in own:
                return True
            case ast.Call() if not returns(scope, node, depth + 1):
                return True
        is_stateful = isinstance(
            node, ast.Global | ast.Yield | ast.YieldFrom | ast.With | ast.Lambda | Function
        )
        return is_stateful or (is_iterator(node) and not is_used_up(scope, node))

    return (
        isinstance(function, ast.FunctionDef)
        and not function.decorator_list
        and not any(map(has_effect, body))
    )


def is_plain(scope: Scope, node: ast.AST, depth: int = 0) -> bool:
    """Whether its value is one that nothing can change."""
    match node:
        case ast.Constant() | ast.JoinedStr():
            return True
        case ast.BinOp(left=left, right=right):
            return is_plain(scope, left, depth) and is_plain(scope, right, depth)
        case ast.UnaryOp(operand=operand):
            return is_plain(scope, operand, depth)
        case ast.Call(
            func=ast.Name(id="sum" | "min" | "max"), args=[ast.GeneratorExp(elt=item)], keywords=[]
        ):
            return bool(returns(scope, node, depth)) and is_plain(scope, item, depth)
    return isinstance(node, ast.Call) and returns(scope, node, depth) is Returns.PLAIN


def is_pure(scope: Scope, node: ast.AST) -> bool:
    return not any(
        isinstance(part, ast.Await | ast.Yield | ast.YieldFrom | ast.NamedExpr | ast.Lambda)
        or (isinstance(part, ast.comprehension) and part.is_async)
        or (isinstance(part, ast.Call) and not returns(scope, part))
        for part in ast.walk(node)
    )


def collection_of(scope: Scope, call: ast.Call) -> ast.expr | None:
    """The `x` of `x.append(…)` and the like."""
    match call.func:
        case ast.Attribute(value=receiver, attr=method) if method in _COLLECTING - scope.methods:
            path = path_of(receiver)
            return None if path == ("self",) or (path and is_library(scope, path[0])) else receiver
    return None


def is_iterator(node: ast.AST) -> bool:
    makers = ("zip", "enumerate", "reversed", "iter", "map", "filter")
    return isinstance(node, ast.GeneratorExp) or (
        isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id in makers
    )


def is_used_up(scope: Scope, node: ast.AST) -> bool:
    """Whether it is walked where it stands, so that nothing of an iterator is left for later."""
    match parent := scope.parents[node]:
        case ast.For(iter=walked):
            return walked is node
        case ast.comprehension(iter=walked) if walked is node:
            owner = scope.parents[parent]
            return not is_iterator(owner) or is_used_up(scope, owner)
        case ast.Call() if node in parent.args:
            if is_iterator(parent):
                return is_used_up(scope, parent)
            name = parent.func.attr if isinstance(parent.func, ast.Attribute) else ast.unparse(parent.func)
            walkers = "sum min max any all sorted list tuple set frozenset dict join extend prod fsum"
            return name in walkers.split()
    return isinstance(parent, ast.Starred)


def runs_later(scope: Scope, node: ast.AST) -> bool:
    return isinstance(node, Function | ast.Lambda) or (
        isinstance(node, ast.GeneratorExp) and (not is_used_up(scope, node) or _feeds_statement(scope, node))
    )


def _feeds_statement(scope: Scope, node: ast.AST) -> bool:
    """A `for` statement runs its body between a generator's rounds."""
    statement = scope.statement_of(node)
    return isinstance(statement, ast.For) and is_iterator(statement.iter)
