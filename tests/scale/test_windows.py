"""A window of a recording is read through the index, and must equal the same part of the whole."""

import gzip
import re
import shutil
import subprocess
import time
from pathlib import Path

import pytest

import inferprof

ROUNDS = 120_000
FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture(scope="module")
def server(record_server):
    return record_server(ROUNDS)


def turns(cli, folder, *flags):
    """Returns the time in seconds and the number of each turn of the loop."""
    events = [event for event in cli.events(folder, *flags) if "index" in event.get("args", {})]
    return sorted((event["ts"] / 1e6, event["args"]["index"]) for event in events if event["ph"] == "X")


def check_middle(cli, folder, all_turns):
    (start, first), (end, last) = all_turns[len(all_turns) // 2], all_turns[len(all_turns) // 2 + 5000]
    numbers = [number for _, number in turns(cli, folder, "--start", start, "--end", end)]
    # The window's ends may be off by a microsecond or two.
    assert numbers == list(range(numbers[0], numbers[-1] + 1))
    assert (numbers[0], numbers[-1]) == pytest.approx((first, last), abs=2)
    return cli.json("report", folder, "--start", start, "--end", end), end - start


@pytest.fixture(scope="module")
def all_turns(cli, server):
    return turns(cli, server)


def test_a_window_has_its_own_events_and_its_part_of_those_around_it(cli, server, all_turns):
    report, seconds = check_middle(cli, server, all_turns)
    assert report["sections"]["serve"]["total_ms"] == pytest.approx(seconds * 1000, abs=1e-3)
    assert report["sections"]["serve/turn"]["count"] == pytest.approx(5000, abs=4)
    assert report["requests"]["finished"] in (98, 99, 100) and report["steps"][0]["sections"]
    assert [warning[:15] for warning in report["warnings"]] == ["cut to the part"]


def test_a_task_that_began_long_before_the_window_keeps_its_name(cli, server, all_turns):
    start, _ = all_turns[ROUNDS // 2]
    events = cli.events(server, "--start", start, "--end", start + 0.01)
    assert any("engine" in event["args"]["name"] for event in events if event["name"] == "thread_name")


def bytes_read():
    return int(re.findall(r"rchar: (\d+)", Path("/proc/self/io").read_text())[0])


def test_most_of_the_log_is_not_read_for_a_window(server, all_turns):
    def read_for(**window):
        before = bytes_read()
        inferprof.load(server).report(**window)
        return bytes_read() - before

    assert read_for(last="5ms") < read_for() / 2


@pytest.mark.parametrize("change", ["compress", "damage_index", "lose_bytes"])
def test_a_log_whose_index_is_of_no_use_gives_the_same_window(cli, server, all_turns, folder, change):
    shutil.copytree(server, folder)
    (log,) = folder.glob("*.inferprof")
    content = log.read_bytes()
    late = len(content) * 3 // 4
    changed = {
        "compress": lambda: gzip.compress(content, 1),
        "damage_index": lambda: content[:late] + bytes(300_000) + content[late + 300_000 :],
        "lose_bytes": lambda: content[:late] + content[late + 100 :],
    }
    log.write_bytes(changed[change]())
    check_middle(cli, folder, all_turns)


def test_a_window_reaches_over_the_parts_of_a_capped_log(cli, record_server):
    folder = record_server(ROUNDS, INFERPROF_MAX_SIZE="6MB")
    assert len(list(folder.glob("*.older"))) > 2
    report, _ = check_middle(cli, folder, turns(cli, folder))
    assert any("deleted" in warning for warning in report["warnings"])


def test_a_living_process_has_its_last_moment_in_the_window(folder):
    with inferprof.record(folder):
        for _ in range(300_000):
            with inferprof.section("early"):
                pass
        time.sleep(0.3)
        with inferprof.section("late"):
            pass
        assert list(inferprof.load(folder).report(last="200ms")["sections"]) == ["late"]
        assert inferprof.load(folder).report(start=1e-9)["sections"]["early"]["count"] in (299_999, 300_000)


def test_every_command_takes_the_window(cli, server):
    whole = cli.json("report", server)["runs"][0]
    last = ["--last", whole["wall_ns"] / 1e10]
    assert cli.json("report", server, *last)["runs"][0]["wall_ns"] == pytest.approx(
        whole["wall_ns"] / 10, rel=0.01
    )
    assert 0 < cli.json("analyze", server, *last)["steps"]["count"] < ROUNDS / 2
    assert 0 < cli.json("explain", server, *last)["judged_steps"] < ROUNDS / 2
    assert 0 < inferprof.load(server).explain(last=last[1])["judged_steps"] < ROUNDS / 2
    compared = subprocess.run([cli.path, "compare", server, server, *map(str, last)], capture_output=True)
    assert compared.stderr.count(b"cut to the part") == 2 and compared.returncode in (0, 3)
    assert cli.json("report", server, "--last", "5m")["runs"][0]["steps"] == ROUNDS


def test_a_window_that_makes_no_sense_is_refused(cli, server):
    assert "cannot be used with" in cli("report", server, "--last", "1s", "--start", "1s", code=2).stderr
    assert "--last must be" in cli("report", server, "--last", "0", code=2).stderr
    assert "no start times" in cli("compare", FIXTURES / "baseline_v1", server, "--last", "1s", code=2).stderr
    with pytest.raises(ValueError, match="does not go with"):
        inferprof.load(server).report(last=1, end=2)


@pytest.mark.parametrize(("name", "length"), [("recording_v1_gpu", "160 ms"), ("recording_v2", "92.5 ms")])
def test_a_run_lasts_from_its_first_requests_arrival_to_the_end_of_its_gpu_work(cli, name, length):
    assert cli.json("report", FIXTURES / name, "--last", "1ms")["warnings"][-1].endswith(f"of {length}")


def test_recordings_of_every_version_take_a_window(cli):
    for name in ("recording_v1_gpu", "recording_v2_stalls", "recording_v3"):
        whole = cli.json("report", FIXTURES / name)
        middle = whole["runs"][0]["wall_ns"] / 2e9
        halves = [
            cli.json("report", FIXTURES / name, flag, middle)["sections"] for flag in ("--end", "--start")
        ]
        for path, section in whole["sections"].items():
            if section["clock"] == "host":
                total = sum(half[path]["total_ms"] for half in halves if path in half)
                assert total == pytest.approx(section["total_ms"], abs=1e-4)
    assert whole["sections"]["work"]["count"] == 70_000
