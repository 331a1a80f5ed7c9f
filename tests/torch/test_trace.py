"""A trace from the installed torch, on CPU."""

import pytest
import torch
from torch.profiler import ProfilerActivity, profile, record_function, schedule


@pytest.fixture
def trace():
    model = torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.ReLU())
    options = {
        "schedule": schedule(wait=0, warmup=1, active=3, repeat=1),
        "with_stack": True,
        "record_shapes": True,
    }
    with profile(activities=[ProfilerActivity.CPU], **options) as profiler:
        for _ in range(4):
            with record_function("forward"):
                model(torch.ones(8))
            profiler.step()
    profiler.export_chrome_trace("trace.json.gz")
    return {event.key: event for event in profiler.key_averages()}


def test_its_annotations_are_sections_with_torchs_own_times(cli, trace):
    report = cli.json("report", "trace.json.gz")
    forward = report["sections"]["ProfilerStep/forward"]
    assert (forward["count"], report["warnings"], report["runs"][0]["format"]) == (3, [], "kineto")
    assert forward["total_ms"] == pytest.approx(trace["forward"].cpu_time_total / 1000, abs=1e-3)


def test_it_has_steps_but_no_gpu_data(cli, trace):
    analysis = cli.json("analyze", "trace.json.gz")
    assert (analysis["verdict"], analysis["steps"]["count"]) == ("no_gpu_data", 3)


def test_without_annotations_the_report_shows_operators(cli):
    with profile(activities=[ProfilerActivity.CPU]) as profiler:
        torch.ones(8).relu()
    profiler.export_chrome_trace("plain.json")
    report = cli.json("report", "plain.json")
    assert report["sections"]["aten::relu"]["count"] == 1 and "operators" in report["warnings"][0]
