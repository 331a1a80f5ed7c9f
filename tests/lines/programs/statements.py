"""Every kind of statement. With an argument, it prints line_profiler's hit counts."""

import asyncio
import contextlib
import json
import sys

TOTAL = 0


def loops(items):
    """A docstring."""
    global TOTAL
    found = []
    for item in items:
        if item % 2:
            continue
        elif item > 14:
            break
        for _ in range(3):
            found.append(item)
    else:
        found = None
    count = 0
    while count < 5:
        count += 1
    else:
        pass
    while True:
        count -= 1
        if not count:
            break
    squares = [item * item for item in items if item]
    pairs = {(a, b) for a in range(3) for b in range(2)}
    TOTAL += sum(item for item in squares) + len(pairs)
    return found


def handlers(value):
    try:
        result = 1 / value
    except ZeroDivisionError:
        result = None
    finally:
        value = str(value)
    with contextlib.suppress(KeyError):
        del result
    assert value
    return sorted(locals())


def tokens(count):
    for index in range(count):
        received = yield index
    return received


async def waits(count):
    for _ in range(count):
        count += 1
    return count


def main():
    outcome = [loops(range(20)), loops(range(5)), handlers(0), handlers(2), list(tokens(4))]
    return [*outcome, asyncio.run(waits(3)), loops.__doc__, TOTAL]


if sys.argv[1:]:
    from line_profiler import LineProfiler

    peer = LineProfiler(loops, handlers, tokens, waits)
    peer.runcall(main)
    rows = [row for rows in peer.get_stats().timings.values() for row in rows]
    print(json.dumps({line: hits for line, hits, _ in rows}))
else:
    print(main())
