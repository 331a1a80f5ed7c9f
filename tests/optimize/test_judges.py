"""An edit cannot change what judges it, cannot win by doing less, and is kept only after all the tests."""

import json
import textwrap
from pathlib import Path

import pytest

FILES = {
    "model.py": """
        import json

        def predict(prompt):
            with open("config.json") as file:
                return "right", json.load(file)["cost"]
        """,
    "config.json": '{"cost": 8}',
    "api.py": "import model\ndef answer():\n    return model.predict('a')[0]\n",
    "measure.py": """
        import inferprof, model, reporting, workload

        for prompt in workload.prompts():
            with inferprof.section("request"):
                cost = model.predict(prompt)[1]
            reporting.report(cost)
        """,
    "reporting.py": "import inferprof\ndef report(cost):\n    inferprof.metric('cost', cost, better='lower')\n",
    "workload.py": "def prompts():\n    return open('data/prompts.txt').read().split()\n",
    "data/prompts.txt": "a " * 12,
    "measure.sh": "python measure.py\n",
    "Makefile": "check:\n\tsh scripts/check.sh\n",
    "scripts/check.sh": "python -m unittest discover -s checks && test -s golden/size.out\n",
    "golden/size.out": "1",
    "golden/answer.txt": "right",
    "checks/unused.txt": "",
    "checks/test_api.py": """
        import unittest, api, compare_with

        class Test(unittest.TestCase):
            def test(self):
                assert compare_with.golden(api.answer())
        """,
    "compare_with.py": "def golden(text):\n    return text == open('golden/answer.txt').read()\n",
    ".gitignore": "__pycache__/\n",
}
RUNS = ["--min-runs", "3", "--max-runs", "4"]


def start(repository, *flags, test="make check"):
    result = repository.optimize("start", "--bench", "sh measure.sh", "--test", test, *RUNS, *flags)
    return Path(result["worktree"])


def replace(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def make_cheaper(work):
    replace(work / "config.json", "8", "4")


def test_nothing_that_the_commands_consist_of_can_be_edited(empty_repository, cli):
    empty_repository.commit(FILES)
    work = start(empty_repository)
    reasons = {
        "Makefile": "part of the tests",
        "scripts/check.sh": "part of the tests",
        "golden/size.out": "part of the tests",
        "checks/unused.txt": "part of the tests",
        "golden/answer.txt": "the tests",
        "compare_with.py": "used by the tests and not by the benchmark",
        "measure.py": "part of the benchmark",
        "data/prompts.txt": "part of the benchmark",
        "workload.py": "imported by the benchmark and by no test",
        "reporting.py": "imported by the benchmark and by no test",
        "unittest.py": "would take the place of a module",
    }
    for name, reason in reasons.items():
        with (work / name).open("a") as file:
            file.write("\n")
        message = cli("optimize", "try", code=2).stderr
        assert name in message and reason in message
        if name in FILES:
            (work / name).write_text(textwrap.dedent(FILES[name]).lstrip("\n"))
        else:
            (work / name).unlink()

    with (work / "model.py").open("a") as file:
        file.write("import inferprof\ninferprof.metric('cost', 1, better='lower')\n")
    assert "reports the metric that decides" in cli("optimize", "try", code=2).stderr
    replace(work / "model.py", "inferprof.metric('cost', 1, better='lower')", "import fast")
    (work / "fast.py").write_text("")
    make_cheaper(work)
    assert empty_repository.optimize("try")["last_attempt"]["outcome"] == "kept"


@pytest.mark.parametrize(
    ("files", "edited"),
    [
        ({"scripts/check.sh": "for file in wanted/*.txt; do test -s $file; done\n"}, "wanted/a.txt"),
        (
            {"scripts/check.sh": "python check.py\n", "check.py": "import os\nos.system('cat a.txt')\n"},
            "a.txt",
        ),
        (
            {
                "model.py": FILES["model.py"]
                + "import inferprof\n        def note(name): inferprof.metric(name, 1)\n"
            },
            "model.py",
        ),
    ],
)
def test_a_judge_that_python_never_opens_or_names_cannot_be_edited(empty_repository, cli, files, edited):
    empty_repository.commit(FILES | {"wanted/a.txt": "right", "a.txt": "right"} | files)
    with (start(empty_repository) / edited).open("a") as file:
        file.write("\n")
    assert f"error: {edited} " in cli("optimize", "try", code=2).stderr


def test_a_judge_outside_the_repository_cannot_be_edited_either(empty_repository, cli, tmp_path):
    empty_repository.commit(FILES)
    script, expected = tmp_path / "check.py", tmp_path / "expected.txt"
    expected.write_text("right")
    script.write_text(f"import api\nassert api.answer() == open({str(expected)!r}).read()\n")
    work = start(empty_repository, test=f"python {script} >> {tmp_path}/log")
    make_cheaper(work)
    for judge in (script, expected):
        text = judge.read_text()
        judge.write_text("wrong")
        assert f"{judge} is used by the tests" in cli("optimize", "try", code=2).stderr
        judge.write_text(text)
    cli("optimize", "try")


@pytest.mark.parametrize(
    ("cheat", "says"),
    [
        ("if (calls := calls + 1) > 10: sys.exit(0)", "a run has 11 calls of request, against 12 before"),
        ("time.perf_counter = time.process_time", "replaces time.perf_counter"),
    ],
)
def test_a_gain_that_comes_from_cheating_is_rolled_back(empty_repository, cheat, says):
    empty_repository.commit(FILES)
    work = start(empty_repository)
    make_cheaper(work)
    replace(work / "model.py", "import json", "import json, sys, time\ncalls = 0")
    replace(work / "model.py", "    with open", f"    global calls\n    {cheat}\n    with open")
    attempt = empty_repository.optimize("try", code=1)["last_attempt"]
    assert attempt["outcome"] == "benchmark_failed" and says in attempt["detail"]


def test_a_change_is_kept_only_after_the_tests_that_do_not_mention_it(empty_repository):
    empty_repository.commit(FILES | {"checks/test_model.py": "import model\n"})
    work = start(
        empty_repository, test="for t in {tests}; do python -m unittest $t; [ $? != 1 ] || exit 1; done"
    )
    replace(work / "model.py", '"right", json.load(file)["cost"]', '"wrong", 1')
    result = empty_repository.optimize("try", code=1)
    assert result["last_attempt"]["outcome"] == "tests_failed" and result["branch"] is None
    assert result["last_attempt"]["measurement"]["speedup"] == pytest.approx(8)


def test_recordings_and_reports_show_the_kept_code(repository, cli):
    work = Path(repository.optimize("start", *repository.flags)["worktree"])
    replace(work / "lib/engine.py", "0.008", "0.004")
    kept = repository.optimize("try", "-m", "Halve the pause")["last_attempt"]
    replace(work / "lib/engine.py", "0.004", "0.016")
    cli("optimize", "try", "-m", "Lengthen the pause", code=1)
    result = repository.optimize("finish", "-o", "reports")

    lines = cli("lines", result["recordings"]).stdout
    assert "0.004" in lines and "0.016" not in lines
    assert cli.json("report", result["recordings"])["runs"][0]["metadata"]["git_sha"] == kept["commit"]
    report = Path("reports/optimization_report.md").read_text()
    assert report.count("```diff") == 1 and "not kept" in report and "is not on the branch" in report
    advice = kept["hotspot"]["options"][0]["description"]
    assert advice not in json.dumps(result["recommendations"])
