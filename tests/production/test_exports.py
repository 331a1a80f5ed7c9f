import json
import sys
from pathlib import Path

import duckdb
import pytest

import inferprof


def test_two_ranks_give_one_report_and_one_aligned_trace(cli, programs, folder):
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    rendezvous = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    cli("run", "--", "env", "GLOO_SOCKET_IFNAME=lo", *torchrun, *rendezvous, programs.folder / "ranks.py")
    report = cli.json("report", folder)
    assert report["sections"]["work"]["count"] == 10 and list(report["ranks"]) == ["0", "1"]
    assert report["ranks"]["1"]["work"]["mean_ms"] >= 40 and "Rank 1" in cli("report", folder).stdout

    reduces = {}
    for event in cli.events(folder):
        if event["name"] == "all_reduce":
            reduces.setdefault(event["pid"], []).append((event["ts"], event["ts"] + event["dur"]))
    # No rank can leave a collective before the other has entered it.
    pairs = list(zip(*map(sorted, reduces.values()), strict=True))
    assert len(pairs) == 5 and all(max(a[0], b[0]) <= min(a[1], b[1]) for a, b in pairs)


@pytest.fixture
def sections(cli, folder):
    with inferprof.record(folder):
        for batch in range(4):
            with inferprof.section("배치", category="model"), inferprof.section("a;b"):
                inferprof.annotate(batch=batch)
            inferprof.metric("rate", batch)
    return cli.json("report", folder)["sections"]


def test_duckdb_reads_the_tables(cli, folder, sections):
    cli("export", folder, "--to", "parquet", "-o", "tables")
    totals = duckdb.sql(
        "select path, sum(duration_ns) / 1e6 from 'tables/spans.parquet' group by path"
    ).fetchall()
    assert dict(totals) == pytest.approx({path: row["total_ms"] for path, row in sections.items()})
    assert duckdb.sql("select sum((args ->> 'batch')::int) from 'tables/spans.parquet'").fetchall() == [(6,)]
    assert duckdb.sql("select name, max(value) from 'tables/metrics.parquet' group by name").fetchall() == [
        ("rate", 3)
    ]
    with inferprof.record("other"), inferprof.section("without metrics"):
        pass
    cli("export", "other", "--to", "parquet", "-o", "tables")
    assert duckdb.sql("select * from 'tables/metrics.parquet'").fetchall() == []
    assert "needs -o" in cli("export", folder, "--to", "parquet", code=2).stderr


def test_duckdb_reads_a_gpu_trace(cli, shared):
    trace = min((shared / "corpus/kineto").glob("*.gz"), key=lambda path: abs(path.stat().st_size - 300_000))
    cli("export", trace, "--to", "parquet", "-o", "tables")
    devices = cli.json("analyze", trace)["devices"].values()
    count = duckdb.sql("select count(*) from 'tables/gpu.parquet'").fetchall()[0][0]
    assert count == sum(device["activities"] for device in devices) > 0


def test_the_flame_graph_weighs_each_stack_by_its_self_time(cli, folder, sections):
    cli("export", folder, "--to", "speedscope", "-o", "flame.json")
    file = json.loads(Path("flame.json").read_text())
    (profile,), frames = file["profiles"], file["shared"]["frames"]
    paths = ["/".join(frames[index]["name"] for index in stack) for stack in profile["samples"]]
    assert (profile["type"], profile["unit"], profile["endValue"]) == (
        "sampled",
        "nanoseconds",
        sum(profile["weights"]),
    )
    weights = dict(zip(paths, profile["weights"], strict=True))
    assert weights == pytest.approx({path: row["self_ms"] * 1e6 for path, row in sections.items()})
