"""`inferprof whatif`. A simulated machine runs each program before and after its fix."""

from functools import partial
from pathlib import Path

import pytest

import inferprof
from machine import Machine, run
from real_pairs import REAL_PAIRS
from traces import Trace, serving


def decode(machine, schedule=2000, gemm=300, syncs=True, pinned=True, dispatch=20):
    machine.work("schedule", schedule)
    with machine.section("forward"):
        machine.copy("up", 200, pinned)
        for _ in range(10):
            machine.now += dispatch
            machine.launch("void gemm<float>(int)", gemm)
    if syncs:
        with machine.section("aten::item", "cpu_op"):
            machine.sync()


@pytest.mark.parametrize(
    ("flags", "before", "after"),
    [
        (["--faster", "schedule=4"], {}, {"schedule": 500}),
        (["--faster", "schedule=0.5"], {}, {"schedule": 4000}),
        (["--faster", "gemm=3"], {}, {"gemm": 100}),
        (["--faster", "void gemm<float>(int)=30"], {}, {"gemm": 10}),
        (["--no-sync"], {}, {"syncs": False}),
        (["--no-sync", "aten::item"], {"schedule": 5000}, {"syncs": False}),
        (["--no-sync", "cudaStreamSynchronize", "--faster", "gemm=3"], {}, {"syncs": False, "gemm": 100}),
        (["--pinned"], {"pinned": False, "syncs": False, "schedule": 3000}, {"pinned": True}),
        (["--pinned"], {"pinned": False}, {"pinned": True}),
        (["--overlap", "schedule"], {}, {"schedule": 0}),
        (["--faster", "schedule=inf"], {"syncs": False}, {"schedule": 0}),
    ],
)
def test_a_prediction_is_what_the_changed_program_takes(cli, flags, before, after):
    trace, took = run(partial(decode, **before))
    _, takes = run(partial(decode, **before | after))
    result = cli.json("whatif", trace.save(), *flags)
    assert (result["before_ns"], result["replay_error"]) == (took * 1000, 0)
    assert result["after_ns"] == pytest.approx(takes * 1000, abs=1000)
    assert result["interval_ns"][0] <= takes * 1000 <= result["interval_ns"][1]
    assert sum(part["ns"] for part in result["critical_path"]) == pytest.approx(result["after_ns"], rel=0.001)
    assert result["estimate"] == any(word in " ".join(flags) for word in ("sync", "pinned", "gemm"))


def test_an_overlapped_range_that_outlasts_the_gpu_is_the_bottleneck(cli):
    result = cli.json("whatif", run(partial(decode, schedule=9000))[0].save(), "--overlap", "schedule")
    assert result["after_ns"] == pytest.approx(9e6, rel=0.01) and result["bottleneck"]["kind"] == "overlapped"


def test_a_graph_leaves_the_kernels_and_what_the_host_does_beside_its_sync(cli):
    trace = run(partial(decode, gemm=10, dispatch=200))[0].save()
    for graph in (["--graph"], ["--graph", "forward"]):
        assert cli.json("whatif", trace, *graph)["after_ns"] == pytest.approx(2.33e6, rel=0.02)
    without_sync = ["--graph", "--no-sync"]
    assert cli.json("whatif", trace, *without_sync)["after_ns"] == pytest.approx(2.02e6, rel=0.01)
    whole = cli.json("whatif", trace, *without_sync, "--faster", "schedule=inf")
    assert whole["after_ns"] == pytest.approx(302e3, rel=0.01)
    assert whole["speedup"] <= whole["speedup_bound"]


def test_no_sync_beside_another_change_needs_no_sync_in_the_trace(cli):
    trace = run(partial(decode, gemm=10, dispatch=200, syncs=False))[0].save()
    graphed = cli.json("whatif", trace, "--graph")["after_ns"]
    assert cli.json("whatif", trace, "--graph", "--no-sync")["after_ns"] == graphed


def test_a_sync_that_only_the_warm_up_has_does_not_stop_a_graph(cli):
    def step(machine):
        if not machine.end_of():
            machine.launch("initialise", 5)
            machine.call("cudaFree", machine.now + 50_000)
        decode(machine, schedule=0, gemm=10, dispatch=200, syncs=False)

    assert cli.json("whatif", run(step)[0].save(), "--graph")["after_ns"] == pytest.approx(302e3, rel=0.01)


@pytest.mark.parametrize("is_part_of_copy", [True, False])
def test_pinning_removes_the_sync_of_the_copy_and_not_the_programs_own(cli, is_part_of_copy):
    def step(machine, pinned):
        machine.work("schedule", 800)
        machine.launch("gemm", 1000)
        with machine.section("aten::copy_", "cpu_op"):
            machine.copy("up", 10, pinned)
            machine.now += 40 if is_part_of_copy else 0
            if is_part_of_copy and not pinned:
                machine.sync()
        if not is_part_of_copy:
            machine.sync("cudaDeviceSynchronize")

    result = cli.json("whatif", run(partial(step, pinned=False))[0].save(), "--pinned")
    assert result["after_ns"] == pytest.approx(run(partial(step, pinned=True))[1] * 1000, rel=0.01)


def test_a_sync_inside_a_graph_is_refused_until_it_is_removed_or_split_at(cli):
    def twice(machine):
        with machine.section("model"):
            decode(machine, gemm=10, dispatch=200)
            decode(machine, gemm=10, dispatch=200)

    trace = run(twice)[0].save()
    for flags in (["--graph"], ["--graph", "model"]):
        refused = cli.json("whatif", trace, *flags, "--step", "ProfilerStep", code=3)
        assert refused["after_ns"] is None and "cudaStreamSynchronize" in refused["declined"]
        assert cli.json("whatif", trace, *flags, "--no-sync")["speedup"] > 4
    assert 1.5 < cli.json("whatif", trace, "--graph-pieces", "--step", "ProfilerStep")["speedup"] < 2


def test_the_wait_in_a_full_queue_is_no_cost_of_the_host(cli):
    def step(machine, gemm):
        for _ in range(400):
            machine.now += 10
            machine.launch("gemm", gemm)

    trace, _ = run(partial(step, gemm=300), steps=12)
    result = cli.json("whatif", trace.save(), "--faster", "gemm=10")
    assert result["after_ns"] == pytest.approx(400 * 31e3, rel=0.001)


@pytest.mark.parametrize("more_on_producer", [None, "before the wait", "after the wait"])
def test_a_stream_keeps_a_wait_that_did_not_hold_it_up_before(cli, more_on_producer):
    def step(machine, dispatch):
        machine.launch("produce", 1000, stream=8)
        event = machine.record(8)
        if more_on_producer == "before the wait":
            machine.launch("unrelated", 400, stream=8)
        machine.work("dispatch", dispatch)
        machine.stream_waits(7, event)
        if more_on_producer == "after the wait":
            machine.launch("unrelated", 10, stream=8)
        machine.launch("consume", 500)
        machine.sync()

    result = cli.json("whatif", run(partial(step, dispatch=2000))[0].save(), "--faster", "dispatch=100")
    assert result["after_ns"] == run(partial(step, dispatch=20))[1] * 1000
    assert any("which stream or event" in assumption for assumption in result["assumptions"])


def test_a_device_sync_waits_for_every_stream(cli):
    def step(machine, dispatch):
        machine.launch("long", 2000, stream=100)
        for stream in range(40):
            machine.launch(f"short{stream}", 5, stream=stream)
            machine.work("dispatch", dispatch)
        machine.sync("cudaDeviceSynchronize", until=machine.end_of(100))
        machine.work("finish", 1000)

    result = cli.json("whatif", run(partial(step, dispatch=100))[0].save(), "--faster", "dispatch=10")
    assert result["after_ns"] == pytest.approx(run(partial(step, dispatch=10))[1] * 1000, rel=0.01)


def test_an_event_sync_waits_only_for_the_step_before(cli):
    def overlapped(gemm):
        events = [0]

        def step(machine):
            machine.work("schedule", 1000)
            machine.launch("gemm", gemm)
            events.append(machine.record())
            machine.sync("cudaEventSynchronize", until=events[-2])

        return run(step)

    result = cli.json("whatif", overlapped(5000)[0].save(), "--faster", "gemm=2")
    assert result["after_ns"] == overlapped(2500)[1] * 1000


def test_autograds_thread_gets_earlier_with_its_caller_and_joins_a_graph_by_sequence_number(cli):
    def step(machine, load=3000):
        machine.work("load", load)
        number = {"Sequence number": machine.now}
        with machine.section("model"), machine.section("aten::mm", "cpu_op", **number):
            machine.now += 1000
            machine.launch("forward", 10)
        machine.thread = 2
        with machine.section("autograd::engine::evaluate_function: MmBackward0", "cpu_op", **number):
            machine.now += 2000
            machine.launch("backward", 10)
        machine.thread = 1

    trace = run(step)[0].save()
    assert (
        cli.json("whatif", trace, "--faster", "load=3")["after_ns"] == run(partial(step, load=1000))[1] * 1000
    )
    assert cli.json("whatif", trace, "--graph", "model")["after_ns"] == pytest.approx(3.22e6, rel=0.01)


def test_a_collective_ends_when_the_last_rank_arrives(cli):
    def ranks(slow, steps=8):
        machines = [Machine(distributedInfo={"rank": rank, "world_size": 2}) for rank in range(2)]
        ends = []
        for number in range(steps):
            starts = [machine.now for machine in machines]
            for machine, name, length in zip(machines, ["quick", "slow"], [2000, slow], strict=True):
                machine.work(name, length)
                machine.launch("gemm", 100)
            ends.append(max(machine.end_of() for machine in machines) + 1 + 300)
            for machine, start in zip(machines, starts, strict=True):
                machine.launch("ncclDevKernel_AllReduce_Sum", 300, until=ends[-1])
                machine.sync()
                machine.trace.section(f"ProfilerStep#{number}", start, machine.now - start)
        return [machine.trace.save(f"{slow}.rank{rank}.json") for rank, machine in enumerate(machines)], ends[
            -1
        ] - ends[-2]

    files, took = ranks(6000)
    assert cli.json("whatif", *files, "--faster", "quick=10")["after_ns"] == took * 1000
    for factor in (2, 10):
        assert (
            cli.json("whatif", *files, "--faster", f"slow={factor}")["after_ns"]
            == ranks(6000 // factor)[1] * 1000
        )


def test_fixes_are_ranked_alone_and_in_order_each_with_its_bottleneck(cli):
    trace = run(partial(decode, schedule=3000, gemm=50, dispatch=200))[0].save()
    result = cli.json("whatif", trace)
    assert result == inferprof.load(trace).whatif()
    assert [fix["changes"] for fix in result["fixes"]][:2] == [["--overlap=schedule"], ["--graph"]]
    assert [fix["speedup"] for fix in result["fixes"]] == sorted(
        (fix["speedup"] for fix in result["fixes"]), reverse=True
    )
    assert result["fixes"][1]["bottleneck"] == {"kind": "host", "name": "schedule", "ns": 3_000_000}
    for fix in result["best_order"]:
        assert cli.json("whatif", trace, *fix["changes"])["after_ns"] == fix["after_ns"]
    assert result["after_ns"] == result["best_order"][-1]["after_ns"]


def test_the_exported_timeline_takes_the_predicted_time(cli):
    trace = run(decode)[0].save()
    predicted = cli.json("whatif", trace, "--faster", "schedule=4", "--export", "after.json")
    assert inferprof.load(trace).whatif(faster={"schedule": 4}) == predicted
    assert cli.json("whatif", "after.json")["before_ns"] == predicted["after_ns"]
    assert cli.json("report", "after.json")["sections"]["ProfilerStep/schedule"]["p50_ms"] == 0.5


def test_an_exported_graph_has_one_launch(cli):
    trace = run(partial(decode, gemm=10, dispatch=200))[0].save()
    predicted = cli.json("whatif", trace, "--graph", "--export", "after.json")
    assert cli.json("whatif", "after.json")["before_ns"] == pytest.approx(predicted["after_ns"], rel=0.001)
    text = Path("after.json").read_text()
    assert (text.count('"cudaGraphLaunch"'), text.count('"cudaLaunchKernel"')) == (8, 0)


def test_without_the_profiler_there_is_only_a_range(cli):
    def step(machine):
        for _ in range(50):
            with machine.section("aten::add", "cpu_op"):
                machine.now += 5
                machine.launch("add", 2)

    result = cli.json("whatif", run(step)[0].save(), "--no-profiler")
    assert result["after_ns"] is None and result["interval_ns"][0] < 0.8 * result["before_ns"]
    assert "operators" in cli.json("whatif", serving().save(), "--no-profiler", code=3)["declined"]


def test_waits_that_the_trace_does_not_explain_are_not_copied_and_end_the_prediction(cli):
    trace = Trace()
    for step in range(10):
        trace.section(f"ProfilerStep#{step}", 1000 * step, 1000)
        trace.kernel("gemm", 1000 * step + 300, 690, launched=1000 * step + 10)
        trace.host("cuda_runtime", "cudaDeviceSynchronize", 1000 * step + 20, 975)
    result = cli.json("whatif", trace.save(), "--faster", "gemm=2", "--export", "after.json", code=3)
    assert result["replay_error"] < -0.2 and result["interval_ns"] is None
    assert all(
        finding["predicted_speedup"] is None for finding in cli.json("analyze", "trace.json")["findings"]
    )


@pytest.mark.parametrize(
    ("flags", "code", "message"),
    [
        (["--faster", "sched=2"], 2, "it has 'schedule'"),
        (["--faster", "schedule=0"], 2, "a factor"),
        (["--faster", "schedule=nan"], 2, "a factor"),
        (["--pinned"], 3, "no copy to or from pageable memory"),
        (["--no-sync", "schedule"], 3, "no sync in schedule"),
        (["--overlap", "gemm"], 3, "for a kernel, use --faster"),
        (["--graph", "schedule"], 3, "launches no work"),
    ],
)
def test_a_change_that_cannot_be_tried_says_why(cli, flags, code, message):
    result = cli("whatif", run(decode)[0].save(), *flags, code=code)
    assert message in " ".join((result.stdout + result.stderr).split())


def test_a_finding_has_the_speed_up_of_its_remedy(cli):
    trace, took = run(partial(decode, schedule=6000))
    finding = cli.json("analyze", trace.save())["findings"][0]
    assert finding["predicted_speedup"] == pytest.approx(took / run(partial(decode, schedule=0))[1])


@pytest.mark.parametrize("pair", REAL_PAIRS, ids=lambda pair: pair.name)
def test_a_real_fix_lies_in_its_interval_and_within_the_bound(shared, pair):
    predicted = inferprof.load(shared / "field" / pair.before).whatif(**pair.change)
    real = inferprof.load(shared / "field" / pair.after).whatif()["before_ns"]
    assert predicted["interval_ns"][0] <= real <= predicted["interval_ns"][1]
    assert predicted["after_ns"] == pytest.approx(real, rel=0.12)
    assert predicted["before_ns"] / real <= predicted["speedup_bound"]
