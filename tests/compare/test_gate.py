import subprocess
import sys
from pathlib import Path

import pytest

import inferprof
from runs import noisy, write

MODEL = {"frame": 20, "frame/model": 15, "frame/model/attend": 10, "frame/encode": 4, "log": 0.1}


def statuses(result):
    return {path: row["status"] for path, row in result["sections"].items() if row["status"] != "unchanged"}


def test_unchanged_runs_pass(cli):
    result = cli.json("compare", noisy("base", MODEL), noisy("new", MODEL))
    assert (result["result"], statuses(result), result["warnings"], result["schema"]) == ("pass", {}, [], 1)


def test_a_regression_is_traced_to_the_deepest_section_that_explains_it(cli):
    slower = MODEL | {"frame": 25, "frame/model": 20, "frame/model/attend": 15, "frame/encode": 2, "extra": 1}
    sides = noisy("base", MODEL), noisy("new", slower)
    result = cli.json("compare", *sides, "--top-regressions", 2, "-o", "out", code=1)
    regressed = dict.fromkeys(["frame", "frame/model", "frame/model/attend"], "regressed")
    assert statuses(result) == regressed | {"frame/encode": "improved", "extra": "added"}
    frame = result["sections"]["frame"]
    assert (
        frame["explained_by"] == "frame/model/attend" and frame["interval"][0] < 0.25 < frame["interval"][1]
    )
    assert result["regressions"] == ["frame/model/attend", "frame/model"]
    assert "## Top 2 of 3 regressions" in Path("out/profiling_comparison.md").read_text()
    assert cli.json("compare", *sides, "--regression-threshold", 70)["result"] == "pass"
    assert "Regression: frame/model/attend" in cli("report", "new", "--compare-to", "base").stdout


def test_a_tiny_section_does_not_lead_the_answer(cli):
    sides = noisy("base", {"model": 50, "append": 0.01}), noisy("new", {"model": 65, "append": 0.03})
    assert cli.json("compare", *sides, code=1)["regressions"] == ["model", "append"]


def test_many_samples_in_one_process_are_not_many_observations(cli):
    base = write("base", *({"work": [time] * 5000} for time in (10, 14, 11)))
    result = cli.json(
        "compare", base, write("new", *({"work": [time] * 5000} for time in (11, 15, 13))), code=3
    )
    assert statuses(result) == {"work": "inconclusive"} and "More runs" in result["reasons"][0]


@pytest.mark.parametrize(("samples", "code"), [(1000, 1), (50, 0)])
def test_p99_is_judged_only_with_enough_samples(cli, samples, code):
    def runs(tail):
        slow = samples // 25
        return [{"work": [10 + run / 100] * (samples - slow) + [tail] * slow} for run in range(5)]

    result = cli.json("compare", write("base", *runs(12)), write("new", *runs(20)), code=code)
    assert result["sections"]["work"]["change"] == 0


def test_one_run_a_side_works_with_a_note(cli):
    result = cli.json(
        "compare", noisy("base", {"work": 10}, runs=1), noisy("new", {"work": 15}, runs=1), code=1
    )
    assert "weak evidence" in result["warnings"][0]


@pytest.mark.parametrize(
    ("new", "meta", "code", "says"),
    [
        ({"other": 1}, {}, 3, "no section or judged metric in common"),
        ({"frame": 20, "log": 0.1}, {}, 3, "mattered and is gone"),
        (MODEL, {"cuda_device_name": "A100"}, 3, "H100 against A100"),
        (MODEL | {"frame": 40}, {"traced": True}, 3, "not traced alike"),
        (MODEL, {"cpu_affinity": "4-7"}, 0, "CPU affinity differs"),
        ({path: time for path, time in MODEL.items() if path != "log"}, {}, 0, "removed"),
    ],
)
def test_what_is_no_pass(cli, new, meta, code, says):
    setting = {"cuda_device_name": "H100", "cpu_affinity": "0-3"}
    result = cli("compare", noisy("base", MODEL, **setting), noisy("new", new, **setting | meta), code=code)
    assert says in result.stdout + result.stderr


def test_warm_up_is_found_and_skipped_on_both_sides(cli):
    base, new = (
        write(name, *[{"work": [90] * slow + [10] * (21 - slow)}] * 3)
        for name, slow in [("base", 2), ("new", 9)]
    )
    result = cli.json("compare", base, new, "--steady-state-skip", "auto")
    assert "first 9 samples" in result["warnings"][-1] and result["sections"]["work"]["change"] == 0
    assert cli.json("report", new, "--steady-state-skip", "auto")["sections"]["work"]["max_ms"] == 10


def test_metrics_are_judged_in_their_own_direction_also_from_a_baseline(cli, folder):
    for label, rate in [("old", 100), ("new", 70)]:
        for run in range(4):
            with inferprof.record(folder, label=label):
                inferprof.metric("tokens_per_s", rate + run, better="higher")
                inferprof.metric("latency", rate + run, better="lower")
    cli("report", folder, "--label", "old", "--save-baseline", "baselines")
    for base in ([folder, "--base-label", "old"], [folder], ["baselines"]):
        metrics = cli.json("compare", base[0], folder, *base[1:], "--label", "new", code=1)["metrics"]
        assert {name: row["status"] for name, row in metrics.items()} == {
            "tokens_per_s": "regressed",
            "latency": "improved",
        }


def test_our_baseline_keeps_each_runs_samples_and_its_skip(cli):
    noisy("base", MODEL), noisy("new", MODEL | {"frame/encode": 6})
    cli("report", "base", "--aggregate", "--steady-state-skip", 3, "--save-baseline", "baselines")
    (saved,) = Path("baselines").iterdir()
    ends = ["summary.md", "sections.csv", "meta.json", "boxplot.png", "histograms.png"]
    assert all((saved / f"profiling_aggregate_{end}").exists() for end in ends)
    direct = cli.json("compare", "base", "new", "--steady-state-skip", 3, code=1)
    assert (
        cli.json("compare", saved, "new", code=1) == cli.json("compare", "baselines", "new", code=1) == direct
    )


def test_a_baseline_of_version_1_still_opens(cli):
    baseline = Path(__file__).parents[1] / "fixtures/baseline_v1"
    result = cli.json("compare", baseline, baseline.parent / "recording_v1_gpu", "--regression-threshold", 50)
    assert result["sections"]["forward"]["change"] == pytest.approx(0, abs=1e-6)
    assert cli.json("report", baseline)["sections"]["forward"]["clock"] == "gpu_event"


def sleeper(seconds):
    work = f"with inferprof.section('work'): time.sleep({seconds})"
    return f"import inferprof, time\nfor _ in range(10):\n {work}\nprint('noise')"


def test_bench_alternates_and_stops_when_it_is_clear(cli):
    for name, seconds in [("fast.py", 0.004), ("slow.py", 0.016)]:
        Path(name).write_text(sleeper(seconds))
    commands = [f"{sys.executable} {name} && echo {name[0]} >> order" for name in ("fast.py", "slow.py")]
    result = cli.json("bench", *commands, code=1)
    assert result["sections"]["work"]["status"] == "regressed" and result["runs"]["new"] < 20
    assert Path("order").read_text().split()[:6] == list("fssffs")
    assert "command failed" in cli("bench", "true", "false", code=2).stderr


def test_bench_times_a_command_that_records_nothing(cli):
    result = cli.json("bench", "sleep 0.02", "sleep 0.15", code=1)
    assert result["regressions"] == ["wall_time_s"]


def test_bench_at_two_revisions_leaves_the_checkout_alone(cli):
    def git(*arguments):
        return subprocess.check_output(
            ["git", "-c", "user.name=t", "-c", "user.email=t@example.com", *arguments], text=True
        )

    git("init", "--quiet")
    for seconds in (0.016, 0.004):
        Path("serve.py").write_text(sleeper(seconds))
        git("add", "serve.py"), git("commit", "-qm", "change")
    Path("serve.py").write_text("raise SystemExit('uncommitted')")
    result = cli.json("bench", "--revisions", "HEAD~", "HEAD", f"{sys.executable} serve.py")
    assert result["sections"]["work"]["status"] == "improved"
    assert (git("status", "--short"), len(git("worktree", "list").splitlines())) == (" M serve.py\n", 1)
    assert "no revision" in cli("bench", "--revisions", "HEAD", "typo", "true", code=2).stderr


def test_what_medians_cannot_show_is_judged_by_the_mean_or_gets_a_warning(cli):
    base = write("base", *[{"tail": [10] * 50, "calls": [10] * 20}] * 3)
    new = write("new", *[{"tail": [10] * 40 + [200] * 10, "calls": [10] * 200, "extra": [900]}] * 3)
    result = cli.json("compare", base, new, code=1)
    calls, extra = result["warnings"]
    assert "10.0 times as often" in calls and "is new" in extra
    assert result["regressions"] == ["tail"] and result["sections"]["tail"]["decided_by"] == "mean"


def test_a_section_that_most_new_runs_lack_is_gone(cli):
    whole = {"x": [10] * 20, "y": [10] * 20}
    result = cli.json(
        "compare", write("base", *[whole] * 5), write("new", whole, *[{"x": [10] * 20}] * 4), code=3
    )
    assert result["reasons"][0].startswith("y mattered and is gone")
