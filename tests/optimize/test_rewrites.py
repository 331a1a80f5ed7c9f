"""Each rewrite is judged by running the function before and after, with real tensors."""

import re
import textwrap
from types import SimpleNamespace

import pytest
import torch

from inferprof._rewrites import Refusal, rewrite

HEAD = """\
import math, random
calls = []
def scale(config):
    return math.sqrt(config.size) * 2
def log(value):
    calls.append(value)
    return len(calls)
def work(rows, numbers, tensor, config):
"""


def rewritten(name, body, newline="\n"):
    source = HEAD + textwrap.indent(textwrap.dedent(body).strip("\n"), "    ") + "\n"
    (line,) = (number for number, text in enumerate(source.splitlines(), 1) if "# hot" in text)
    source = source.replace("\n", newline)
    return source, rewrite(name, source.encode(), line, line).decode()


def outcomes(source):
    namespace, found = {}, []
    exec(source, namespace)
    for size in (0, 1, 5):
        for shape in [(size,), (size, 1)]:
            rows = [SimpleNamespace(n=n + 1, out=[]) for n in range(size)]
            tensor = torch.arange(size).reshape(shape) * 2
            result = namespace["work"](rows, list(range(1, size + 1)), tensor, SimpleNamespace(size=4))
            found.append(repr((result, rows)))
    return found


APPLIES = [
    ("hoist", "for r in rows:\n    top = max(numbers)  # hot\n    r.out.append(r.n / top)", "if top is None"),
    ("hoist", "for r in rows:\n    r.out.append(r.n / sum(x.n for x in rows))  # hot", "r.n / sum_once"),
    (
        "hoist",
        "for r in rows:\n    if r.n > 2:\n        r.out.append(r.n * scale(config))  # hot",
        "scale_once",
    ),
    (
        "hoist",
        "t = 0\nfor i in range(3):\n    # why\n    s = sorted(numbers)  # hot\n    t += len(s)\nreturn t",
        "# why\n    s =",
    ),
    ("hoist", "return 'é배', [n / max(numbers) for n in numbers]  # hot", "if len(numbers) else None"),
    (
        "tolist",
        "for i, r in enumerate(rows):\n    r.out.append(tensor[i].item() + 1)  # hot",
        "tensor_list[i] + 1",
    ),
    ("tolist", "return [tensor[i].item() for i in range(len(rows))]  # hot", "[tensor_list[i] for"),
    ("tolist", "for r, t in zip(rows, tensor):\n    r.n = t.item()  # hot", "r.n = t  # hot"),
    (
        "set",
        "for r in rows:\n    if r.n * 2 not in numbers:  # hot\n        r.out.append(1)",
        "not in numbers_set:",
    ),
    ("set", "seen = sorted(numbers)\nreturn [r.n for r in rows if r.n + 2 in seen]  # hot", "= set(seen)\n"),
    (
        "comprehension",
        "ids = []  # all\nfor r in rows:\n    # odd ones\n    if r.n % 2:\n        ids.append(r.n if r.n else 0)  # hot\nreturn ids",
        "ids = [(r.n if r.n else 0) for r in rows if r.n % 2]  # all",
    ),
    (
        "one_pass",
        "for r in rows:\n    for _ in range(1):  # beams\n        # once\n        r.n += 1  # hot",
        "\n        r.n += 1",
    ),
    ("one_pass", "for beam in range(1):\n    total = beam + len(rows)  # hot\nreturn total", "beam = 0"),
]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(("name", "body", "expected"), APPLIES)
def test_a_rewrite_keeps_behaviour_comments_and_line_ends(name, body, expected, newline):
    before, after = rewritten(name, body, newline)
    assert expected in after.replace(newline, "\n"), after
    assert outcomes(after) == outcomes(before)
    assert sorted(re.findall(r"# \w+", after)) == sorted(re.findall(r"# \w+", before))
    assert after.startswith(HEAD.replace("\n", newline)) and after.count("\n") == after.count(newline)


REFUSED = [
    (
        "hoist",
        "for r in rows:\n    r.n = max(numbers)  # hot\n    numbers.append(r.n + 1)",
        "may change numbers",
    ),
    (
        "hoist",
        "same = numbers\nfor r in rows:\n    r.n = max(numbers)  # hot\n    same.pop()",
        "may change numbers",
    ),
    ("hoist", "for r in rows:\n    r.n = sum(x.n for x in rows)  # hot", "may change .n"),
    (
        "hoist",
        "for r in rows:\n    n = sum(len(x.out) for x in rows)  # hot\n    r.out.append(n)",
        "may change .out",
    ),
    ("hoist", "for r in rows:\n    n = sum(x.n for x in rows)  # hot\n    log(r)", "may change rows"),
    ("hoist", "for r in rows:\n    r.n = len(sorted(calls))  # hot\n    log(1)", "may change calls"),
    ("hoist", "for r in rows:\n    r.n = random.random()  # hot", "side effects"),
    ("hoist", "for r in rows:\n    r.n = log(config)  # hot", "side effects"),
    ("hoist", "for r in rows:\n    r.out = sorted(numbers)  # hot", "needs its own"),
    (
        "hoist",
        "for r in rows:\n    mine = list(numbers)  # hot\n    mine.append(1)",
        "needs its own|may change",
    ),
    ("hoist", "for r in rows:\n    r.n = numbers and max(numbers)  # hot", "under a condition"),
    ("tolist", "for i in range(3):\n    tensor[i + 1] = tensor[i].item()  # hot", "may change tensor"),
    ("tolist", "for i in range(3):\n    tensor.add_(tensor[i].item())  # hot", "may change tensor"),
    (
        "tolist",
        "parts = [tensor.sum()]\nfor i in range(1):\n    log(parts[i].item())  # hot",
        "not one tensor",
    ),
    ("tolist", "for t in tensor:\n    log(t.item())  # hot\n    log(t.shape)", "also used as a tensor"),
    (
        "set",
        "for r in rows:\n    if r.n not in numbers:  # hot\n        numbers.append(r.n)",
        "may change numbers",
    ),
    ("set", "text = 'abc'\nfor r in rows:\n    r.n = 'ab' in text  # hot", "not a list"),
    ("set", "ids = torch.tensor(numbers)\nfor t in ids:\n    log(t in numbers)  # hot", "may not hash"),
    ("comprehension", "ids = []\nfor r in rows:\n    ids.append(len(ids))  # hot", "reads the list"),
    ("comprehension", "ids = []\nfor r in rows:\n    ids.append(r.n)  # hot\nreturn r", "used outside"),
    ("comprehension", "for r in rows:\n    numbers.append(r.n)  # hot", "not made empty"),
    ("one_pass", "for _ in range(1):\n    if rows:  # hot\n        break\n    log(1)", "has a break"),
]


@pytest.mark.parametrize(("name", "body", "reason"), REFUSED)
def test_it_refuses_where_a_precondition_fails(name, body, reason):
    with pytest.raises(Refusal, match=reason):
        rewritten(name, body)
