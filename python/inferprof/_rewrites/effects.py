"""What an expression depends on, and what a loop may change. Where the syntax leaves doubt, it may."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal

from inferprof._rewrites import calls
from inferprof._rewrites.aliases import Aliases
from inferprof._rewrites.places import ANY, GLOBALS, ITEMS, Place, Places, below, may_be, meet, place_of
from inferprof._rewrites.scope import Function, Loop, Scope, bound_name, free_names, names_in, path_of

# How much of a value has to stay as it is.
Depth = Literal["whole", "list", "tensor"]

# The field that `append` and the like change. A tensor has no such method.
_GROWTH = "<growth>"
_ONLY_WALK = {"len", "isinstance", "list", "tuple", "zip", "enumerate", "reversed", "keys", "values", "items"}


@lru_cache(maxsize=4)
def _aliases(scope: Scope, last_line: int) -> Aliases:
    return Aliases(scope, last_line)


def _is_walked(scope: Scope, node: ast.AST) -> bool:
    parent = scope.parents[node]
    return (
        calls.is_used_up(scope, node)
        or getattr(parent, "iter", None) is node
        or (isinstance(parent, ast.Call) and calls.is_iterator(parent) and node in parent.args)
        or (
            isinstance(parent, ast.Compare)
            and isinstance(parent.ops[-1], ast.In | ast.NotIn)
            and node is not parent.left
        )
    )


def _writes(scope: Scope, aliases: Aliases, node: ast.AST) -> Iterator[tuple[Places, str]]:
    """The objects that this very node may change, with the field."""
    handed_over: Places | None = None
    match node:
        case ast.Name(id=name, ctx=ast.Store() | ast.Del()) if name not in scope.locals:
            yield {GLOBALS}, name
        case ast.Attribute(value=owner, attr=name, ctx=ast.Store() | ast.Del()):
            yield aliases.of(owner), name
        case ast.Subscript(value=changed, ctx=ast.Store() | ast.Del()) | ast.AugAssign(target=changed):
            yield below(aliases.of(changed)), ITEMS
        case ast.Call() if not calls.returns(scope, node):
            if collection := calls.collection_of(scope, node):
                yield below(aliases.of(collection)), _GROWTH
            else:
                handed_over = set[Place]().union(*aliases.given_to(node))
        case ast.withitem(context_expr=manager):
            handed_over = aliases.of(manager)
    if isinstance(node, ast.Await | ast.Yield | ast.YieldFrom | ast.AsyncFor | ast.AsyncWith) or getattr(
        node, "is_async", False
    ):
        # The caller runs meanwhile, or another task.
        handed_over = aliases.of(getattr(node, "value", None)) | {(name,) for name in scope.arguments}
    if handed_over is not None:
        yield aliases.reach(handed_over | {GLOBALS}), ANY


def _reads(
    scope: Scope, aliases: Aliases, node: ast.expr, depth: Depth
) -> Iterator[tuple[ast.expr, Places, str]]:
    """The objects that its value depends on, with the field, and the part of it that reads them."""
    for part in ast.walk(node):
        if not isinstance(part, ast.expr) or not isinstance(getattr(part, "ctx", ast.Load()), ast.Load):
            continue
        user = scope.parents[part]
        if isinstance(user, ast.Call) and user.func is part:
            for name in calls.globals_used(scope, part.id) if isinstance(part, ast.Name) else ():
                yield ast.Name(name, ast.Load()), aliases.reach({(*GLOBALS, name)}), ANY
                yield ast.Name(name, ast.Load()), {GLOBALS}, name
            continue
        if isinstance(part, ast.Attribute):
            yield part, aliases.of(part.value), part.attr
        elif (
            isinstance(part, ast.Name) and part.id not in scope.locals and not calls.is_fixed(scope, part.id)
        ):
            yield part, {GLOBALS}, part.id
        values = aliases.of(part)
        if isinstance(user, ast.Attribute) and part is not node:
            if getattr(scope.parents[user], "func", None) is not user:
                continue
            only_walks = user.attr in _ONLY_WALK
        else:
            only_walks = (
                isinstance(user, ast.comprehension)
                or (isinstance(user, ast.Subscript) and user.value is part)
                or (isinstance(user, ast.Call) and ast.unparse(user.func) in _ONLY_WALK)
            )
        if part is node and depth == "tensor":
            yield from ((part, below(values), field) for field in (ITEMS, "data", "shape"))
        elif depth == "list" if part is node else only_walks:
            yield part, values, ITEMS
        else:
            yield part, aliases.reach(values), ANY


def changed_by(scope: Scope, loop: Loop, node: ast.expr, depth: Depth) -> str | None:
    """What `node` reads that the loop may change."""
    # What comes after the outermost loop cannot have linked anything yet.
    outermost = [scope.statement_of(loop), *scope.loops_around(scope.statement_of(loop))][-1]
    aliases = _aliases(scope, outermost.end_lineno or outermost.lineno)
    own = set(ast.walk(node))
    marks = aliases.of(*filter(path_of, own)) & aliases.iterators.keys()
    for mark in marks if depth == "whole" else ():
        if _is_generator(scope, aliases.iterators[mark]):
            return f"the iterator from line {aliases.iterators[mark].lineno}"

    running = [part for part in ast.walk(loop) if part not in own]
    for part in running:
        # Walking a generator runs its code. What `node` itself reads is taken to be a container.
        if isinstance(part, ast.expr) and _is_walked(scope, part):
            for mark in (aliases.of(part) & aliases.iterators.keys()) - marks:
                marks.add(mark)
                running += (each for each in ast.walk(aliases.iterators[mark]) if each not in own)
    if rebound := free_names(node) & {bound_name(part) for part in running}:
        return min(rebound)

    writes = [write for part in running for write in _writes(scope, aliases, part)]
    # By name alone, since two arguments may well hold the same items.
    attributes = {part.attr for part in own if isinstance(part, ast.Attribute)}
    for places, field in writes:
        names = {field} | {place[-2] for place in places if len(place) > 2 and field in (ITEMS, _GROWTH)}
        if same := names & attributes:
            return f".{min(same)}"
    free = free_names(node)
    reads = sorted(
        _reads(scope, aliases, node, depth),
        key=lambda read: (not path_of(read[0]), not names_in(read[0]) <= free, -len(path_of(read[0]))),
    )
    for part, places, field in reads:
        is_tensor = depth == "tensor" and part is node and field in (ITEMS, "data", "shape")
        for changed, changed_field in writes:
            if is_tensor and changed_field == _GROWTH:
                # Only an object that merely looks like a list would have a tensor below it.
                meets = any(
                    len(one) > len(other) and may_be(one, other) for one in places for other in changed
                )
            else:
                is_field = field in (ANY, changed_field) or changed_field in (ANY, _GROWTH)
                meets = is_field and meet(places, changed)
            if meets:
                return ast.unparse(part)
    return None


def _is_generator(scope: Scope, maker: ast.expr) -> bool:
    function = calls.own_function(scope, ast.unparse(maker.func)) if isinstance(maker, ast.Call) else None
    body = ast.walk(function) if function else iter(())
    return calls.is_iterator(maker) or any(isinstance(part, ast.Yield | ast.YieldFrom) for part in body)


def can_be_shared(scope: Scope, node: ast.expr) -> bool:
    """Whether one value can serve every round: nothing that it makes is changed, kept or used up."""
    parts = [part for part in ast.walk(node) if isinstance(part, ast.expr)]
    if any(calls.is_iterator(part) and (part is node or not calls.is_used_up(scope, part)) for part in parts):
        return False
    aliases = _aliases(scope, scope.function.end_lineno or scope.function.lineno)
    exposed = aliases.reach({GLOBALS} | {(name,) for name in scope.arguments})
    for other in ast.walk(scope.function):
        exposed = exposed.union(*(places for places, _ in _writes(scope, aliases, other)))
        if isinstance(other, ast.Return | ast.Raise):
            exposed |= aliases.reach(aliases.of(*ast.iter_child_nodes(other)))
        elif isinstance(other, Function | ast.Lambda) and other is not scope.function:
            exposed |= aliases.reach(aliases.of(other))
    return not meet({place_of(part) for part in parts}, exposed)
