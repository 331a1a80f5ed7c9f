"""Investigating real recordings, in both browsers."""

import subprocess
import sys
import time
from pathlib import Path

import pytest

import inferprof
import runs

PHASES = """import time, inferprof, first, second
def read_prompt():
    with inferprof.section("forward"):
        time.sleep(0.004)
    first.helper()
def next_token():
    with inferprof.section("forward"):
        time.sleep(0.001)
    second.helper()
    for layer in range(2):
        with inferprof.section(f"layer {layer}"):
            pass
for _ in range(3):
    with inferprof.section("prefill"):
        read_prompt()
    with inferprof.section("decode"):
        next_token()
"""
AWAITS = """import asyncio, time, inferprof
@inferprof.profile
async def fetch():
    await asyncio.sleep(0.2)
@inferprof.profile
async def handle():
    await fetch()
    await asyncio.sleep(0.2)
    with inferprof.section("compute"):
        time.sleep(0.05)
asyncio.run(handle())
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory, cli):
    folder = tmp_path_factory.mktemp("server")
    cli("run", "-o", folder, "--", sys.executable, Path(__file__).with_name("programs") / "server.py")
    return folder


def focused(tab):
    """The file and the number of the line that has the focus."""
    read = """() => [document.activeElement.closest("details").firstChild.innerText,
        Number(document.activeElement.dataset.line)]"""
    heading, line = tab.run(read)
    return heading.rpartition(" ")[2].partition(":")[0], line


def open_section(tab, name, position=0):
    rows = [row for row, text in enumerate(tab.texts("#sections tbody tr"), 1) if text.startswith(name)]
    tab.press(name, f"#sections tbody tr:nth-child({rows[position]})")


def test_lines_are_found_by_path_and_by_file(visit, cli):
    Path("app.py").write_text(PHASES)
    for name, seconds in ("first", 0.002), ("second", 0.001):
        Path(f"{name}.py").write_text(f"import time\ndef helper():\n    time.sleep({seconds})\n")
    targets = ["app.py::read_prompt", "app.py::next_token", "first.py::helper", "second.py::helper"]
    cli("run", *(f"--lines={target}" for target in targets), "--", sys.executable, "app.py")
    tab = visit("profiling")
    lines = {}
    for name, position in ("forward", 0), ("forward", 1), ("layer 0", 0), ("layer 1", 0):
        open_section(tab, name, position)
        path = tab.text(".opened code")
        tab.press("Show its lines")
        lines[path] = focused(tab)[1]
    assert lines == {"prefill/forward": 3, "decode/forward": 7, "decode/layer 0": 11, "decode/layer 1": 11}
    tab.press("→ helper", '[data-line="9"]')
    assert focused(tab) == ("second.py", 2)
    tab.go(-2)
    assert tab.text(".opened code") == "decode/layer 1" and tab.is_on_screen(".opened .buttons")


def test_the_headline_is_about_the_run_in_the_title(visit, cli):
    program = "import time, inferprof\n@inferprof.profile\ndef work():\n    pass\n{}work()\n"
    Path("app.py").write_text(program.format("    time.sleep(0.01)\n"))
    cli("run", "--lines", "app.py::work", "--", sys.executable, "app.py")
    earlier = cli.json("report", "profiling")["runs"][0]["id"]
    Path("app.py").write_text(program.format(""))
    cli("run", "--", sys.executable, "app.py")
    for flags in [], ["--aggregate"]:
        tab = visit("profiling", *flags)
        assert "time.sleep" not in tab.text("main") and f"--run {earlier} shows them" in tab.text("#answer")
    assert "time.sleep" in visit("profiling", "--run", earlier).text(".cost")


def test_time_at_an_await_is_no_cost_of_the_section(visit, folder, cli):
    cli("run", "--", sys.executable, "-c", AWAITS)
    tab = visit(folder)
    assert tab.text("#answer h2").endswith("in compute") and "Suspended" in tab.text("#sections thead")
    assert "not counting" in tab.texts(".cost")[1]


def sleep_in_sections(folder, *seconds):
    with inferprof.record(folder):
        for each in seconds:
            with inferprof.section("work"):
                time.sleep(each)


def test_the_longest_call_is_the_rows_maximum(visit, folder):
    sleep_in_sections(folder, 0.3, 0.001, 0.02, 0.001)
    tab = visit(folder, "--steady-state-skip", 1)
    maximum = tab.text("#sections tbody tr").strip().split("\t")[-1]
    open_section(tab, "work")
    tab.press("Show its longest call")
    assert tab.details()["Duration"] == maximum and float(maximum.split()[0]) < 300

    program = "import inferprof\nfor _ in range(2):\n    with inferprof.section('work'): pass"
    subprocess.run([sys.executable, "-c", program], env={"INFERPROF_DIR": str(folder)}, check=True)
    tab = visit(folder, "--aggregate")
    open_section(tab, "work")
    assert "Show its longest call" not in tab.texts(".opened button")
    assert "is in another run" in tab.text(".opened")


def test_each_worker_has_numbered_steps_and_a_slow_one_leads_to_its_place(visit, server, cli):
    tab = visit(server)
    assert [name.strip() for name in tab.texts(".track:not(.axis)")[:2]] == ["Steps, rank 0", "Steps, rank 1"]
    assert float(tab.text("#extent").split()[0]) > 400 or " s " in tab.text("#extent")
    assert "Per step" not in tab.text("#sections")
    command = " ".join((cli("explain", server).stdout + cli("report", server).stdout).split())
    for text in tab.texts("#steps > :is(h3, p:not(.soft)), #steps tr"):
        assert " ".join(text.split()) in command
    assert "It is slowest on rank 1." in tab.text(".summary")

    tab.press("Show the slow steps")
    assert [text.partition(":")[0] for text in tab.texts("#steps figcaption")] == ["decode", "prefill"]
    tab.press("45, decode, rank 1")
    assert (tab.selected(), tab.details()["Cause"], tab.details()["Tokens"]) == ("decode 45", "blocked", "5")
    tab.go(-1)
    tab.press("Steps", "nav")
    tab.tab_to(".scatter")
    tab.keys("ArrowDown")
    assert tab.text("#steps [role=status]").startswith("Step 45, ")
    tab.keys("Enter", "ArrowLeft")
    assert tab.selected() == "decode 44" and tab.is_on_screen(".detail")


def test_requests_form_a_waterfall(visit, server, cli):
    tab = visit(server)
    assert len(tab.texts(".waterfall tbody tr")) == 16
    bars = "() => [...document.querySelectorAll('.bar')].map(bar => bar.getBoundingClientRect().toJSON())"
    lefts = [bar["left"] for bar in tab.run(bars)]
    assert lefts == sorted(lefts) and lefts[0] < lefts[-1]
    tab.press("Slowest first")
    row = " ".join(tab.text(".waterfall tbody tr").split())
    assert row.startswith("r1-4 ") and row in " ".join(cli("report", server).stdout.split())
    tab.press("r1-4")
    assert tab.selected() == "Request r1-4" and tab.details()["Duration"] in row
    assert tab.is_on_screen(".detail")


def test_a_merged_block_says_what_it_holds(visit, folder):
    with inferprof.record(folder):
        for _ in range(200_000):
            with inferprof.section("tick"):
                pass
            with inferprof.section("tock"):
                pass
    tab = visit(folder)
    tab.tab_to(".tracks")
    tab.keys("/", *"tock")
    assert tab.text(".search [role=status]").endswith("found, some of them merged")
    tips = set()
    for share in range(1, 20):
        tab.click_track("Sections", share / 20, clicks=False)
        tips.add(tab.text(".tip"))
    assert any(" spans, most time in " in tip and "tick" in tip and "tock" in tip for tip in tips), tips


def test_a_comparison_shows_the_figure_that_changed_with_its_sign(visit, cli):
    def record(side, throughput):
        for _ in range(3):
            with inferprof.record(side):
                inferprof.metric("tokens_per_s", throughput, better="higher")
        return side

    page = visit(record("halved", 400), "--compare-to", record("full", 800))
    assert "-50" in page.text(".cost") and "from 800 to 400" in page.text(".cost")
    assert "Against the baseline (full)" in page.text("#answer")
    assert visit("full", "--compare-to", "halved").text("#answer h2") == "Faster"

    before = runs.write("before", *[{"tail": [4] * 990 + [5] * 20, "all": [10] * 100}] * 3)
    after = runs.write("after", *[{"tail": [3] * 990 + [20] * 20, "all": [15] * 100}] * 3)
    worst, second = visit(after, "--compare-to", before).texts(".cost")
    assert "+300" in worst and "its P99 went from 5.00 ms to 20.0 ms" in worst and "+50" in second
