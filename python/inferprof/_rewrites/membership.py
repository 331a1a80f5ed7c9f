"""Searches a set where a loop searches one list again and again.

A set finds by hash what a list finds by `==`. The two agree only for plain types: a tensor equals a number
but hashes by its address, and a list has no hash. So the new code checks the types as it runs.
"""

from __future__ import annotations

import ast

from inferprof._rewrites import kinds
from inferprof._rewrites.editor import Editor
from inferprof._rewrites.once import once, outermost_stable_loop
from inferprof._rewrites.scope import Refusal, Scope, path_of

_PLAIN = "int, float, str"
# Up to here, checking the type costs about what the search does.
_SHORT = 8


def _check_is_worth_it(scope: Scope, searched: ast.expr, wanted: ast.expr) -> None:
    text = ast.unparse(searched)
    if kinds.kinds(scope, searched) - {"list", None}:
        raise Refusal(f"{text} is not a list")
    # A short list may have grown since, which a tuple cannot.
    origins = kinds.origins(scope, searched)
    if origins and all(
        isinstance(each, ast.Tuple)
        and len(each.elts) <= _SHORT
        and not any(isinstance(item, ast.Starred) for item in each.elts)
        for each in origins
    ):
        raise Refusal(f"{text} is too short to gain from a set")
    if isinstance(wanted, ast.List | ast.Dict | ast.Set | ast.Tuple) or kinds.may_be_tensor(scope, wanted):
        raise Refusal(f"{ast.unparse(wanted)} may not hash as it compares")


def set_for_membership(scope: Scope, editor: Editor) -> None:
    def apply(test: ast.Compare) -> None:
        wanted, searched = test.left, test.comparators[0]
        _check_is_worth_it(scope, searched, wanted)
        if not all(map(scope.is_builtin, ["set", "type", "map", "list", "tuple", *_PLAIN.split(", ")])):
            raise Refusal("the names of built-in functions are used for something else")
        loop = outermost_stable_loop(scope, test, searched, "list")
        text, name = editor.text(searched), scope.new_name(f"{path_of(searched)[-1].lower()}_set")
        is_plain = f"type({text}) in (list, tuple) and set(map(type, {text})) <= {{{_PLAIN}}}"
        cannot_fail = kinds.is_bound(scope, searched, scope.statement_of(loop))
        fast = once(scope, editor, loop, test, name, f"set({text}) if {is_plain} else {text}", cannot_fail)
        if kinds.is_int(scope, wanted):
            editor.replace(searched, fast)
            return
        value = editor.text(wanted)
        if not path_of(wanted):
            value = scope.new_name("wanted")
            editor.replace(wanted, f"({value} := {editor.text(wanted)})")
        editor.replace(searched, f"({fast} if type({value}) in ({_PLAIN}) else {text})")

    tests = (node for node in scope.hot() if isinstance(node, ast.Compare) and len(node.ops) == 1)
    searches = (
        test for test in tests if isinstance(test.ops[0], ast.In | ast.NotIn) and path_of(test.comparators[0])
    )
    editor.first_that_applies((test for test in searches if scope.loops_around(test)), apply)
