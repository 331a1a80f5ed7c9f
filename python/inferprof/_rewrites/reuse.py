"""Rewrites that work a value out once for a whole loop."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterable
from typing import TypeVar

from inferprof._rewrites.editor import Editor
from inferprof._rewrites.effects import Changes, can_be_shared, is_pure
from inferprof._rewrites.scope import Comprehension, Loop, Refusal, Scope, holds, names_in, path_of

T = TypeVar("T")

_LIST = re.compile(r"\[.*|(typing\.)?(list|List|sorted)\b.*|.*\.tolist\(\)")
_NO_LIST = re.compile(
    r"""^(f?["'{]|(str|dict|set|frozenset|Set|Dict|range)\b|(torch|np|numpy)\.)(?!.*tolist\(\)$)""",
    re.MULTILINE,
)
_TENSOR = re.compile(r"^(?!.*(tolist|item)\(\)$).*(torch\.|Tensor|argmax\()", re.MULTILINE)


def first_that_applies(candidates: Iterable[T], apply: Callable[[T], None]) -> None:
    refusals = []
    for candidate in candidates:
        try:
            return apply(candidate)
        except Refusal as refusal:
            refusals.append(refusal)
    raise refusals[0] if refusals else Refusal()


def _outermost_stable_loop(scope: Scope, use: ast.AST, value: ast.expr) -> Loop:
    stable = None
    for loop in scope.loops_around(use):
        changed = Changes(scope, loop, ignoring=value).touch(value)
        if changed and stable is None:
            raise Refusal(f"the loop may change {changed}")
        if changed or (isinstance(loop, ast.GeneratorExp) and not isinstance(scope.parents[loop], ast.Call)):
            break
        stable = loop
    if stable is None:
        raise Refusal("its generator may run much later")
    return stable


def _always_runs(scope: Scope, loop: Loop, statement: ast.stmt) -> bool:
    match loop:
        case ast.For(iter=ast.Call(func=ast.Name(id="range"), args=[ast.Constant(value=int(rounds))])):
            return rounds > 0 and loop.body[0] is statement and scope.is_builtin("range")
    return False


def _once(
    scope: Scope, editor: Editor, loop: Loop, use: ast.expr, name: str, text: str, can_fail: bool
) -> None:
    """Has `name` hold the value of `text` at `use`. Nothing new is evaluated that could fail."""
    statement = scope.statement_of(use)
    if scope.is_conditional(use) or isinstance(statement, ast.While):
        raise Refusal("it is evaluated only under a condition")
    if can_fail and (inner := [each for each in scope.loops_around(use) if isinstance(each, Comprehension)]):
        walked = inner[0].generators[0].iter
        # What is walked twice is a container, and has a length.
        if (
            len(inner) > 1
            or not path_of(walked)
            or not re.search(rf"\b{re.escape(ast.unparse(walked))}\b", text)
        ):
            raise Refusal("it could fail where the comprehension is empty")
        text = f"{text} if len({editor.text(walked)}) else None"
    if isinstance(loop, Comprehension):
        editor.insert_before(statement, f"{name} = {text}")
    elif _always_runs(scope, loop, statement):
        editor.insert_before(loop, f"{name} = {text}")
    else:
        editor.statement(statement)
        editor.insert_before(loop, f"{name} = None")
        editor.insert_before(statement, f"if {name} is None:\n{editor.indent}{name} = {text}")


def hoist(scope: Scope, editor: Editor) -> None:
    def is_candidate(node: ast.AST) -> bool:
        works = any(
            isinstance(part, Comprehension)
            or (
                isinstance(part, ast.Call)
                and path_of(part.func)[-1:] not in (("len",), ("range",), ("get",))
                and (part.args or isinstance(part.func, ast.Attribute))
            )
            for part in ast.walk(node)
        )
        loops = scope.loops_around(node)
        targets = (
            [each.target for each in getattr(loops[0], "generators", [loops[0]]) if hasattr(each, "target")]
            if loops
            else []
        )
        is_per_item = any(
            names_in(target) & (names_in(node) - names_in(node, ast.Store)) for target in targets
        )
        return (
            isinstance(node, ast.Call | ast.BinOp | ast.ListComp | ast.SetComp | ast.DictComp)
            and works
            and bool(loops)
            and not is_per_item
        )

    def apply(node: ast.expr) -> None:
        if not is_pure(scope, node):
            raise Refusal("it calls something that may have side effects")
        loop = _outermost_stable_loop(scope, node, node)
        if not can_be_shared(scope, node):
            raise Refusal("its value may be changed or kept, so each round needs its own")
        statement, own_name = scope.statement_of(node), ""
        if (
            isinstance(statement, ast.Assign)
            and statement.value is node
            and len(path_of(statement.targets[0])) == 1
        ):
            own_name = path_of(statement.targets[0])[0]
            uses = [
                part
                for part in ast.walk(scope.function)
                if isinstance(part, ast.Name) and part.id == own_name
            ]
            is_only_here = all(
                holds(loop, use) and (isinstance(use.ctx, ast.Load) or use is statement.targets[0])
                for use in uses
            )
            if (
                is_only_here
                and own_name in scope.locals - scope.arguments.keys()
                and len(statement.targets) == 1
                and isinstance(loop, ast.For | ast.While)
            ):
                if _always_runs(scope, loop, statement) and len(loop.body) > 1:
                    editor.move_before(statement, loop)
                else:
                    editor.guard(statement, f"{own_name} is None")
                    editor.insert_before(loop, f"{own_name} = None")
                return
        called = [
            path_of(part.func)[-1]
            for part in ast.walk(node)
            if isinstance(part, ast.Call) and path_of(part.func)
        ]
        name = scope.new_name(f"{own_name or (called or ['value'])[0]}_once")
        is_total = set(called) <= {"sum", "len", "sorted", "set", "frozenset", "tuple", "list"} and not any(
            isinstance(part, ast.Subscript | ast.Div | ast.FloorDiv | ast.Mod) for part in ast.walk(node)
        )
        _once(scope, editor, loop, node, name, editor.text(node), can_fail=not is_total)
        editor.replace(node, name)

    first_that_applies(
        (node for node in scope.hot() if isinstance(node, ast.expr) and is_candidate(node)), apply
    )


def _read_element(node: ast.AST) -> ast.expr | None:
    match node:
        case ast.Call(func=ast.Attribute(attr="item", value=element), args=[]):
            return element
    return None


def one_tolist(scope: Scope, editor: Editor) -> None:
    def check_is_tensor(tensor: ast.expr) -> None:
        origins = scope.origins(path_of(tensor)).splitlines() if path_of(tensor) else ["[]"]
        if any(_LIST.fullmatch(origin) or origin.startswith(("{", "dict")) for origin in origins):
            raise Refusal(f"{ast.unparse(tensor)} is not one tensor")

    def by_index(call: ast.expr, element: ast.Subscript) -> None:
        if isinstance(element.slice, ast.Tuple | ast.Slice):
            raise Refusal("it indexes more than one dimension")
        check_is_tensor(tensor := element.value)
        loop, name = (
            _outermost_stable_loop(scope, call, tensor),
            scope.new_name(f"{path_of(tensor)[-1]}_list"),
        )
        # An element that .item() accepts may still have dimensions of size one.
        _once(scope, editor, loop, call, name, f"{editor.text(tensor)}.flatten().tolist()", can_fail=False)
        for other in ast.walk(scope.statement_of(call)):
            same = _read_element(other)
            if (
                isinstance(other, ast.expr)
                and isinstance(same, ast.Subscript)
                and ast.dump(same) == ast.dump(element)
            ):
                editor.replace(other, f"{name}[{editor.text(same.slice)}]")

    def by_iteration(call: ast.expr, element: ast.Name) -> None:
        for loop in scope.loops_around(call):
            for header in getattr(loop, "generators", [loop]):
                if tensor := _walked_as(
                    getattr(header, "target", None), getattr(header, "iter", None), element.id
                ):
                    check_is_tensor(tensor)
                    visible = scope.function if isinstance(loop, ast.For) else loop
                    uses = [
                        part
                        for part in ast.walk(visible)
                        if isinstance(part, ast.Name)
                        and part.id == element.id
                        and not holds(header.target, part)
                    ]
                    calls = [scope.parents[scope.parents[use]] for use in uses]
                    if not all(
                        _read_element(each) is use and holds(loop, use)
                        for each, use in zip(calls, uses, strict=True)
                    ):
                        raise Refusal(f"{element.id} is also used as a tensor")
                    if changed := Changes(scope, loop, ignoring=tensor).touch(tensor):
                        raise Refusal(f"the loop may change {changed}")
                    editor.replace(tensor, f"{editor.text(tensor)}.flatten().tolist()")
                    for each in calls:
                        assert isinstance(each, ast.expr)
                        editor.replace(each, element.id)
                    return
        raise Refusal(f"{element.id} is not an element of one tensor")

    def apply(call: ast.expr) -> None:
        element = _read_element(call)
        if isinstance(element, ast.Subscript):
            return by_index(call, element)
        if isinstance(element, ast.Name):
            return by_iteration(call, element)
        raise Refusal("what it reads is worked out anew in each round")

    first_that_applies(
        (
            node
            for node in scope.hot()
            if isinstance(node, ast.expr) and _read_element(node) and scope.loops_around(node)
        ),
        apply,
    )


def _walked_as(target: ast.expr | None, walked: ast.expr | None, name: str) -> ast.expr | None:
    """What gives `name` its values, through `enumerate` and `zip`."""
    match target, walked:
        case ast.Name(id=found), _ if found == name:
            return walked
        case ast.Tuple(elts=[_, item]), ast.Call(func=ast.Name(id="enumerate"), args=[inner, *_]):
            return _walked_as(item, inner, name)
        case ast.Tuple(elts=items), ast.Call(func=ast.Name(id="zip"), args=inners):
            return next(
                filter(
                    None, (_walked_as(item, inner, name) for item, inner in zip(items, inners, strict=False))
                ),
                None,
            )
    return None


def set_for_membership(scope: Scope, editor: Editor) -> None:
    def may_be_tensor(node: ast.expr) -> bool:
        """A tensor equals a number, but a set would look for it by its address."""
        if isinstance(node, ast.Subscript):
            return may_be_tensor(node.value)
        if not (path := path_of(node)):
            return isinstance(node, ast.List | ast.Dict | ast.Set) or bool(_TENSOR.search(ast.unparse(node)))
        loops = (each for each in ast.walk(scope.function) if isinstance(each, ast.For | ast.comprehension))
        sources = [
            walked for loop in loops if (walked := _walked_as(loop.target, loop.iter, ast.unparse(node)))
        ]
        sources += [
            each.value
            for each in ast.walk(scope.function)
            if isinstance(each, ast.Assign)
            and path_of(each.targets[0]) == path
            and isinstance(each.value, ast.Subscript)
        ]
        is_read_back = re.search(
            rf"\b{re.escape(ast.unparse(node))}(\[[^]]*\])?\.(item\(|shape)", ast.unparse(scope.function)
        )
        return bool(is_read_back or _TENSOR.search(scope.origins(path))) or any(
            may_be_tensor(source) for source in sources if not names_in(source) & {path[0]}
        )

    def apply(test: ast.Compare) -> None:
        searched = test.comparators[0]
        text, origins = editor.text(searched), scope.origins(path_of(searched))
        if _NO_LIST.search(origins) or not scope.is_builtin("set"):
            raise Refusal(f"{text} is not a list")
        if may_be_tensor(test.left):
            raise Refusal(f"{ast.unparse(test.left)} may not hash as it compares")
        loop, name = (
            _outermost_stable_loop(scope, test, searched),
            scope.new_name(f"{path_of(searched)[-1].lower()}_set"),
        )
        is_list = origins and all(map(_LIST.fullmatch, origins.splitlines()))
        value = f"set({text})" if is_list else f"set({text}) if isinstance({text}, list) else {text}"
        if len(path_of(searched)) == 1 or path_of(searched)[0] == "self":
            editor.insert_before(scope.statement_of(loop), f"{name} = {value}")
        else:
            _once(scope, editor, loop, test, name, value, can_fail=False)
        editor.replace(searched, name)

    tests = (node for node in scope.hot() if isinstance(node, ast.Compare) and len(node.ops) == 1)
    searches = (
        test for test in tests if isinstance(test.ops[0], ast.In | ast.NotIn) and path_of(test.comparators[0])
    )
    first_that_applies((test for test in searches if scope.loops_around(test)), apply)
