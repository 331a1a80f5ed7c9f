"""Reads a tensor with one `.tolist()` where a loop reads it element by element."""

from __future__ import annotations

import ast

from inferprof._rewrites import kinds
from inferprof._rewrites.calls import runs_later
from inferprof._rewrites.editor import Editor
from inferprof._rewrites.effects import changed_by
from inferprof._rewrites.once import once, outermost_stable_loop
from inferprof._rewrites.scope import Comprehension, Loop, Refusal, Scope, holds, path_of, walked_as


def _element(scope: Scope, node: ast.AST) -> ast.expr | None:
    """The `x` of `x.item()`, `x.cpu().item()`, `int(x)` or `float(x)`."""

    def source(value: ast.expr) -> ast.expr:
        match value:
            case ast.Call(func=ast.Attribute(attr="cpu" | "detach", value=inner), args=[], keywords=[]):
                return source(inner)
        return value

    match node:
        case ast.Call(func=ast.Attribute(attr="item", value=value), args=[], keywords=[]):
            return source(value)
        case ast.Call(func=ast.Name(id="int" | "float" as name), args=[value], keywords=[]):
            is_element = isinstance(source(value), ast.Subscript | ast.Name)
            return source(value) if is_element and scope.is_builtin(name) else None
    return None


def _replace_read(editor: Editor, read: ast.Call, number: str, condition: str = "") -> None:
    """`int()` and `float()` stay, since they convert too."""
    old = read.args[0] if read.args else read
    if condition:
        is_bare = bool(read.args)
        number = f"{number} if {condition} else {editor.text(old)}"
        number = number if is_bare else f"({number})"
    editor.replace(old, number)


def _check_may_be_tensor(scope: Scope, tensor: ast.expr) -> None:
    if not path_of(tensor) or kinds.kinds(scope, tensor) - {"tensor", None}:
        raise Refusal(f"{ast.unparse(tensor)} is not one tensor")
    if not all(map(scope.is_builtin, ("hasattr", "getattr", "type", "int"))):
        raise Refusal("the names of built-in functions are used for something else")


def _by_index(scope: Scope, editor: Editor, read: ast.Call, element: ast.Subscript) -> None:
    tensor, index = element.value, element.slice
    is_int = kinds.is_int(scope, index)
    if not is_int and not path_of(index):
        raise Refusal(f"the index {ast.unparse(index)} may be a tuple, a slice or a mask")
    _check_may_be_tensor(scope, tensor)
    loop = outermost_stable_loop(scope, read, tensor, "tensor")
    name, is_tensor = scope.new_name(f"{path_of(tensor)[-1]}_list"), kinds.is_tensor(scope, tensor)
    # An element that .item() accepts may still have dimensions of size one.
    text = f"{editor.text(tensor)}.flatten().tolist()"
    text += "" if is_tensor else f' if hasattr({editor.text(tensor)}, "flatten") else []'
    cannot_fail = (
        isinstance(scope.loops_around(read)[0], Comprehension)
        and not scope.is_conditional(read)
        and kinds.is_bound(scope, tensor, scope.statement_of(loop))
    )
    numbers = once(scope, editor, loop, read, name, text, cannot_fail)
    conditions = [] if is_tensor else [numbers]
    conditions += [] if is_int else [f"type({editor.text(index)}) is int"]
    number = f"{numbers if is_tensor else name}[{editor.text(index)}]"
    for other in ast.walk(statement := scope.statement_of(read)):
        if (
            isinstance(other, ast.Call)
            and (same := _element(scope, other))
            and ast.dump(same) == ast.dump(element)
            and scope.statement_of(other) is statement
            and scope.loops_around(other) == scope.loops_around(read)
            and not any(runs_later(scope, outer) for outer in scope.ancestors(other))
        ):
            _replace_read(editor, other, number, " and ".join(conditions))


def _starts_each_round(scope: Scope, loop: Loop, read: ast.Call) -> bool:
    """Then a tensor whose rows are longer than one fails as it is, and any other can be flattened."""
    is_first = not isinstance(loop, ast.stmt) or scope.statement_of(read) is loop.body[0]
    return is_first and scope.loops_around(read)[0] is loop and not scope.is_conditional(read)


def _by_iteration(scope: Scope, editor: Editor, read: ast.Call, name: str) -> None:
    sources = (
        (loop, header.target, tensor)
        for loop in scope.loops_around(read)
        for header in getattr(loop, "generators", [loop])
        if hasattr(header, "target") and (tensor := walked_as(header.target, header.iter, name))
    )
    if not (found := next(sources, None)):
        raise Refusal(f"{name} is not an element of one tensor")
    loop, target, tensor = found
    _check_may_be_tensor(scope, tensor)
    visible = scope.function if isinstance(loop, ast.For) else loop
    uses = {part for part in ast.walk(visible) if isinstance(part, ast.Name) and part.id == name}
    reads = [each for each in ast.walk(loop) if isinstance(each, ast.Call) and _element(scope, each) in uses]
    if (
        name not in scope.locals
        or len(reads) != len(uses - set(ast.walk(target)))
        or not all(loop in scope.loops_around(each) and not holds(tensor, each) for each in reads)
    ):
        raise Refusal(f"{name} is also used as a tensor")
    if runs_later(scope, loop):
        raise Refusal("its generator may run much later")
    if changed := changed_by(scope, loop, tensor, "tensor"):
        raise Refusal(f"the loop may change {changed}")
    text = editor.text(tensor)
    is_sure = kinds.is_tensor(scope, tensor) and _starts_each_round(scope, loop, read)
    guarded = f'({text}.tolist() if getattr({text}, "ndim", 0) == 1 else {text})'
    editor.replace(tensor, f"{text}.flatten().tolist()" if is_sure else guarded)
    for each in reads:
        if not (each.args and isinstance(each.args[0], ast.Name)):
            _replace_read(editor, each, name, "" if is_sure else f'not hasattr({name}, "item")')


def one_tolist(scope: Scope, editor: Editor) -> None:
    def apply(read: ast.Call) -> None:
        match element := _element(scope, read):
            case ast.Subscript():
                return _by_index(scope, editor, read, element)
            case ast.Name(id=name):
                return _by_iteration(scope, editor, read, name)
        raise Refusal("what it reads is worked out anew in each round")

    def rank(read: ast.Call) -> tuple[bool, bool]:
        """`t[i].item()` is surely what was meant, and `int(x)` the least so."""
        return not isinstance(_element(scope, read), ast.Subscript | ast.Name), bool(read.args)

    calls = (node for node in scope.hot() if isinstance(node, ast.Call))
    reads = (call for call in calls if _element(scope, call) and scope.loops_around(call))
    editor.first_that_applies(sorted(reads, key=rank), apply)
