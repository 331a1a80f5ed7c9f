"""The size of the HTML page, and how soon it can be used in Chromium."""

import shutil
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from harness import BIN, WORKLOADS, Result, cost, output
from traces import DIFFUSION

NEXT_FRAME = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"


def seconds_until_used(path: Path) -> float:
    """From asking for the file to having drawn the timeline, taken a click, and drawn it again."""
    from playwright.sync_api import sync_playwright

    times = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for _ in range(5):
            with browser.new_page() as page:
                started = time.perf_counter()
                page.goto(path.as_uri())
                page.get_by_role("button", name="Zoom in").click()
                page.evaluate(NEXT_FRAME)
                times.append(time.perf_counter() - started)
    return median(times)


def large_inputs(scratch: Path) -> Iterator[Result]:
    output(BIN / "uv", "pip", "install", "--quiet", "--python", BIN / "python", "playwright")
    output(BIN / "python", WORKLOADS / "many_sections.py", scratch / "many", "10000000")
    for name, source in [("diffusion trace", DIFFUSION), ("10 M sections", scratch / "many")]:
        if not source.exists():
            print(f"skipped: {source} is absent; set CORPUS", file=sys.stderr)
            continue
        page = scratch / "page.html"
        making = cost([BIN / "inferprof", "report", source, "--html", page])
        detail = f"written in {making.seconds:.1f} s and {making.peak_mib:.0f} MiB"
        yield Result(f"page of the {name}: MB", page.stat().st_size / 1e6, "<=", 10, detail)
        yield Result(f"page of the {name}: seconds until used", seconds_until_used(page), "<=", 2)
