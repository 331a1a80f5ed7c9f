"""Works out an expression once where every round of a loop would get the same."""

from __future__ import annotations

import ast

from inferprof._rewrites.calls import is_pure, is_used_up
from inferprof._rewrites.editor import Editor
from inferprof._rewrites.effects import can_be_shared
from inferprof._rewrites.once import always_runs, once, outermost_stable_loop, runs_first
from inferprof._rewrites.scope import (
    Comprehension,
    Loop,
    Refusal,
    Scope,
    free_names,
    holds,
    names_in,
    path_of,
)

_CHEAP = {(name,) for name in ("len", "range", "get", "keys", "values", "items")}


def _is_candidate(scope: Scope, node: ast.AST) -> bool:
    if not isinstance(node, ast.Call | ast.BinOp | ast.ListComp | ast.SetComp | ast.DictComp):
        return False
    works = any(
        isinstance(part, Comprehension)
        or (
            isinstance(part, ast.Call)
            and path_of(part.func)[-1:] not in _CHEAP
            and (part.args or isinstance(part.func, ast.Attribute))
        )
        for part in ast.walk(node)
    )
    loops = scope.loops_around(node)
    headers = getattr(loops[0], "generators", loops[:1]) if loops else []
    is_per_item = any(names_in(each.target) & free_names(node) for each in headers if hasattr(each, "target"))
    return works and bool(loops) and not is_per_item


def _serves_only_its_round(scope: Scope, statement: ast.Assign, name: str) -> bool:
    """Whether the variable is set here alone, and read only in the rest of the block."""
    block = scope.block_of(statement)
    rest = block[block.index(statement) + 1 :]
    uses = (part for part in ast.walk(scope.function) if isinstance(part, ast.Name) and part.id == name)
    return (
        name in scope.locals
        and scope.bindings(name) == statement.targets
        and all(use in statement.targets or any(holds(each, use) for each in rest) for use in uses)
    )


def _container_walked_twice(scope: Scope, loop: Loop, node: ast.expr) -> ast.expr | None:
    """The `xs` of `[x / max(xs) for x in xs]`, whose length tells whether `node` is reached."""
    if not isinstance(loop, Comprehension) or scope.loops_around(node)[0] is not loop:
        return None
    walked = loop.generators[0].iter
    is_twice = any(
        path_of(part) == path_of(walked) != () and is_used_up(scope, part) for part in ast.walk(node)
    )
    return walked if is_twice and not scope.is_conditional(node) and runs_first(scope, loop) else None


def hoist(scope: Scope, editor: Editor) -> None:
    def apply(node: ast.expr) -> None:
        if not is_pure(scope, node):
            calls = [
                part for part in ast.walk(node) if isinstance(part, ast.Call) and not is_pure(scope, part)
            ]
            raise Refusal(f"{ast.unparse(calls[-1].func if calls else node)} may have side effects")
        loop = outermost_stable_loop(scope, node, node, "whole")
        if not can_be_shared(scope, node):
            raise Refusal("its value may be changed or kept, so each round needs its own")
        own_name = ""
        match statement := scope.statement_of(node):
            case ast.Assign(targets=[ast.Name(id=own_name)], value=value) if value is node:
                if isinstance(loop, ast.stmt) and _serves_only_its_round(scope, statement, own_name):
                    if always_runs(scope, loop, statement) and len(loop.body) > 1:
                        editor.move_before(statement, loop)
                    else:
                        editor.guard(statement, f"{own_name} is None")
                        editor.insert_before(loop, f"{own_name} = None")
                    return
            case _:
                paths = (path_of(part.func) for part in ast.walk(node) if isinstance(part, ast.Call))
                own_name = next((path[-1] for path in paths if path), "value")
        text, walked = editor.text(node), _container_walked_twice(scope, loop, node)
        if walked:
            text = f"{text} if len({editor.text(walked)}) else None"
        name = scope.new_name(f"{own_name}_once")
        editor.replace(node, once(scope, editor, loop, node, name, text, cannot_fail=bool(walked)))

    candidates = [node for node in scope.hot() if isinstance(node, ast.expr) and _is_candidate(scope, node)]
    # In `log(max(xs))` the reason that matters is the one for `max(xs)`.
    editor.first_that_applies(sorted(candidates, key=lambda node: not is_pure(scope, node)), apply)
