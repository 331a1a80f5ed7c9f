"""Edits that keep the rest of a file as it is, addressed by nodes of `ast`."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import libcst as cst
from libcst.metadata import MetadataWrapper, PositionProvider

from inferprof._rewrites.scope import Refusal

Statement = cst.SimpleStatementLine | cst.BaseCompoundStatement
T = TypeVar("T")


def _is_closed(text: str) -> bool:
    """Whether it stays one expression whatever is put beside it: `(a, b)` does, and `(a), (b)` does not."""
    try:
        return isinstance(ast.parse(f"{text}.x", mode="eval").body, ast.Attribute)
    except SyntaxError:
        return False


class Editor(cst.CSTTransformer):
    def __init__(self, source: bytes) -> None:
        wrapper = MetadataWrapper(cst.parse_module(source))
        self._module = wrapper.module
        self.indent = self._module.default_indent
        self._lines = self._module.code.replace("\r\n", "\n").split("\n")
        self._positions = wrapper.resolve(PositionProvider)
        self._expressions: dict[cst.CSTNode, cst.BaseExpression] = {}
        self._before: dict[cst.CSTNode, list[Statement]] = {}
        self._replaced: dict[cst.CSTNode, Sequence[Statement]] = {}
        self._guarded: dict[cst.CSTNode, str] = {}

    def _column(self, line: int, utf8_offset: int) -> int:
        return len(self._lines[line - 1].encode()[:utf8_offset].decode())

    def statement(self, node: ast.stmt) -> Any:
        start = (node.lineno, self._column(node.lineno, node.col_offset))
        is_elif = self._lines[node.lineno - 1].lstrip().startswith("elif")
        for found, place in self._positions.items():
            is_alone = isinstance(found, cst.BaseCompoundStatement) or (
                isinstance(found, cst.SimpleStatementLine) and len(found.body) == 1
            )
            if is_alone and not is_elif and (place.start.line, place.start.column) == start:
                return found
        raise Refusal(f"line {node.lineno} is not a statement of its own")

    def text(self, node: ast.expr) -> str:
        """With parentheses where it needs them to be a part of a comprehension or a conditional."""
        text = ast.get_source_segment("\n".join(self._lines), node) or ast.unparse(node)
        is_loose = "\n" in text or isinstance(node, ast.IfExp | ast.Lambda | ast.NamedExpr | ast.Tuple)
        return f"({text})" if is_loose and not _is_closed(text) else text

    def parse(self, text: str) -> Statement:
        return cst.parse_statement(text, self._module.config_for_parsing)

    def replace(self, node: ast.expr, text: str) -> None:
        last = node.end_lineno or node.lineno
        wanted = (
            node.lineno,
            self._column(node.lineno, node.col_offset),
            last,
            self._column(last, node.end_col_offset or 0),
        )
        for found, place in self._positions.items():
            is_printed = isinstance(found, cst.FormattedStringExpression) and found.equal
            if is_printed and (place.start.line, place.start.column) < wanted[:2] < (
                place.end.line,
                place.end.column,
            ):
                raise Refusal(f"an f-string prints the text of the expression on line {node.lineno}")
        for found, place in self._positions.items():
            span = (place.start.line, place.start.column, place.end.line, place.end.column)
            if span == wanted and isinstance(found, cst.BaseExpression):
                new = cst.parse_expression(text)
                self._expressions[found] = new.with_changes(
                    lpar=found.lpar or new.lpar, rpar=found.rpar or new.rpar
                )
                return
        raise Refusal(f"the expression on line {node.lineno} cannot be edited")

    def can_insert_before(self, node: ast.stmt) -> bool:
        try:
            self.statement(node)
        except Refusal:
            return False
        return True

    def insert_before(self, node: ast.stmt, text: str) -> None:
        self._before.setdefault(self.statement(node), []).append(self.parse(text))

    def move_before(self, node: ast.stmt, loop: ast.stmt) -> None:
        moved, target = self.statement(node), self.statement(loop)
        self._replaced[moved] = []
        self._before[target] = [moved]

    def replace_statement(self, node: ast.stmt, statements: Sequence[Statement]) -> None:
        self._replaced[self.statement(node)] = statements

    def guard(self, node: ast.stmt, condition: str) -> None:
        self._guarded[self.statement(node)] = condition

    def on_leave(self, original_node: Any, updated_node: Any) -> Any:
        if original_node in self._expressions:
            return self._expressions[original_node]
        if original_node in self._replaced:
            return cst.FlattenSentinel(self._replaced[original_node])
        if original_node in self._guarded:
            body = cst.IndentedBlock([updated_node.with_changes(leading_lines=[])])
            test = cst.parse_expression(self._guarded[original_node])
            return cst.If(test, body, leading_lines=updated_node.leading_lines)
        if original_node in self._before:
            first, *rest = self._before[original_node]
            first = first.with_changes(leading_lines=[*updated_node.leading_lines, *first.leading_lines])
            return cst.FlattenSentinel([first, *rest, updated_node.with_changes(leading_lines=[])])
        return updated_node

    def first_that_applies(self, candidates: Iterable[T], apply: Callable[[T], None]) -> None:
        """Keeps the edits of that one alone. Where there is none, the first one's reason is given."""
        refusals = []
        for candidate in candidates:
            try:
                apply(candidate)
                compile(self.result(), "<rewritten>", "exec", dont_inherit=True)
                return
            except Refusal as refusal:
                refusals.append(refusal)
            except SyntaxError as error:
                # Python has the last word on where a `:=` or a quotation mark may stand.
                refusals.append(Refusal(f"Python does not allow the result: {error.msg}"))
            for edits in (self._expressions, self._before, self._replaced, self._guarded):
                edits.clear()
        raise refusals[0] if refusals else Refusal()

    def result(self) -> bytes:
        return self._module.visit(self).bytes
