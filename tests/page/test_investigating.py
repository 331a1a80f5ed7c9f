"""Investigating a trace, in both browsers. The traces are made up, and their times are microseconds."""

import re
from pathlib import Path

from traces import Trace, serving

GPU_COLOUR, COPY_COLOUR, NOTHING = "#009e73ff", "#9a8cf2ff", "#00000000"


def two_kernels_a_step():
    """In each step of 10 ms the GPU idles for 3 ms, through two sections, and then runs two kernels."""
    trace = Trace()
    for step in range(10):
        start = 10 + step * 10_000
        trace.section(f"ProfilerStep#{step}", start, 10_000)
        trace.section("schedule", start, 1000).section("prepare", start + 1000, 1900)
        shapes = {"Input Dims": [[64, 896], [896]], "Input type": ["c10::BFloat16", "float"]}
        trace.host("cpu_op", "aten::mul", start + 2950, 100, **shapes)
        trace.kernel("void scale_kernel<float>(float*)", start + 3000, 1000, grid=[8 + step, 1, 1])
        trace.kernel("sm90_gemm", start + 4000, 6000, launched=start + 3100)
    return trace


def test_a_search_steps_through_its_matches_by_keyboard(visit):
    tab = visit(two_kernels_a_step().save())
    tab.tab_to(".tracks")
    tab.keys("0", "/", *"SCALE")
    assert tab.text(".search [role=status]") == "10 found"
    tab.keys("Enter", "Enter")
    assert (tab.text(".search [role=status]"), tab.details()["grid"]) == ("2 of 10", "[9,1,1]")
    tab.keys("Escape", "p", "p")
    assert (tab.text(".search [role=status]"), tab.details()["grid"]) == ("10 of 10", "[17,1,1]")
    tab.press("Next")
    assert tab.text(".search [role=status]") == "1 of 10"
    for name, found in [("aten::mul", "10 found"), ("prep", "10 found"), ("z", "Nothing has that name")]:
        tab.keys("Escape") if tab.run("() => document.activeElement.type == 'search'") else tab.tab_to(
            ".tracks"
        )
        tab.keys("/", *name)
        assert tab.text(".search [role=status]") == found


def test_a_kernel_and_its_launch_lead_to_each_other_and_back_undoes_that(visit):
    tab = visit(two_kernels_a_step().save())
    tab.press("A typical step")
    tab.click_track("Stream 7", 0.35)
    assert tab.selected() == "scale_kernel" and tab.listed("Launched by") == ["cudaLaunchKernel 2.00 µs"]
    inputs = "Inputs 64\N{MULTIPLICATION SIGN}896 bfloat16, 896 float32"
    assert tab.listed("Called from")[-1] == f"aten::mul 100 µs\n{inputs}"
    grid = tab.details()["grid"]
    tab.press("cudaLaunchKernel", ".detail")
    assert tab.selected() == "cudaLaunchKernel" and tab.text("#extent") == "10.0 µs in view"
    assert tab.listed("Launched") == [f"scale_kernel 1.00 ms\ngrid {grid}"]
    tab.go(-1)
    assert tab.selected() == "scale_kernel" and tab.text("#extent") == "10.0 ms in view"
    tab.go(1)
    assert tab.selected() == "cudaLaunchKernel"


def test_any_part_of_a_gap_gives_the_whole_gap(visit, cli):
    tab = visit(two_kernels_a_step().save())
    longest = cli.json("analyze", "trace.json")["headline"]["longest_gaps"][0]
    assert (longest["cause"], longest["ns"]) == ("prepare", 3e6)
    tab.press("A typical step")
    for share in 0.05, 0.2:
        tab.click_track("Idle", share)
        assert (tab.details()["Duration"], tab.details()["Cause"]) == ("3.00 ms", "prepare")
        assert tab.texts(".parts li")[:2] == ["prepare 1.90 ms", "schedule 1.00 ms"]
        assert tab.listed("Ended by")[0].startswith("scale_kernel")
    tab.press("Show its section")
    assert tab.text("tr.chosen").split()[0] == "prepare" and tab.is_on_screen("tr.chosen")


def test_up_and_down_keep_the_moment_and_the_details_stay_in_view(visit):
    trace = two_kernels_a_step()
    for thread in range(2, 40):
        trace.section("background", 10, 100_000, tid=thread)
    tab = visit(trace.save())
    tab.press("Timeline", "nav")
    tab.press("A typical step")
    tab.click_track("Stream 7", 0.35)
    start = tab.details()["Start"]
    tab.keys("ArrowUp", "ArrowUp")
    assert re.fullmatch(r"step \d", tab.selected())
    tab.keys("ArrowDown", "ArrowDown")
    assert (tab.selected(), tab.details()["Start"]) == ("scale_kernel", start)
    tab.keys(*["ArrowDown"] * 30)
    assert tab.selected() == "background" and tab.text("#extent") == "10.0 ms in view"
    assert tab.is_on_screen(".detail") and tab.is_on_screen(".tracks")


def test_sparse_kernels_keep_their_colour(visit):
    trace = Trace()
    for start in range(0, 100_000, 100):
        trace.kernel("tiny", start + 10, 5)
    trace.gpu("Memcpy HtoD (Pinned -> Device)", 0, 50_000, category="gpu_memcpy", stream=8, bytes=9)
    tab = visit(trace.save())
    assert tab.colours("Stream 7") - {NOTHING} == {GPU_COLOUR} and COPY_COLOUR in tab.colours("Stream 8")
    assert tab.run("() => document.documentElement.dataset.theme") == tab.browser.theme


def test_the_straggler_is_named_and_keeps_its_tracks(visit, cli):
    Path("ranks").mkdir()
    for rank in range(6):
        trace, prepare = Trace(distributedInfo={"rank": rank}), 400 if rank == 5 else 100
        for start in range(1000, 6000, 1000):
            trace.section(f"ProfilerStep#{start}", start, 1000).section("prepare", start, prepare - 2)
            for stream in range(30):
                trace.kernel("gemm", start + prepare, 500, stream=stream)
            trace.kernel("ncclDevKernel_AllReduce_Sum", start + prepare + 500, 500 - prepare)
        trace.save(f"ranks/{rank}.json")
    tab = visit("ranks")
    sentence = "The straggler is rank 5: it arrives last at 5 of 5 collectives."
    assert sentence in cli("analyze", "ranks").stdout and sentence in tab.text(".remark")
    assert "quiet tracks" in tab.text("#timeline")
    tab.press("Show its tracks")
    outline = tab.texts(".tracks > :not(.axis)")
    own = outline[: outline.index("Thread 1, rank 5") + 3]
    streams = [f"Stream {stream}" for stream in range(30)]
    assert [line.strip() for line in own] == [
        *["GPU 5/0, the straggler", "Steps", "Idle", *streams],
        *["Thread 1, rank 5", "Sections", "Driver ▾ 30"],
    ]
    assert tab.is_on_screen(".group")


def test_the_figures_are_the_commands_over_the_same_window(visit, cli):
    trace = two_kernels_a_step().kernel("late", 119_000, 1000)
    for window in [], ["--start", "30ms"]:
        tab = visit(trace.save(), *window)
        command = " ".join(cli("analyze", "trace.json", *window).stdout.split())
        for card in tab.texts(".cost"):
            share, name, detail = card.split("\n")
            assert f"{name} {share} ({detail.partition(' of')[0]})" in command
        scope = tab.text("#answer h3").rpartition(", ")[2]
        assert scope.startswith("over ") and f"Longest gaps, {scope}" in command
        for row in tab.texts(":is(#gpu, #kernels) :is(h3, tr)"):
            assert " ".join(row.split()) in command
        length = "90.0 ms" if window else "120 ms"
        assert length in tab.text("header p") and f"covers {length}" in tab.text("#timeline")

        cause, gap, at, _ = tab.text("#gpu h3:nth-last-of-type(2) + div tbody tr").split("\t")
        tab.press(cause, "#gpu h3:nth-last-of-type(2) + div")
        assert (tab.details()["Duration"], tab.details()["Cause"]) == (gap, cause)
        assert float(tab.details()["Start"].split()[0]) == float(at.split()[0])


def test_a_card_a_class_and_a_fix_lead_to_the_timeline(visit, cli):
    tab = visit(two_kernels_a_step().save())
    tab.press("prepare", "#answer")
    assert tab.details()["Cause"] == "prepare" and tab.is_on_screen(".detail")
    tab.go(-1)
    assert tab.is_on_screen("#answer h2") and tab.texts(".detail strong") == []

    tab.press("matmul", "#kernels")
    assert tab.selected() == "sm90_gemm" and tab.text(".search [role=status]").endswith("of 10")
    command = " ".join(cli("whatif", "trace.json").stdout.split())
    assert all(" ".join(text.split()) in command for text in tab.texts("#gains :is(p, tr)")[1:])
    tab.press("Show the predicted gains")
    tab.press("--overlap=prepare", "#gains")
    assert tab.selected() == "prepare" and tab.is_on_screen(".detail")


def test_an_operator_that_stands_in_for_a_section_is_found_by_its_path(visit):
    trace = serving(marker=None)
    trace.events = [event for event in trace.events if event["cat"] != "user_annotation"]
    for start, outer, length in [(100, "aten::linear", 900), (2000, "aten::matmul", 300)]:
        trace.host("cpu_op", outer, start, 1000).host("cpu_op", "aten::mm", start + 10, length)
    tab = visit(trace.save())
    tab.point_at("#sections tbody tr:last-child .branch button", "aten::mm")
    tab.press("Show its longest call")
    assert (tab.selected(), tab.details()["Duration"]) == ("aten::mm", "300 µs")
    tab.press("Show its section")
    assert tab.text(".opened code") == "aten::matmul/aten::mm"
