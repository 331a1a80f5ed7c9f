"""Sampled stacks as a tree, and which of its functions deserve probes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from types import CodeType

# Where no line dominates: this many calls, if each has this share of its caller.
HEAVIEST_CALLS = 3
HEAVY_SHARE = 0.15
# Of all sampled time. Below it, nothing is worth following.
NOTABLE_SHARE = 0.05
LEAST_SECONDS = 0.002


class Node:
    def __init__(self, code: CodeType | None = None) -> None:
        self.code = code
        self.seconds = 0.0
        self.lines: defaultdict[int, float] = defaultdict(float)
        self.callees: dict[tuple[int, int], Node] = {}

    def add(self, stack: list[tuple[CodeType, int]], seconds: float) -> None:
        node, line = self, 0
        node.seconds += seconds
        for code, next_line in stack:
            node = node.callees.get((line, id(code))) or node.callees.setdefault((line, id(code)), Node(code))
            node.seconds += seconds
            node.lines[line := next_line] += seconds

    def worth_following(self, threshold: float, all_seconds: float) -> Iterator[Node]:
        """The callees of a line that holds over `threshold` of its function, or else the heaviest ones."""
        dominant = [line for line, seconds in self.lines.items() if seconds > threshold * self.seconds]
        callees = [node for (line, _), node in self.callees.items() if line in dominant or not dominant]
        callees.sort(key=lambda node: -node.seconds)
        least = max(
            NOTABLE_SHARE * all_seconds, HEAVY_SHARE * self.seconds if self.code else 0, LEAST_SECONDS
        )
        for node in callees[: HEAVIEST_CALLS if self.code else None]:
            if node.seconds >= least:
                yield node
                yield from node.worth_following(threshold, all_seconds)
