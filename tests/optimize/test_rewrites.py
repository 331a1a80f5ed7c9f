"""Each rewrite is judged by running the function before and after, with real tensors."""

import re
import textwrap
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch

from inferprof._rewrites import Refusal, rewrite

HEAD = """\
import math, random, torch
calls = []
SEEN = [1]
LIMITS = (3, 1, 2)
class Box:
    def __init__(self, items):
        self.items = items
    def grow(self):
        self.items.append(9)
def growing(items):
    for step in range(3):
        items.append(step + 9)
        yield step
def seen(factor):
    return max(SEEN) * factor
def see():
    SEEN.append(len(SEEN) + 1)
def scale(config):
    return math.sqrt(config.size) * 2
def log(value):
    calls.append(value)
    return len(calls)
def work(rows, numbers, tensor: torch.Tensor, config):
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
            config = SimpleNamespace(
                size=4, nothing=None, tensor=tensor, parts=list(tensor), nested=[[1], [2]]
            )
            config.index, config.mask = (0,) * len(shape), torch.arange(size) == 1
            result = namespace["work"](rows, list(range(1, size + 1)), tensor, config)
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
        "not in (numbers_set if",
    ),
    ("set", "seen = sorted(numbers)\nreturn [r.n for r in rows if r.n + 2 in seen]  # hot", "= set(seen) if"),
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
    ("one_pass", "for beam in range(1):\n    beam += 1  # hot", "beam = 0"),
    (
        "tolist",
        "config.pick = lambda: config.tensor\nids = config.pick()\nfor i, r in enumerate(rows):\n    r.out.append(ids[i].item())  # hot",
        "ids_list[i]",
    ),
    # What a set would get wrong is left to the list.
    ("set", "return [n in config.parts for n in numbers]  # hot", "parts_set"),
    ("set", "return [part in numbers for part in config.parts]  # hot", "numbers_set"),
    ("set", "return [n in config.nested for n in numbers]  # hot", "nested_set"),
    ("set", "return [part in numbers for part in config.nested]  # hot", "numbers_set"),
    # Nothing fails that was never reached.
    (
        "set",
        "ids: list = config.nothing\nfor r in rows:\n    if ids and r.n in ids:  # hot\n        r.n = 0",
        "ids_set",
    ),
    (
        "set",
        "if rows:\n    ids = sorted(numbers)\nfor r in rows:\n    r.n = r.n in ids  # hot",
        "if ids_set is None",
    ),
    (
        "set",
        "self = config\nfor r in rows:\n    r.n = r.n < 0 and r.n in self.absent  # hot",
        "absent_set :=",
    ),
    ("hoist", "for r in rows:\n    r.n = r.n > 0 or max(config.nothing)  # hot", "max_once :="),
    ("hoist", "for r in rows:\n    r.n = 0 > r.n > max(config.nothing)  # hot", "max_once :="),
    ("hoist", "return [n / sum(config.nothing) for n in numbers[:0]]  # hot", "sum_once :="),
    ("tolist", "return [config.absent[i].item() for i in range(0)]  # hot", "absent_list :="),
    ("hoist", "return log(numbers.append(7)), [n / max(numbers) for n in numbers]  # hot", "max_once :="),
    (
        "hoist",
        "for i in range(2):\n    for r in rows:\n        r.n = i and top\n        top = max(i, 5)  # hot",
        "top_once",
    ),
    ("hoist", "for r in rows:\n    r.n = max(LIMITS)  # hot\n    see()", "max_once"),
    ("hoist", "for r in rows:\n    r.n = max(numbers)  # hot\nBox(numbers).grow()", "max_once"),
    ("tolist", "for r in rows:\n    r.n = tensor[config.index].item()  # hot", "type(config.index) is int"),
    ("tolist", "for r in rows[1:]:\n    r.n = tensor[config.mask].item()  # hot", "type(config.mask) is int"),
    ("tolist", "for i, r in enumerate(rows):\n    r.n = config.parts[i].item()  # hot", "if parts_list else"),
    (
        "tolist",
        "for i, r in enumerate(rows):\n    r.n = config.tensor[i].item()  # hot",
        "if tensor_list else",
    ),
    ("tolist", "return [t.item() for t in config.parts]  # hot", ".tolist()"),
    (
        "tolist",
        "pairs = torch.ones(2, 2)\nreturn [t.item() if not numbers and rows else 0 for t in pairs]  # hot",
        "ndim",
    ),
    ("tolist", "return [int(tensor[i]) for i in range(len(rows))]  # hot", "int(tensor_list[i])"),
    ("tolist", "return [float(tensor[i]) for i in range(len(rows))]  # hot", "float(tensor_list[i])"),
    ("tolist", "return [float(numbers[i]) for i in range(len(rows))]  # hot", "else numbers[i]"),
    ("tolist", "return [float(t) for t in tensor]  # hot", "float(t) for t in tensor.flatten().tolist()"),
    ("tolist", "return [tensor[i].cpu().item() for i in range(len(rows))]  # hot", "[tensor_list[i] for"),
    (
        "comprehension",
        "a = []\nb = []\nfor r in rows:\n    a.append(len(b))  # hot\nreturn a, b",
        "a = [len(b) for",
    ),
    ("comprehension", "a = []\nfor x, in (1,), (2,):\n    a.append(x)  # hot\nreturn a", "in ((1,), (2,))]"),
    (
        "comprehension",
        "a = []\nfor x in *numbers, 1:\n    a.append((*numbers, x))  # hot\nreturn a",
        "in (*numbers, 1)]",
    ),
    (
        "comprehension",
        "a = []\nfor x in (rows) if rows else [0]:\n    if (x) if x else 1:\n        a.append(x)  # hot\nreturn a",
        "if ((x) if",
    ),
    (
        "comprehension",
        "a = []\nfor x in numbers:\n    if y := x % 2:\n        a.append(y)  # hot\nreturn a",
        "if (y := x % 2)]",
    ),
    (
        "comprehension",
        "a = []\nfor x in numbers:\n    a.append(lambda: x)  # hot\nreturn [f() for f in a]",
        "[(lambda: x) for",
    ),
    (
        "comprehension",
        "a = []\nfor x in (numbers\n    .copy()):\n    a.append(x)  # hot\nreturn a",
        "in (numbers\n",
    ),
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
    ("set", "ids = {1: 2}\nreturn [n in ids for n in numbers]  # hot", "not a list"),
    ("set", "ids = {n for n in numbers}\nreturn [n in ids for n in numbers]  # hot", "not a list"),
    ("set", "return [n in LIMITS for n in numbers]  # hot", "too short"),
    ("hoist", "for r in rows:\n    r.n = max(SEEN)  # hot\n    see()", "may change SEEN"),
    ("hoist", "for r in rows:\n    r.n = seen(2)  # hot\n    SEEN.append(9)", "may change SEEN"),
    (
        "hoist",
        "for r in rows:\n    r.n = config.stats.mean()  # hot\n    config.stats.total = r.n",
        "may change config.stats",
    ),
    (
        "hoist",
        "for r in rows:\n    r.n = max(config.box.items)  # hot\n    config.box.grow()",
        "may change config.box",
    ),
    (
        "hoist",
        "for row in config.nested:\n    n = max(config.nested)[0]  # hot\n    row[0] += 5",
        "may change .nested",
    ),
    (
        "hoist",
        "both = [numbers]\nfor r in rows:\n    r.n = len(max(both))  # hot\n    numbers.append(1)",
        "may change both",
    ),
    (
        "hoist",
        "for r in rows:\n    grid = [[0] for _ in LIMITS]  # hot\n    r.out.extend(grid)",
        "needs its own",
    ),
    ("hoist", "for r in rows:\n    r.out.append(sum(config.parts))  # hot", "needs its own"),
    (
        "hoist",
        "for r in rows:\n    r.n = abs(config.q.get(True))  # hot",
        "config.q.get may have side effects",
    ),
    ("hoist", "once = iter(numbers)\nfor r in rows:\n    r.n = sum(once) > 0  # hot", "iterator"),
    ("hoist", "return [[n / max(row) for n in row] for row in config.nested]  # hot", "may change row"),
    ("hoist", "for r in rows:\n    log(max(numbers))  # hot\n    numbers.pop()", "may change numbers"),
    ("hoist", "for r in rows:\n    log(random.random())  # hot", "random.random may"),
    ("hoist", "for r in rows:\n    r.n = f'{max(numbers)=}'  # hot", "f-string"),
    ("tolist", "for i in range(3):\n    log(tensor[i, 0].item())  # hot", "tuple, a slice or a mask"),
    ("tolist", "for i in range(3):\n    log(tensor[tensor == i].item())  # hot", "tuple, a slice or a mask"),
    (
        "tolist",
        "view = tensor[1:]\nfor i in range(3):\n    view[i] = tensor[i].item()  # hot",
        "may change tensor",
    ),
    (
        "tolist",
        "view = tensor[1:]\nfor i in range(3):\n    tensor[i + 2] = view[i].item()  # hot",
        "may change view",
    ),
    (
        "tolist",
        "for i in range(3):\n    config.model.step(config.model.state[i].item())  # hot",
        "may change config.model",
    ),
    ("comprehension", "a = []\nfor x in numbers:\n    a.append(x)  # hot\nx += 1", "used outside"),
    (
        "comprehension",
        "size = lambda: len(a)\na = []\nfor x in numbers:\n    a.append(size())  # hot",
        "closure may read",
    ),
    ("comprehension", "a = []\nb = a\nfor x in numbers:\n    a.append(x)  # hot", "not made empty"),
    ("comprehension", "a = []\nfor x in numbers:\n    a.append(lambda: x)  # hot\nx = 0", "closure keeps x"),
    ("comprehension", "a = []\nfor x in (b := numbers):\n    a.append(x)  # hot", "does not allow"),
    (
        "comprehension",
        "a = []\nfor x in config.nested:\n    a.append(*x)  # hot",
        "more than a comprehension",
    ),
]


@pytest.mark.parametrize(("name", "body", "reason"), REFUSED)
def test_it_refuses_where_a_precondition_fails(name, body, reason):
    with pytest.raises(Refusal, match=reason):
        rewritten(name, body)


# What comes before the loop, what the loop walks, and what it does.
INDIRECT_CHANGES = [
    ("both = [numbers]", "rows", "both[0].append(9)"),
    ("both = {}\nboth['a'] = numbers", "rows", "both['a'].append(9)"),
    ("numbers = config.nested[0]", "rows", "config.nested[0].append(9)"),
    ("numbers = config.nested[0]\nfirst = config.nested[0]", "rows", "first.append(9)"),
    ("push = numbers.append", "rows", "push(9)"),
    ("push = numbers.append", "rows", "list(map(push, [9]))"),
    ("same: list = numbers", "rows", "same.append(9)"),
    ("same = numbers if rows else []", "rows", "same += [9]"),
    ("box = Box(numbers)", "rows", "box.grow()"),
    ("box = Box(numbers)", "rows", "box.items.append(9)"),
    ("both = []\nboth.append(numbers)", "rows", "both[0].append(9)"),
    ("same = [numbers].pop()", "rows", "same.append(9)"),
    ("log(numbers)", "rows", "calls[-1].append(9)"),
    ("def push():\n    numbers.append(9)", "rows", "push()"),
    (
        "box = config\nbox.held = numbers\nwhile rows and box.next:\n    box = box.next",
        "rows",
        "box.held.pop()",
    ),
    ("", "growing(numbers)", "pass"),
    ("steps = enumerate(growing(numbers))", "steps", "pass"),
    ("steps = (numbers.append(9) for _ in rows)", "steps", "pass"),
]


@pytest.mark.parametrize(("name", "read"), [("hoist", "sum(numbers) > 9"), ("set", "9 in numbers")])
@pytest.mark.parametrize(("before", "walked", "change"), INDIRECT_CHANGES)
def test_it_sees_a_change_that_is_made_under_another_name(name, read, before, walked, change):
    with pytest.raises(Refusal, match="may change numbers"):
        rewritten(name, f"{before}\nfor _ in {walked}:\n    found = {read}  # hot\n    {change}")


@pytest.mark.parametrize(
    ("name", "hot", "expected"),
    [
        ("hoist", "total = sum", "if total is None:"),
        ("comprehension", "tokens.append", "tokens = [request.last_token for request in self.requests]"),
        ("tolist", ".item()", "request.last_token = sampled_list[index]\n"),
        ("set", "not in self.blocked_tokens", "not in (blocked_tokens_set if"),
    ],
)
def test_each_applies_to_the_serving_loop(name, hot, expected):
    source = (Path(__file__).parents[2] / "examples/serving_loop/server.py").read_text()
    line = source[: source.index(hot)].count("\n") + 1
    after = rewrite(name, source.encode(), line, line).decode()
    assert expected in after, after

    def served(code):
        exec(code, namespace := {"__name__": __name__})
        server = namespace["make_server"](16)
        for _ in range(5):
            server.step()
        return repr(server.requests)

    assert served(after) == served(source)
