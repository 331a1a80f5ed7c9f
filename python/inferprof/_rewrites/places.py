"""Names for the objects that a function handles.

A place starts at an argument, the globals or the expression that made the object, and goes on by attributes.
The items of what comes from outside share its place, which also covers a tensor's views.
"""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterable

Place = tuple[str, ...]
Places = set[Place]

# As a field, every field. At the end of a place, that object and all below it.
ANY = "*"
ITEMS = "[]"
GLOBALS: Place = ("<globals>",)
# With `node = node.next` there would be no end of places.
_MOST_OF_ONE_START = 10


def place_of(node: ast.expr | ast.stmt) -> Place:
    """Of the object that this node makes."""
    return (f"<{node.lineno}:{node.col_offset}-{node.end_lineno}:{node.end_col_offset}>",)


def below(places: Iterable[Place]) -> Places:
    return {place if place[-1] == ANY else (*place, ANY) for place in places}


def _covers(one: Place, other: Place) -> bool:
    return one[-1] == ANY and other[: len(one) - 1] == one[:-1]


def may_be(one: Place, other: Place) -> bool:
    return one == other or _covers(one, other) or _covers(other, one)


def meet(some: Places, others: Places) -> bool:
    starts = {place[0] for place in some}
    near = [place for place in others if place[0] in starts]
    return any(may_be(one, other) for one in some for other in near if one[0] == other[0])


def fewest(places: Places) -> Places:
    """They stand for the same objects or more."""
    groups = defaultdict[str, list[Place]](list)
    for place in places:
        groups[place[0]].append(place)
    found: Places = set()
    for start, group in groups.items():
        kept = {one for one in group if not any(other != one and _covers(other, one) for other in group)}
        found |= kept if len(kept) <= _MOST_OF_ONE_START else {(start, ANY)}
    return found
