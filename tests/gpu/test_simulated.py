"""GPU timing through the real loading path. The GPU is simulated: see simulated_cuda.c."""

import json
import os
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

import inferprof

ROOT = Path(__file__).parents[2]


@pytest.fixture
def simulate(programs, simulators, folder):
    def run(scenario):
        result = programs.run("simulated", scenario, simulators / "libcuda.so.1")
        run.stream_warnings = result.stderr.count("legacy default stream")
        run.warnings = [line for line in result.stderr.splitlines() if "legacy default stream" not in line]
        return json.loads(result.stdout), inferprof.load(folder).report()["sections"]

    return run


def about(milliseconds):
    """A pair also holds what the host takes between its events, which a busy machine can stretch."""
    return pytest.approx(milliseconds + 4.9, abs=5)


def test_events_give_gpu_time_and_the_caller_never_waits(simulate, cli, folder):
    calls, sections = simulate("queued")
    forward = sections["forward"]
    assert calls == {"synchronisations": 0, "records": 6} and simulate.warnings == []
    assert (forward["clock"], forward["count"], forward["host"]["count"]) == ("gpu_event", 3, 3)
    assert forward["p50_ms"] == pytest.approx(20 * 1.0003, abs=0.001) and forward["host"]["p50_ms"] < 20
    text = cli("report", folder).stdout
    assert "gpu_event" in text and "Host mean" in text and "Simulated 0" in text


def test_no_gpu_time_is_lost_between_the_stretches_of_a_long_log(simulate, folder):
    forward = simulate("long_run")[1]["forward"]
    assert (forward["count"], "host_only" in forward) == (600, False)
    (decode,) = inferprof.load(folder).report()["steps"]
    assert decode["sections"]["forward"]["gpu_mean_ms"] == pytest.approx(forward["mean_ms"])


def test_host_and_gpu_share_one_axis_despite_drift(simulate, cli, folder):
    truth, _ = simulate("drifting")
    events = cli.events(folder)
    monotonic_at_zero = max(e["args"]["ns"] - e["ts"] * 1000 for e in events if e["name"] == "now")
    starts = [e["ts"] * 1000 + monotonic_at_zero for e in events if e.get("cat") == "gpu_user_annotation"]
    errors = sorted(abs(ours - true) for ours, true in zip(starts, truth, strict=True))
    # The drift adds up to 900 µs.
    assert errors[-3] < 150_000


def test_a_recording_gives_a_verdict_by_itself(simulate, cli, folder):
    simulate("synchronous_loop")
    analysis = cli.json("analyze", folder, "--timeline", "timeline.svg")
    device = analysis["devices"]["0"]
    assert (analysis["verdict"], device["max_speedup"], device["activities"]) == ("host_bound", None, 8)
    assert device["host_by_range"][0]["name"] == "prepare" and device["host_ns"] >= 7 * 20e6
    assert "prepare" in analysis["findings"][0]["evidence"] and "--gpu-trace" in analysis["next_command"]
    assert list(analysis["steps"]["phases"]) == ["decode"]


def test_a_sleep_between_tiny_kernels_is_not_gpu_bound(simulate, cli, folder):
    assert simulate("sleep_between_tiny_kernels")[1]["forward"]["total_ms"] >= 50
    analysis = cli.json("analyze", folder)
    assert analysis["verdict"] == "inconclusive" and "--gpu-trace" in analysis["summary"]


def test_sync_leaves_out_earlier_work_and_lets_other_threads_run(simulate):
    ticks, sections = simulate("sync_mode")
    assert sections["forward"]["clock"] == "gpu_sync" and 50 <= sections["forward"]["total_ms"] < 400
    assert ticks > 20


def test_pairs_stay_on_the_device_that_they_began_on(simulate, cli, folder):
    _, sections = simulate("two_devices")
    assert [sections[name]["total_ms"] for name in ("first", "second")] == [about(30), about(60)]
    assert [device["name"] for device in cli.json("analyze", folder)["devices"].values()] == [
        "Simulated 0",
        "Simulated 1",
    ]


def test_capture_gets_host_time_and_is_never_broken(simulate, cli, folder):
    _, sections = simulate("capture")
    forward = sections["forward"]
    assert (forward["count"], forward["host_only"], forward["total_ms"]) == (
        1,
        {"graph_capture": 2},
        about(10),
    )
    assert (sections["straddles"]["clock"], sections["straddles"]["host_only"]) == (
        "host",
        {"graph_capture": 1},
    )
    assert sections["pending"]["total_ms"] == about(150)
    assert "forward: 2 calls with host time only, because a CUDA graph" in cli("report", folder).stdout


def test_pending_pairs_are_bounded_when_the_gpu_falls_behind(simulate):
    live_events, sections = simulate("backlog")
    assert live_events == 2 * 4096 and len(simulate.warnings) == 1
    assert sections["forward"]["host_only"] == {"backlog": 10_000 - 4096, "unfinished": 4096}


def test_events_are_reused(simulate):
    live_events, sections = simulate("pooled")
    assert live_events == 4 and sections["forward"]["count"] == 300


def test_a_forked_child_leaves_the_driver_alone(simulate):
    _, sections = simulate("fork")
    assert (sections["forward"]["count"], sections["child"]["host_only"]) == (2, {"forked": 1})


def test_cuda_is_never_initialised(simulate):
    _, sections = simulate("no_context")
    assert [(s["clock"], s["host_only"]) for s in sections.values()] == [("host", {"no_context": 1})] * 2
    (warning,) = simulate.warnings
    assert "no CUDA context" in warning


def test_each_resume_of_a_generator_gets_a_pair(simulate):
    tokens = simulate("decorated")[1]["tokens"]
    assert (tokens["clock"], tokens["count"], tokens["total_ms"]) == ("gpu_event", 2, about(20))


def test_events_follow_torchs_current_stream(simulate):
    assert simulate("torch_stream")[1]["forward"]["total_ms"] == about(40)
    assert simulate.stream_warnings == 0


def test_events_follow_cupys_current_stream_but_never_make_it_initialise_cuda(simulate):
    times_asked, sections = simulate("cupy_stream")
    assert times_asked == 1 and simulate.stream_warnings == 0
    assert sections["no context"]["host_only"] == {"no_context": 1}
    assert sections["forward"]["total_ms"] == about(40)


def test_a_section_can_name_its_stream(simulate):
    handling, sections = simulate("named_streams")
    names = ["handle", "protocol", "torch", "cupy", "decorated", "copied"]
    assert {name: sections[name]["total_ms"] for name in sections} == dict.fromkeys(names, about(40))
    assert handling == {"left out of pickles": True, "held": True, "let go": True}
    assert simulate.stream_warnings == 0


@pytest.mark.parametrize(("scenario", "count"), [("decorated", 1), ("sync_mode", 0), ("no_context", 0)])
def test_events_on_a_stream_that_nobody_chose_cost_one_warning(simulate, scenario, count):
    simulate(scenario)
    assert simulate.stream_warnings == count


@pytest.mark.parametrize(
    ("stream", "error", "message"),
    [
        ("side", TypeError, "integer handle.*got str"),
        (True, TypeError, "got bool"),
        (-1, ValueError, "-1 is not the handle"),
        (SimpleNamespace(__cuda_stream__=lambda: (1, 5)), TypeError, r"must give \(0, handle\)"),
    ],
)
def test_a_bad_stream_is_named(stream, error, message):
    with pytest.raises(error, match=message):
        inferprof.section("forward", gpu="event", stream=stream)


@pytest.mark.parametrize("how", ["reset", "destroyed"])
def test_nothing_of_a_dead_context_is_used(simulate, how):
    _, sections = simulate(how)
    timed = {name: sections[name]["total_ms"] for name in ("before", "after", "last")}
    assert timed == {"before": about(10), "after": about(20), "last": about(30)}
    assert {sections[name]["clock"] for name in timed} == {"gpu_event"}
    assert sections["without"]["host_only"] == sections["across event"]["host_only"] == {"no_context": 1}
    assert sections["pending"]["host_only"] == {"unfinished": 1}
    assert sections["across sync"]["clock"] == "gpu_sync"


def test_dead_contexts_leave_no_pools_behind(simulate):
    grown_kib, sections = simulate("context_per_job")
    assert (sections["job"]["clock"], sections["job"]["count"]) == ("gpu_event", 110)
    # The pools of a hundred contexts would take 40 MiB.
    assert grown_kib < 8 * 1024


def test_rust_sections_take_two_records_and_allocate_nothing(simulators, folder):
    command = ["cargo", "run", "--quiet", "--locked", "-p", "inferprof", "--example", "simulated_gpu"]
    costs = json.loads(subprocess.check_output([*command, simulators / "libcuda.so.1", folder], cwd=ROOT))
    assert (costs["records"], costs["allocations"]) == (2, 0)
    sections = inferprof.load(folder).report()["sections"]
    assert (sections["side"]["clock"], sections["side"]["total_ms"]) == ("gpu_event", about(30))
    assert (sections["wait"]["clock"], sections["forward"]["clock"]) == ("gpu_sync", "gpu_event")


def test_doctor_finds_the_driver_without_initialising_it(cli, simulators):
    result = cli("doctor", "--json", env=os.environ | {"LD_LIBRARY_PATH": str(simulators)})
    machine = json.loads(result.stdout)
    assert machine["cuda_driver"].startswith("13.") and result.stderr == ""
    assert machine["clock"] in ("tsc", "arch_sys_counter", "monotonic")
    assert machine["cpu_affinity"] in cli("doctor").stdout
