import asyncio
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from playwright.sync_api import expect

import inferprof
import runs
from traces import serving

PROGRAM = """import time, inferprof
def serve():
    for _ in range(5):
        with inferprof.section("request"):
            with inferprof.section("decode"):
                time.sleep(0.004)
        inferprof.step()
serve()
"""


def press(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


def click_track(page, name, share, row=0, **options):
    canvas = page.locator(f'canvas[data-track="{name}"]')
    canvas.click(position={"x": share * canvas.bounding_box()["width"], "y": 9 + 19 * row}, **options)


def details(page):
    return dict(zip(*(page.locator(f".detail {tag}").all_inner_texts() for tag in ("dt", "dd")), strict=True))


def colour_at(page, name, share):
    read = """(canvas, share) => new Promise(done => requestAnimationFrame(() => {
        const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
        copy.drawImage(canvas, 0, 0);
        done([...copy.getImageData(share * canvas.width, 2, 1, 1).data]);
    }))"""
    return page.locator(f'canvas[data-track="{name}"]').evaluate(read, share)


def listed(page):
    return page.locator("#sections .branch button:not(.twist)").all_inner_texts()


def test_a_gap_is_coloured_by_its_cause_and_leads_to_its_section(show):
    page = show(serving().save())
    assert page.locator("#answer h2").inner_text() == "Host-bound"
    assert page.locator(".cost code").first.inner_text() == "_prepare_inputs"
    assert "--baseline trace.json" in page.locator(".next").inner_text()
    press(page, "A typical step")
    expect(page.locator("#extent")).to_have_text("10.0 ms in view")
    # Of each step, the first 30% is idle.
    assert colour_at(page, "Idle", 0.28) == [0xE6, 0x9F, 0, 255] and colour_at(page, "Idle", 0.32)[3] == 0
    assert colour_at(page, "Stream 7", 0.28)[3] == 0 and colour_at(page, "Stream 7", 0.32)[3] == 255
    click_track(page, "Idle", 0.15)
    assert (details(page)["Cause"], details(page)["Duration"]) == ("_prepare_inputs", "3.00 ms")
    press(page, "Show its section")
    assert page.locator("tr.chosen").inner_text().split()[:4] == ["_prepare_inputs", "10", "30.0", "ms"]
    assert page.locator(".opened svg[role=img]").count() == 2


def test_zooming_by_mouse_and_everything_by_keyboard(show):
    trace = serving(prepare=300).host("user_annotation", "load", 10, 200, tid=2, request=2**60 + 1)
    page = show(trace.save())
    extent = page.locator("#extent")
    assert page.locator("#answer h2").inner_text() == "GPU-bound"
    press(page, "Everything")
    click_track(page, "Stream 7", 0.55, click_count=2)
    expect(extent).to_have_text("9.80 ms in view")
    page.keyboard.down("Control"), page.mouse.wheel(0, -150), page.keyboard.up("Control")
    expect(extent).to_have_text("4.90 ms in view")
    before = page.evaluate("document.querySelector('.axis canvas').toDataURL()")
    page.mouse.down(), page.mouse.move(400, 400), page.mouse.up()
    colour_at(page, "Idle", 0)
    assert page.evaluate("document.querySelector('.axis canvas').toDataURL()") != before

    page.reload()
    for _ in range(30):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.className") == "tracks":
            break
    for key in ["0", *["ArrowDown"] * 8, "Enter"]:
        page.keyboard.press(key)
    assert page.locator(".detail strong").inner_text() == "load"
    assert {"Category": "user_annotation", "request": str(2**60 + 1)}.items() < details(page).items()
    expect(extent).to_have_text("280 µs in view")


def test_the_tree_sorts_among_siblings_and_folds(show):
    page = show(runs.write("runs", {"a": [50], "a/few": [20], "a/many": [1] * 9, "b": [2] * 5}))
    assert listed(page) == ["a", "few", "many", "b"] and page.locator("#timeline").count() == 0
    press(page, "Count")
    assert listed(page) == ["b", "a", "many", "few"]
    page.keyboard.press("Enter")
    assert (
        listed(page) == ["a", "few", "many", "b"]
        and page.locator("th[aria-sort=ascending]").inner_text() == "Count"
    )
    press(page, "Inside a")
    assert listed(page) == ["a", "b"]


def test_a_section_leads_to_its_lines_and_its_longest_call(show, cli):
    Path("server.py").write_text(PROGRAM)
    cli("run", "--lines", "server.py::serve", "--", sys.executable, "server.py")
    page = show("profiling")
    assert "time.sleep(0.004)" in page.locator(".cost").first.inner_text() and "Per step" in page.inner_text(
        "#sections"
    )
    press(page, "decode"), press(page, "Show its lines")
    assert 'section("decode")' in page.evaluate("document.activeElement.innerText")
    heat = [page.get_attribute(f'[data-line="{line}"]', "style") for line in (2, 6)]
    assert heat[0] == "--heat: 0%" != heat[1] and page.inner_text(".hotspot .class") == "unclassified"
    press(page, "Show its longest call")
    assert details(page)["Path"] == "request/decode"


def test_many_tasks_share_tracks(show, folder):
    async def request():
        with inferprof.section("request"):
            await asyncio.sleep(0.002)

    async def serve():
        for batch in range(10):
            await asyncio.gather(*(asyncio.create_task(request(), name=f"client {batch}") for _ in range(3)))

    # Playwright's own event loop runs in this thread.
    with inferprof.record(folder), ThreadPoolExecutor() as pool:
        pool.submit(asyncio.run, serve()).result()
    page = show(folder)
    assert page.locator(".track:not(.axis)").all_inner_texts() == ["Tasks 1", "Tasks 2", "Tasks 3"]
    page.locator(".tracks").press("ArrowDown")
    assert details(page)["Ran in"].startswith("client ")


def test_a_comparison(show):
    old, new = (runs.noisy(name, {"step": 10, "decode": decode}) for name, decode in [("old", 4), ("new", 6)])
    for page in show(new, "--compare-to", old), show(old, new, command="compare", code=1):
        assert page.inner_text("#answer h2") == "Regression" and page.inner_text(".cost code") == "decode"
        assert re.match(r"decode\s.*regressed", page.inner_text("#comparison tbody tr"), re.DOTALL)


def test_light_and_dark(show):
    page = show(serving().save())
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(15, 18, 23)")
    press(page, "Light or dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(244, 245, 247)")


def test_a_large_recording_is_aggregated_and_says_so(show, folder):
    with inferprof.record(folder):
        for number in range(400_000):
            with inferprof.section("tiny"):
                number % 4 or inferprof.annotate(number=number)
    page = show(folder)
    assert "of its 400,000 spans" in page.inner_text("#timeline") and "400,000" in page.inner_text(
        "#sections"
    )
    assert Path("page.html").stat().st_size < 10e6


def test_an_empty_recording(show, folder):
    with inferprof.record(folder):
        inferprof.metric("only", 1)
    assert show(folder).inner_text("#answer h2") == "No sections"


def test_every_real_input_gives_a_page(show, shared):
    inputs = [*shared.glob("corpus/*/*.gz"), *shared.glob("samples/workflow/[!h]*"), shared / "samples/cb"]
    inputs += [*shared.glob("samples/reactor/[bp]*"), *shared.glob("samples/line_profiler/api*")]
    assert len(inputs) > 25
    for path in inputs:
        with show(path) as page:
            assert page.locator(".next li").count() > 0 and Path("page.html").stat().st_size <= 10e6, path
            assert not re.search("undefined|NaN|object Object", page.inner_text("main")), path


@pytest.mark.parametrize("flags", [[], ["--html", "my page.html"]])
def test_open_starts_the_users_browser(cli, tmp_path, flags):
    os.mkfifo("shown")
    Path("browser").write_text(f'#!/bin/sh\ncat "$1" > {tmp_path}/shown\n')
    Path("browser").chmod(0o755)
    variables = os.environ | {"BROWSER": str(tmp_path / "browser"), "TMPDIR": str(tmp_path)}
    with subprocess.Popen([cli.path, "report", serving().save(), "--open", *flags], env=variables):
        assert b"Host-bound" in subprocess.check_output(["cat", "shown"], timeout=60)
    assert "one of the inputs" in cli("report", "trace.json", "--html", "trace.json", code=2).stderr
