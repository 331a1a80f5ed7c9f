import asyncio
import json
import subprocess
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest

import inferprof
from inferprof.asgi import ProfilingMiddleware

EXAMPLES = Path(__file__).parents[2] / "examples"


def span(name, start, length, thread=1, **args):
    return {"name": name, "ph": "X", "pid": 1, "tid": thread, "ts": start, "dur": length, "args": args}


def run_at(start, detect=600):
    """In µs: detect and blur side by side, and then crop. The engine's part of each step is 20."""
    events = [
        {"name": "workflow_run", "ph": phase, "pid": 1, "tid": 1, "ts": start + at}
        for phase, at in [("B", 0), ("E", detect + 400)]
    ]
    for thread, (name, at, length) in enumerate(
        [("detect", 50, detect), ("blur", 60, 300), ("crop", detect + 100, 200)], 2
    ):
        events.append(
            span("step_code_execution", start + at + 10, length - 20, thread, step=f"$steps.{name}")
        )
        events.append(span("step_execution", start + at, length, thread, step_selector=f"$steps.{name}"))
    return events


def save(path, runs=12, **options):
    events = [event for number in range(runs) for event in run_at(10_000 * (number + 1), **options)]
    Path(path).write_text(json.dumps([span("workflow_compilation", 0, 5000), *events]))
    return path


def test_the_critical_path_and_the_split(cli):
    workflow = cli.json("analyze", save("trace.json"))["workflow"]
    assert (workflow["runs"], workflow["run_mean_ns"], workflow["compilation_ns"]) == (12, 1e6, 5e6)
    assert workflow["critical_path"] == ["detect", "crop"]
    assert workflow["split"] == {"model_ns": 580e3, "transformation_ns": 180e3, "orchestration_ns": 240e3}
    assert "A faster blur would gain nothing" in " ".join(cli("analyze", "trace.json").stdout.split())
    chosen = cli.json("analyze", "trace.json", "--model-steps", "crop")["workflow"]
    assert chosen["split"]["model_ns"] == 180e3


def work(name, category):
    with inferprof.section(name, category=category):
        time.sleep(0.002)


def test_compiling_inside_a_step_is_not_the_steps_time(cli):
    events = [
        span("request", 0, 1100) | {"cat": "request"},
        span("detect", 0, 1000) | {"cat": "model"},
        span("jit", 0, 900) | {"cat": "compile"},
    ]
    Path("trace.json").write_text(json.dumps(events))
    workflow = cli.json("analyze", "trace.json")["workflow"]
    assert workflow["split"] == {"model_ns": 100e3, "transformation_ns": 0, "orchestration_ns": 100e3}
    assert workflow["steps"][0]["mean_ns"] == workflow["steps"][0]["critical_ns"] == 100e3


def test_in_a_recording_steps_follow_their_request_across_threads(cli, folder):
    async def request(all_begun):
        with inferprof.section("request", category="request"):
            await all_begun.wait()
            with inferprof.section("prepare", category="transform"):
                await asyncio.to_thread(work, "resize", "transform")
            await asyncio.to_thread(work, "detect", "model")

    async def serve():
        all_begun = asyncio.Event()
        asyncio.get_running_loop().call_later(0.01, all_begun.set)
        await asyncio.gather(*(request(all_begun) for _ in range(4)))

    with inferprof.record(folder):
        asyncio.run(serve())
    workflow = cli.json("analyze", folder)["workflow"]
    assert workflow["runs"] == 4
    assert [(step["name"], step["critical_share"]) for step in workflow["steps"]] == [
        ("prepare", 1),
        ("detect", 1),
    ]


def test_runs_that_raised_are_left_out_and_a_users_own_error_mark_is_no_failure(cli):
    buffer = inferprof.TraceBuffer()
    for number in range(3):
        with suppress(ZeroDivisionError), buffer.capture():
            work("detect", "model")
            inferprof.mark("reprojection_error", pixels=1 / number)
    output = cli("analyze", inferprof.save_trace(buffer.chrome_events())).stdout
    assert "the mean of 2 runs, leaving out 1 that failed" in " ".join(output.split())


def test_failed_requests_are_left_out_even_if_the_latest_had_no_step(cli):
    async def app(scope, receive, send):
        if scope["status"] != 422:
            work("detect", "model")
        await send({"type": "http.response.start", "status": scope["status"]})

    async def ignore(message): ...

    scope = {"type": "http", "method": "GET", "path": "/", "headers": [(b"x-inferprof-profile", b"1")]}
    for status in (200, 500, 422):
        asyncio.run(ProfilingMiddleware(app, enabled=True)(scope | {"status": status}, None, ignore))
    workflow = cli.json("analyze", "request_traces")["workflow"]
    assert (workflow["runs"], workflow["failed_runs"]) == (2, 1)


def test_steps_are_sections_for_report_and_compare(cli):
    assert cli.json("report", save("old.json"))["sections"]["workflow_run/blur"]["count"] == 12
    sections = cli.json("compare", "old.json", save("new.json", detect=1500), code=1)["sections"]
    assert [sections[f"workflow_run/{step}"]["status"] for step in ("detect", "crop")] == [
        "regressed",
        "unchanged",
    ]


@pytest.mark.parametrize(
    ("name", "runs", "failed"), [("workflow_*", 1, 0), ("ring_*", 3, 0), ("failed_*", 2, 1)]
)
def test_roboflows_own_traces(cli, shared, name, runs, failed):
    (path,) = (shared / "samples/workflow").glob(name)
    result, events = cli.json("analyze", path), json.loads(path.read_text())
    workflow = result["workflow"]
    assert (workflow["runs"], workflow["failed_runs"], len(result["warnings"])) == (runs, failed, failed)
    assert sum(workflow["split"].values()) == pytest.approx(workflow["run_mean_ns"])
    for step in workflow["steps"] if not failed else []:
        own = [
            event["dur"]
            for event in events
            if event.get("args") == {"step_selector": f"$steps.{step['name']}"}
        ]
        assert step["mean_ns"] == pytest.approx(1000 * sum(own) / len(own))


def test_roboflows_engine_takes_our_profiler(cli, programs, roboflow_python):
    subprocess.run(
        [cli.path, "run", "--", roboflow_python, programs.folder / "roboflow_engine.py"], check=True
    )

    def of_runs(name):
        events = json.loads(Path(name).read_text())
        first = min(event["ts"] for event in events if event["name"] == "workflow_run")
        described = (
            [event.get(key) for key in ("name", "ph", "cat")] + [sorted(event.get("args", []))]
            for event in events
            if event["ts"] >= first
        )
        return Counter(map(str, described))

    assert of_runs("ours.json") == of_runs("theirs.json")
    for source, runs in [("ours.json", 3), ("profiling", 5)]:
        workflow = cli.json("analyze", source)["workflow"]
        assert (workflow["runs"], workflow["compilations"], workflow["critical_path"][-1]) == (
            runs,
            1,
            "again",
        )


def test_roboflows_client_against_the_example_server(cli, serve, programs, roboflow_python):
    client = serve("workflow_server", folder=EXAMPLES, INFERPROF_REQUESTS=1)
    command = [roboflow_python, programs.folder / "roboflow_client.py", str(client.base_url).rstrip("/")]
    assert "'confidence': 0." in subprocess.check_output(command, text=True)
    (saved,) = Path("inference_profiling").glob("workflow_execution_tack_*.json")
    workflow = cli.json("analyze", saved)["workflow"]
    kinds = {step["name"]: step["kind"] for step in workflow["steps"]}
    assert kinds == {"classify": "model"} | dict.fromkeys(
        ["decode", "resize", "mean_colour"], "transformation"
    )
    assert workflow["critical_path"][:2] == ["decode", "resize"] and "classify" in workflow["critical_path"]
    assert client.post("/a/workflows/b", json={"inputs": {}}).status_code == 400


def test_a_step_in_a_loop_is_named_once(cli):
    events = [span("request", 0, 9000) | {"cat": "request"}, span("detect", 0, 900) | {"cat": "model"}]
    for start in range(1000, 9000, 200):
        events += [
            span("crop", start, 50) | {"cat": "transform"},
            span("read", start + 60, 100) | {"cat": "model"},
        ]
    Path("trace.json").write_text(json.dumps(events))
    path = "The critical path is detect → crop (40 times) → read (40 times)."
    assert path in " ".join(cli("analyze", "trace.json").stdout.split())
