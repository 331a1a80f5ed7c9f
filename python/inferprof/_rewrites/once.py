"""Where a value is worked out once for a whole loop, without a new way to fail."""

from __future__ import annotations

import ast

from inferprof._rewrites import calls
from inferprof._rewrites.editor import Editor
from inferprof._rewrites.effects import Depth, changed_by
from inferprof._rewrites.scope import Loop, Refusal, Scope, holds


def outermost_stable_loop(scope: Scope, use: ast.AST, value: ast.expr, depth: Depth) -> Loop:
    if any(calls.runs_later(scope, outer) for outer in scope.ancestors(use)):
        raise Refusal("its generator may run much later")
    stable = None
    for loop in scope.loops_around(use):
        if changed := changed_by(scope, loop, value, depth):
            # The value can be renewed only between statements.
            if stable is None or scope.statement_of(loop) is scope.statement_of(use):
                raise Refusal(f"the loop may change {changed}")
            break
        stable = loop
    assert stable is not None
    return stable


def always_runs(scope: Scope, loop: Loop, statement: ast.stmt) -> bool:
    match loop:
        case ast.For(iter=ast.Call(func=ast.Name(id="range"), args=[ast.Constant(value=int(rounds))])):
            return rounds > 0 and loop.body[0] is statement and scope.is_builtin("range")
    return False


def runs_first(scope: Scope, loop: Loop) -> bool:
    """Whether nothing with an effect comes between the start of its statement and the loop."""
    if isinstance(loop, ast.stmt):
        return True
    return not any(
        isinstance(part, ast.expr | ast.withitem)
        and not holds(part, loop)
        and (isinstance(part, ast.withitem) or not calls.is_pure(scope, part))
        for outer in scope.ancestors(loop)
        if holds(scope.statement_of(loop), outer)
        for child in ast.iter_child_nodes(outer)
        for part in [child.value if isinstance(child, ast.keyword) else child]
    )


def once(
    scope: Scope, editor: Editor, loop: Loop, use: ast.expr, name: str, text: str, cannot_fail: bool
) -> str:
    """Returns what to write at `use` for the value of `text`.

    Unless it cannot fail, it is evaluated only when `use` is first reached.
    """
    statement, start = scope.statement_of(use), scope.statement_of(loop)
    has_own_line = (
        scope.statement_of(scope.loops_around(use)[0]) is not statement
        and not scope.is_conditional(use)
        and editor.can_insert_before(statement)
    )
    if (cannot_fail and runs_first(scope, loop)) or (has_own_line and always_runs(scope, loop, statement)):
        editor.insert_before(start, f"{name} = {text}")
        return name
    editor.insert_before(start, f"{name} = None")
    if has_own_line:
        editor.insert_before(statement, f"if {name} is None:\n{editor.indent}{name} = {text}")
        return name
    return f"({name} if {name} is not None else ({name} := {text}))"
