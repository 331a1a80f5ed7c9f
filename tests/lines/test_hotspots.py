"""Reading line_profiler's output, and classifying. Timings here are written out, so no clock is involved."""

import gzip
import pickle
import shutil
import textwrap
from pathlib import Path

import pytest


def report(source, name="work", path="report.txt"):
    """A line_profiler report of `source`, in which a line ends with `# HITS MICROSECONDS_PER_HIT`."""
    rows, total = [], 0
    for number, line in enumerate(textwrap.dedent(source).strip().splitlines(), 1):
        code, _, figures = line.partition("  # ")
        cells = " " * 40
        if figures:
            hits, each = map(float, figures.split())
            cells, total = f"{hits:9.0f} {hits * each:12.1f} {each:8.1f} {0:8.1f}", total + hits * each
        rows.append(f"{number:6} {cells}  {code}")
    header = "Line #      Hits         Time  Per Hit   % Time  Line Contents"
    head = f"Timer unit: 1e-06 s\n\nTotal time: {total / 1e6} s\nFile: a.py\nFunction: {name} at line 1\n"
    Path(path).write_text("\n".join([head, header, "=" * len(header), *rows, ""]))
    return path


CASES = {
    "HOST_SYNC": "for layer in layers:  # 3300 0.1\n  n = layer.length.item()  # 3200 80",
    "SYNC": "ids = sampled.tolist()  # 100 4000",
    "CUSTOM_OP": "q = x.view(4, -1)  # 100 9\nk = q[:, :2]  # 100 8\nv = k.to(torch.half)  # 100 9\ngo(v)  # 100 5",
    "GRAPH_BREAK": "a.replay()  # 100 5\nends = torch.cumsum(n, 0)  # 100 40\nb.replay()  # 100 5",
    "ALLOC": "mask = torch.zeros(n, device='cuda')  # 100 30",
    "HOIST": "for r in rs:  # 3300 0.1\n  top = max(self.limits)  # 3200 4\n  r.top = top  # 3200 0.1",
    "PYLOOP": "for r in rs:  # 50100 0.1\n  a = r.x + 1  # 50000 0.1\n  b = a * 2  # 50000 0.1\n  n += b  # 50000 0.1",
    "REDUNDANT_ITER": "ids = [r.id for r in rs]  # 100 30\nns = [r.n for r in rs]  # 100 20",
    "DEAD_WORK": "text = f'{batch}'  # 100 90\nif verbose:  # 100 0.1\n  print(text)  # 2 5",
    "CONTAINER": "for t in ts:  # 5100 0.1\n  if t in banned:  # 5000 6\n    n += 1  # 10 0.1",
    "FUNCALL": "for r in rs:  # 50100 0.05\n  n += r.length()  # 50000 0.2",
    "COMM": "dist.all_reduce(x)  # 100 300",
    "GIL": "item = self.request_queue.get()  # 100 2000",
    "SERIALIZE": "text = json.dumps(batch)  # 100 200",
    "GC": "gc.collect()  # 100 30000",
    "COMPUTE": "y = torch.softmax(x @ w, -1)  # 100 900",
    "BOUNDARY": "for r in rs:  # 50100 0.05\n  state = r.state  # 50000 0.4",
    "ENUM_CONSTRUCT": "for r in rs:  # 50100 0.05\n  why = FinishReason(r)  # 50000 0.9",
    "unclassified": "helper(x)  # 100 500",
}


def function(body):
    return "def work(self):\n    start = 0  # 100 0.05\n" + textwrap.indent(
        body.replace("\n  ", "\n    "), "    "
    )


@pytest.mark.parametrize("expected", CASES)
def test_each_class_with_its_options(cli, expected):
    top = cli.json("lines", report(function(CASES[expected])))["hotspots"][0]
    assert top["class"] == expected, top["evidence"]
    assert 2 <= len(top["options"]) <= 4
    assert all(0 <= option["saving_ns"] <= top["ns"] and option["risk"] for option in top["options"])
    assert top["waiting"] == (expected in ("SYNC", "HOST_SYNC"))
    assert not top["waiting"] or not any(option["saving_ns"] for option in top["options"])


@pytest.mark.parametrize(
    ("body", "wrong"),
    [
        ("for r in rs:  # 3300 0.1\n  top = max(seen)  # 3200 4\n  seen.append(r)  # 3200 0.1", "HOIST"),
        ("for r in rs:  # 3300 0.1\n  noise = torch.rand(4)  # 3200 4", "HOIST"),
        (
            "for r in rs:  # 3300 0.1\n  buffer = torch.zeros(9)  # 3200 4\n  out.append(buffer)  # 3200 0.1",
            "HOIST",
        ),
        ("for r in rs:  # 3300 0.1\n  n = sum(state)  # 3200 4\n  grow(state)  # 3200 0.1", "HOIST"),
        ("text = ', '.join(parts)  # 100 300", "GIL"),
        ("size = options.get('size')  # 100 300", "GIL"),
        ("name = 'json.dumps(x).item()' * n  # 100 300", "SERIALIZE"),
    ],
)
def test_lookalikes_are_not_taken_for_it(cli, body, wrong):
    assert cli.json("lines", report(function(body)))["hotspots"][0]["class"] not in (wrong, "SYNC")


def test_an_even_loop_is_one_hotspot_and_hit_counts_are_noted(cli):
    (loop,) = cli.json("lines", report(function(CASES["PYLOOP"])))["hotspots"]
    assert (loop["line"], loop["end_line"], loop["ns"]) == (3, 6, 20_010_000)
    body = "for r in rs:  # 1100 1\n  for t in r:  # 51000 1\n    for _ in range(1):  # 100000 1\n      n += 1  # 50000 1"
    notes = cli.json("lines", report(function(body)))["functions"][0]["notes"]
    assert [(note["kind"], note["line"]) for note in notes] == [("nested", 4), ("one_pass", 5)]


def test_a_baseline_is_matched_across_edits(cli):
    old = report(
        "def work():\n  a = slow()  # 10 90\n  b = same()  # 10 10\n  gone()  # 10 5", path="old.txt"
    )
    new = report("def work():\n\n  a = fast()  # 20 10\n  b = same()  # 20 11", path="new.txt")
    (change,) = cli.json("lines", new, "--baseline", old)["baseline"]
    assert change["change_per_call"] == pytest.approx(-0.8)
    lines = [(line["baseline_line"], line["line"], line["status"]) for line in change["lines"]]
    assert lines == [(2, 3, "edited"), (3, 4, "same"), (4, None, "removed")]
    assert "-80.0%" in cli("lines", new, "--baseline", old).stdout


@pytest.fixture
def samples(shared):
    return shared / "samples/line_profiler"


def hits(result):
    return {
        (f["file"].split("/")[-1], line["line"]): line["hits"]
        for f in result["functions"]
        for line in f["lines"]
    }


@pytest.mark.parametrize(
    ("binary", "text"), [("api", "api_ns"), ("kernprof", "kernprof_us"), ("v4_api", "v4_api_ns")]
)
def test_text_and_lprof_agree(cli, samples, binary, text):
    exact, read = cli.json("lines", samples / f"{binary}.lprof"), cli.json("lines", samples / f"{text}.txt")
    assert hits(exact) == hits(read) and exact["warnings"] == read["warnings"] == []
    assert read["total_ns"] == pytest.approx(exact["total_ns"], rel=0.002)
    assert [(h["line"], h["class"]) for h in exact["hotspots"]] == [
        (h["line"], h["class"]) for h in read["hotspots"]
    ]


def test_a_callee_is_not_counted_twice(cli, samples):
    result = cli.json("lines", samples / "merged_summary_ms.txt")
    assert result["total_ns"] == pytest.approx(10.2e9 + 0.70e9, rel=0.005)
    result = cli.json("lines", samples / "kernprof.lprof")
    assert [hotspot["line"] for hotspot in result["hotspots"][:1]] == [29]
    assert 34 not in [hotspot["line"] for hotspot in result["hotspots"]]


def test_a_path_that_is_inferred_from_names_ends_where_they_form_a_ring(cli):
    bodies = {
        "hot": "crunch()  # 1 500",
        "parse": "hot()  # 1 500\n    expand()  # 1 400",
        "expand": "parse()  # 1 400",
    }
    reports = [Path(report(f"def {name}():\n    {body}", name)).read_text() for name, body in bodies.items()]
    Path("report.txt").write_text("\n".join(reports))
    top = cli.json("lines", "report.txt")["hotspots"][0]
    assert (top["function"], top["reached_through"]) == ("hot", ["expand", "parse"])


def test_missing_source_is_found_beside_the_report_or_said(cli, samples):
    assert cli.json("lines", samples / "missing_source.txt")["functions"][0]["name"] == "warmup"
    result = cli.json("lines", shutil.copy(samples / "missing_source.txt", "."))
    assert (
        "engine.py is missing" in result["warnings"][0] and result["hotspots"][0]["class"] == "unclassified"
    )


def test_a_report_as_users_save_it(cli):
    text = Path(report(function(CASES["PYLOOP"] + "\n42  # 100 1"))).read_text()
    clean = cli.json("lines", "report.txt")
    for saved in [
        ("\ufeff" + text.replace("\n", "\r\n")).encode(),
        ("[rank 0] starting\n" + text.replace("Total time:", "\x1b[1mTotal time:\x1b[0m")).encode(),
        gzip.compress((text + "\n=== Function Timer Results\n 3 1.0 work\n").encode()),
    ]:
        Path("report.txt").write_bytes(saved)
        assert cli.json("lines", "report.txt") == clean


def test_a_pickle_is_never_run(cli):
    class Payload:
        def __reduce__(self):
            return Path.touch, (Path("line_profiler_ran"),)

    Path("bad.lprof").write_bytes(pickle.dumps(Payload()))
    assert "only line_profiler's LineStats is read" in cli("lines", "bad.lprof", code=2).stderr
    assert not Path("line_profiler_ran").exists()


def test_an_lprof_of_the_installed_line_profiler(cli, profiler):
    from line_profiler import LineProfiler

    namespace = {}
    exec(
        compile(Path(profiler.write("a.py", "def work():\n    return 1\n")).read_text(), "a.py", "exec"),
        namespace,
    )
    peer = LineProfiler(namespace["work"])
    peer.runcall(namespace["work"])
    peer.dump_stats("a.lprof")
    assert hits(cli.json("lines", "a.lprof")) == {("a.py", 2): 1}
    Path("a.lprof").write_bytes(Path("a.lprof").read_bytes()[:-20])
    assert "cut short" in cli("lines", "a.lprof", code=2).stderr
