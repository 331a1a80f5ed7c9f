import json
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

from traces import serving


def test_each_format_is_written_with_the_totals(cli):
    for name in ("t.png", "t.pdf", "t.svg"):
        cli("analyze", serving().save("<a>&.json"), "--timeline", name)
    assert Image.open("t.png").size == (2100, 600) and Path("t.pdf").read_bytes().startswith(b"%PDF")
    texts = {element.text for element in ElementTree.parse("t.svg").iter()}
    assert {"<a>&.json, device 0", "Total 97.0 ms", "GPU 70.0 ms (72.2%)", "CPU 27.0 ms (27.8%)"} < texts
    assert ".png, .svg or .pdf" in cli("analyze", "<a>&.json", "--timeline", "t.jpg", code=2).stderr


def test_a_million_spans_are_drawn_in_their_true_proportion(cli):
    record = '{{"phase": "gpu", "start": {}e-6, "duration": {}e-6}}'
    records = ",".join(record.format(10 * index, 2 if index < 500_000 else 8) for index in range(1_000_000))
    Path("dense.json").write_text(f'{{"records": [{records}]}}')
    cli("analyze", "dense.json", "--timeline", "dense.png")
    lane = np.array(Image.open("dense.png").convert("RGB"))[72:195, 150:2040]
    painted = lane[..., 1] < 150
    assert (painted[:, :940].mean(), painted[:, 950:].mean()) == pytest.approx((0.2, 0.8), abs=0.01)


def test_cb_timing_export_has_both_lanes_and_reads_back(cli):
    cli("export", serving().save(), "--to", "cb-timing", "-o", "cb.json")
    written = json.loads(Path("cb.json").read_text())
    assert (written["generation_duration"], written["total_gpu_time"], written["total_cpu_time"]) == (
        0.097,
        0.07,
        0.027,
    )
    assert written["records"][:2] == [
        {"phase": "gpu", "start": 0, "end": 0.007, "duration": 0.007},
        {"phase": "cpu", "start": 0.007, "end": 0.01, "duration": 0.003},
    ]
    assert cli.json("analyze", "cb.json")["devices"]["0"]["host_ns"] == 27_000_000
