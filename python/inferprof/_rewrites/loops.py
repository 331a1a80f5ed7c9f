"""Rewrites that take a `for` statement away."""

from __future__ import annotations

import ast
from typing import Any

import libcst as cst
from libcst import matchers

from inferprof._rewrites.calls import runs_later
from inferprof._rewrites.editor import Editor
from inferprof._rewrites.scope import Refusal, Scope, holds, names_in


def _reads(scope: Scope, node: ast.AST, names: set[str]) -> list[ast.Name]:
    """`x += 1` and `del x` need a value too."""
    return [
        use
        for use in ast.walk(node)
        if isinstance(use, ast.Name)
        and use.id in names
        and (not isinstance(use.ctx, ast.Store) or isinstance(scope.parents[use], ast.AugAssign))
    ]


def _is_captured(scope: Scope, use: ast.Name) -> bool:
    return any(
        runs_later(scope, outer)
        # A generator's first iterable is evaluated at once.
        and not (isinstance(outer, ast.GeneratorExp) and holds(outer.generators[0].iter, use))
        for outer in scope.ancestors(use)
    )


def _check_variables_end_with_loop(scope: Scope, loop: ast.For) -> None:
    for use in _reads(scope, scope.function, names_in(loop.target)):
        if holds(loop, use) and not holds(loop.iter, use):
            continue
        is_set_anew = any(
            use.id in names_in(getattr(header, "target", ast.Pass()))
            and not (isinstance(other, ast.For) and _is_captured(scope, use))
            for other in scope.loops_around(use)
            if not holds(other, loop)
            for header in getattr(other, "generators", [other])
        )
        if not is_set_anew:
            raise Refusal(f"{use.id} is used outside the loop")
    if not names_in(loop.target) <= scope.locals or any(
        isinstance(part, ast.Attribute | ast.Subscript) for part in ast.walk(loop.target)
    ):
        raise Refusal("the loop assigns to more than local variables")


def _comment_lines(*nodes: cst.CSTNode) -> list[cst.EmptyLine]:
    comments = (comment for node in nodes for comment in matchers.findall(node, matchers.Comment()))
    return [cst.EmptyLine(comment=cst.ensure_type(comment, cst.Comment)) for comment in comments]


def _appended(statements: list[ast.stmt]) -> tuple[ast.expr, ast.expr, list[ast.expr]] | None:
    """The list, the item and the conditions, for a body that does nothing but append."""
    match statements:
        case [
            ast.Expr(
                value=ast.Call(func=ast.Attribute(attr="append", value=target), args=[item], keywords=[])
            )
        ]:
            return target, item, []
        case [ast.If(test=test, body=body, orelse=[])] if inner := _appended(body):
            return inner[0], inner[1], [test, *inner[2]]
    return None


def _start_of_list(scope: Scope, loop: ast.For, name: str) -> ast.stmt:
    """Its `name = []`. Only assignments that have nothing to do with it may stand between."""
    block = scope.block_of(loop)
    for statement in reversed(block[: block.index(loop)]):
        match statement:
            case (
                ast.Assign(targets=[ast.Name(id=found)], value=ast.List(elts=[]))
                | ast.AnnAssign(target=ast.Name(id=found), value=ast.List(elts=[]))
            ) if found == name and name in scope.locals:
                return statement
        if not isinstance(statement, ast.Assign | ast.AnnAssign) or name in names_in(statement):
            break
    raise Refusal("the list is not made empty just before the loop")


def _check_list_is_unseen(scope: Scope, loop: ast.For, name: str) -> None:
    """A comprehension binds its list only once that is complete."""
    for use in _reads(scope, scope.function, {name}):
        if _is_captured(scope, use) and (use.lineno <= loop.lineno or scope.loops_around(loop)):
            raise Refusal("a closure may read the list while it is built")
    for outer in scope.ancestors(loop):
        managers = outer.items if isinstance(outer, ast.With | ast.AsyncWith) else []
        if hasattr(outer, "handlers") or any("suppress" in ast.unparse(each) for each in managers):
            raise Refusal("after an exception, the part of the list that was built could be used")


def _check_closures_see_the_same(scope: Scope, loop: ast.For) -> None:
    """In a comprehension they would miss what is later assigned to the function's variable."""
    for use in _reads(scope, loop, names_in(loop.target)):
        if _is_captured(scope, use) and (len(scope.bindings(use.id)) > 1 or scope.loops_around(loop)):
            raise Refusal(f"a closure keeps {use.id}, which is set again")


def comprehension(scope: Scope, editor: Editor) -> None:
    def apply(loop: ast.For) -> None:
        found = _appended(loop.body)
        assert found is not None
        target, item, conditions = found
        name = ast.unparse(target)
        start = _start_of_list(scope, loop, name)
        parts = [node for part in [item, loop.target, loop.iter, *conditions] for node in ast.walk(part)]
        if (
            loop.orelse
            or isinstance(item, ast.Starred)
            or any(isinstance(node, ast.Yield | ast.YieldFrom | ast.Await) for node in parts)
        ):
            raise Refusal("the loop does more than a comprehension can")
        if any(isinstance(node, ast.Name) and node.id in (name, "super") for node in parts):
            raise Refusal("the loop reads the list that it builds, or uses super()")
        _check_list_is_unseen(scope, loop, name)
        _check_variables_end_with_loop(scope, loop)
        _check_closures_see_the_same(scope, loop)
        filters = "".join(f" if {editor.text(condition)}" for condition in conditions)
        variables = ast.unparse(loop.target)
        variables = variables[1:-1] if isinstance(loop.target, ast.Tuple) and loop.target.elts else variables
        value = cst.parse_expression(
            f"[{editor.text(item)} for {variables} in {editor.text(loop.iter)}{filters}]"
        )
        first = editor.statement(start)
        kept = {line.comment.value for line in _comment_lines(value) if line.comment}
        comments = [
            line
            for line in _comment_lines(editor.statement(loop))
            if line.comment and line.comment.value not in kept
        ]
        joined = first.with_changes(
            body=[first.body[0].with_changes(value=value)], leading_lines=[*first.leading_lines, *comments]
        )
        editor.replace_statement(start, [])
        editor.replace_statement(loop, [joined])

    editor.first_that_applies((loop for loop in scope.hot_loops() if _appended(loop.body)), apply)


def unwrap_one_pass(scope: Scope, editor: Editor) -> None:
    def apply(loop: ast.For) -> None:
        jumps = (node for node in ast.walk(loop) if isinstance(node, ast.Break | ast.Continue))
        if (
            loop.orelse
            or not scope.is_builtin("range")
            or any(scope.loops_around(jump)[0] is loop for jump in jumps)
        ):
            raise Refusal("the loop has a break, a continue or an else")
        _check_variables_end_with_loop(scope, loop)
        node = editor.statement(loop)
        if not isinstance(node.body, cst.IndentedBlock):
            raise Refusal("its body is on the same line")
        is_used = _reads(scope, loop, names_in(loop.target))
        body: list[Any] = [editor.parse(f"{editor.text(loop.target)} = 0")] if is_used else []
        body += node.body.body
        first, *rest = body
        leading = [*node.leading_lines, *_comment_lines(node.body.header), *first.leading_lines]
        footer = (
            [cst.SimpleStatementLine([cst.Pass()], leading_lines=node.body.footer)]
            if node.body.footer
            else []
        )
        editor.replace_statement(loop, [first.with_changes(leading_lines=leading), *rest, *footer])

    editor.first_that_applies(
        (loop for loop in scope.hot_loops() if ast.unparse(loop.iter) == "range(1)"), apply
    )
