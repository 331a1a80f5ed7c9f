"""Rewrites that take a `for` statement away."""

from __future__ import annotations

import ast
from typing import Any

import libcst as cst
from libcst import matchers

from inferprof._rewrites.editor import Editor
from inferprof._rewrites.reuse import first_that_applies
from inferprof._rewrites.scope import Refusal, Scope, holds, names_in, path_of


def _check_variables_end_with_loop(scope: Scope, loop: ast.For) -> None:
    for use in ast.walk(scope.function):
        if (
            isinstance(use, ast.Name)
            and use.id in names_in(loop.target)
            and not isinstance(use.ctx, ast.Store)
            and not holds(loop, use)
        ):
            headers = (
                header
                for other in scope.loops_around(use)
                if not holds(other, loop)
                for header in getattr(other, "generators", [other])
            )
            if not any(use.id in names_in(getattr(header, "target", ast.Pass())) for header in headers):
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


def comprehension(scope: Scope, editor: Editor) -> None:
    def operand(node: ast.expr) -> str:
        text = editor.text(node)
        return (
            f"({text})"
            if isinstance(node, ast.IfExp | ast.Lambda | ast.Tuple) and not text.startswith("(")
            else text
        )

    def apply(loop: ast.For) -> None:
        found = _appended(loop.body)
        assert found is not None
        target, item, conditions = found
        block = next(
            value
            for _, value in ast.iter_fields(scope.parents[loop])
            if isinstance(value, list) and loop in value
        )
        start = block[block.index(loop) - 1] if block[0] is not loop else None
        match start:
            case (
                ast.Assign(targets=[ast.Name(id=name)], value=ast.List(elts=[]))
                | ast.AnnAssign(target=ast.Name(id=name), value=ast.List(elts=[]))
            ) if (name,) == path_of(target) and name in scope.locals:
                pass
            case _:
                raise Refusal("the list is not made empty just before the loop")
        parts = [node for part in [item, loop.iter, *conditions] for node in ast.walk(part)]
        if loop.orelse or any(
            isinstance(node, ast.Yield | ast.YieldFrom | ast.Await | ast.NamedExpr | ast.Starred | ast.Lambda)
            for node in parts
        ):
            raise Refusal("the loop does more than a comprehension can")
        if any(isinstance(node, ast.Name) and node.id in (name, "super") for node in parts):
            raise Refusal("the loop reads the list that it builds, or uses super()")
        guards = [outer for outer in scope.ancestors(loop) if hasattr(outer, "handlers")]
        if guards or any(
            isinstance(outer, ast.With) and "suppress" in ast.unparse(outer.items[0])
            for outer in scope.ancestors(loop)
        ):
            raise Refusal("after an exception, the part of the list that was built could be used")
        _check_variables_end_with_loop(scope, loop)
        filters = "".join(f" if {operand(condition)}" for condition in conditions)
        text = f"[{operand(item)} for {editor.text(loop.target)} in {operand(loop.iter)}{filters}]"
        first, value = editor.statement(start), cst.parse_expression(text)
        kept = {line.comment.value for line in _comment_lines(value) if line.comment}
        comments = [
            line
            for line in _comment_lines(editor.statement(loop))
            if line.comment and line.comment.value not in kept
        ]
        joined = first.with_changes(
            body=[first.body[0].with_changes(value=value)], leading_lines=[*first.leading_lines, *comments]
        )
        editor.replace_statement(start, [joined])
        editor.replace_statement(loop, [])

    first_that_applies((loop for loop in scope.hot_loops() if _appended(loop.body)), apply)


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
        is_used = any(names_in(statement, ast.Load) & names_in(loop.target) for statement in loop.body)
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

    first_that_applies((loop for loop in scope.hot_loops() if ast.unparse(loop.iter) == "range(1)"), apply)
