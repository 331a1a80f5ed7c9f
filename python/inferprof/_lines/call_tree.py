"""Sampled stacks as a tree, and which of its functions deserve probes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from types import CodeType

# Where no line dominates: this many calls, if each has this share of its caller.
HEAVIEST_CALLS = 3
HEAVY_SHARE = 0.15
# Of all samples. Below it, nothing is worth following.
NOTABLE_SHARE = 0.05


class Node:
    def __init__(self, code: CodeType | None = None) -> None:
        self.code = code
        self.samples = 0
        self.lines: Counter[int] = Counter()
        self.callees: dict[tuple[int, int], Node] = {}

    def add(self, stack: list[tuple[CodeType, int]]) -> None:
        node, line = self, 0
        node.samples += 1
        for code, next_line in stack:
            node = node.callees.get((line, id(code))) or node.callees.setdefault((line, id(code)), Node(code))
            node.samples += 1
            node.lines[line := next_line] += 1

    def worth_following(self, threshold: float, all_samples: int) -> Iterator[Node]:
        """The callees of a line that holds over `threshold` of its function, or else the heaviest ones."""
        dominant = [line for line, samples in self.lines.items() if samples > threshold * self.samples]
        callees = [node for (line, _), node in self.callees.items() if line in dominant or not dominant]
        callees.sort(key=lambda node: -node.samples)
        least = max(NOTABLE_SHARE * all_samples, HEAVY_SHARE * self.samples if self.code else 0, 2)
        for node in callees[: HEAVIEST_CALLS if self.code else None]:
            if node.samples >= least:
                yield node
                yield from node.worth_following(threshold, all_samples)
