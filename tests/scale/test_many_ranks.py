"""Each file of a run is reduced by itself, here or on an executor. The traces are made up."""

import json
import multiprocessing
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import pytest

import inferprof
from traces import Trace

RANKS = 12
STRAGGLER = 7


def rank_trace(rank, steps):
    """Every rank waits in its collective for the straggler, which prepares 300 µs longer."""
    trace = Trace(distributedInfo={"rank": rank})
    prepare = 400 if rank == STRAGGLER else 100
    for step in range(steps):
        start = 1000 + step * 1000
        trace.section(f"ProfilerStep#{step}", start, 1000).section("prepare", start, prepare - 2)
        trace.kernel("gemm", start + prepare, 500)
        trace.kernel(
            "ncclDevKernel_AllReduce_Sum", start + prepare + 500, 500 - prepare, launched=start + prepare + 5
        )
    return trace


def save_ranks(folder, ranks, steps=20):
    folder.mkdir()
    for rank in range(ranks):
        rank_trace(rank, steps).save(folder / f"rank{rank}.json")
    return folder


@pytest.fixture
def cluster(tmp_path):
    return save_ranks(tmp_path / "cluster", RANKS)


@pytest.fixture
def recording(programs, folder):
    programs.run("ranks", INFERPROF_DIR=folder)
    return folder


def test_every_rank_counts_though_only_two_are_loaded(cli, cluster):
    analysis = cli.json("analyze", cluster)
    assert list(analysis["devices"]) == [f"{rank}/0" for rank in range(RANKS)]
    assert (analysis["headline"]["device"], analysis["straggler"]["rank"], analysis["warnings"]) == (
        "7/0",
        7,
        [],
    )
    waits = [device["collective_wait_ns"] for device in analysis["devices"].values()]
    assert waits == [0 if rank == STRAGGLER else 20 * 300_000 for rank in range(RANKS)]
    few = cli.json("whatif", *sorted(cluster.glob("rank[4-9].json")), "--faster", "prepare=inf")
    assert (
        analysis["findings"][0]["predicted_speedup"] == pytest.approx(few["speedup"]) and few["speedup"] > 1
    )
    report = cli.json("report", cluster)
    assert report["sections"]["ProfilerStep/prepare"]["count"] == 20 * RANKS and len(report["ranks"]) == RANKS


def test_a_window_counts_from_the_first_event_of_any_rank(cli, cluster):
    Trace(distributedInfo={"rank": RANKS}).kernel("gemm", 2, 10).save(cluster / "rank12.json")
    analysis = cli.json("analyze", cluster, "--start", "11ms")
    assert {device["activities"] for device in analysis["devices"].values()} == {20}
    assert cli.json("report", cluster, "--end", "6ms")["sections"]["ProfilerStep"]["count"] == 5 * RANKS


def test_an_empty_rank_does_not_speak_for_the_others(cli, cluster):
    Trace(distributedInfo={"rank": 1}).save(cluster / "rank1.json")
    assert cli.json("report", cluster)["warnings"] == []


def test_a_replay_and_a_page_say_that_they_have_two_ranks(cli, cluster):
    assert "the replay has only 2 of the 12 ranks" in cli("whatif", cluster).stderr
    assert "the timeline shows only 2 of the 12 ranks" in cli("report", cluster, "--html", "page.html").stderr


def test_memory_does_not_grow_with_the_ranks(tmp_path, peak_mib):
    few, many = (save_ranks(tmp_path / str(ranks), ranks, steps=3000) for ranks in (2, 40))
    assert peak_mib("analyze", many) < peak_mib("analyze", few) + 20


def test_the_logs_of_a_recording_are_joined(recording):
    report = inferprof.load(recording).report()
    assert (report["requests"]["finished"], report["requests"]["inter_token"]["count"]) == (3, 9)
    assert (report["runs"][0]["processes"], list(report["ranks"])) == (3, ["0", "1"])
    assert report["metrics"]["rank"] == {"value": 0.5, "count": 8, "better": None}
    assert inferprof.load(recording).report(process="rank 1")["sections"]["forward"]["count"] == 4


def test_a_pool_of_processes_gives_the_local_answers(shared, recording):
    real = sorted(shared.glob("corpus/kineto/nccl_train_rank*"))
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        assert inferprof.load(real, executor=pool).analyze(step="Prof") == inferprof.load(*real).analyze(
            step="Prof"
        )
        assert inferprof.load(real, executor=pool).report(last=0.5) == inferprof.load(*real).report(last=0.5)
        assert inferprof.load(recording, executor=pool).report() == inferprof.load(recording).report()


def test_a_real_dask_cluster_gives_the_local_answers(programs, installed, cluster, recording):
    loopback_only = Path(__file__).parents[1] / "gpu/programs/loopback_only.py"
    offline = [installed("unshare"), "--map-root-user", "--net", sys.executable, loopback_only]
    command = [*offline, *programs.command("on_dask", cluster, recording)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout) == {
        "analysis": inferprof.load(cluster).analyze(),
        "sections": inferprof.load(cluster).report(),
        "recording": inferprof.load(recording).report(),
        "jobs": 2 * RANKS + 3,
    }


def test_a_failure_of_the_executor_or_of_a_file_is_raised_as_it_is(cluster):
    with ThreadPoolExecutor() as pool:
        profile = inferprof.load(cluster, executor=pool)
        (cluster / "rank3.json").write_text('{"distributedInfo": {"rank": 3}, "traceEvents": ' + "[" * 2000)
        with pytest.raises(ValueError, match=r"rank3\.json: JSON nested deeper"):
            profile.analyze()
    with pytest.raises(RuntimeError, match="after shutdown"):
        profile.report()
