"""`compare`, `bench` and `optimize` on what vLLM's and SGLang's own benchmark clients write.

The files are fixtures. With `--engine vllm` or `--engine sglang`, that engine's client writes them afresh.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

TESTS = Path(__file__).parents[1]
# SGLang's client counts a refused request as completed, so all that shows is a lack of text.
SIGN_OF_FAILURE = {"vllm": "requests failed", "sglang": "tokens in the text of its answers"}
EXIT_CODE_OF_FAILURE = {"vllm": 1, "sglang": 3}
# Three short runs vary far more than 10%, and these tests are about the work.
LENIENT = ["--metric", "throughput", "--regression-threshold", 40]
# A server's first run includes its warm-up, and can be many times as slow.
ANY_SPEED = ["--regression-threshold", 1e9]


@pytest.fixture(scope="module", params=["vllm", "sglang"])
def engine(request):
    return request.param


@pytest.fixture(scope="module")
def results(engine, request, tmp_path_factory):
    if request.config.getoption("--engine") != engine:
        return TESTS / "fixtures/results" / engine
    folder, model = tmp_path_factory.mktemp(engine), request.getfixturevalue("tiny_model")
    offline = ["unshare", "--map-root-user", "--net", sys.executable, TESTS / "gpu/programs/loopback_only.py"]
    client = [sys.executable, TESTS / "engines/programs/benchmarked.py", engine, model, folder]
    subprocess.run([*offline, *client], check=True, timeout=1500)
    return folder


def last_result(folder):
    return max(folder.iterdir()).read_text().splitlines()[-1]


def with_throughput(result, throughput):
    return json.dumps(json.loads(result) | {"output_throughput": throughput})


def test_compare_takes_each_result_for_a_run(cli, results):
    flags = ["--metric-file", "result*", *ANY_SPEED]
    result = cli.json("compare", results / "whole", results / "whole", *flags, "--metric", "ttft_ms")
    assert result["runs"] == {"baseline": 3, "new": 3} and list(result["metrics"]) == ["ttft_ms"]


def test_two_result_files_need_no_flag(cli, results):
    first = min((results / "whole").iterdir())
    result = cli.json("compare", first, first, *ANY_SPEED, "--metric", "tpot_ms")
    assert result["metrics"]["tpot_ms"]["change"] == 0


def test_compare_does_not_pass_failed_requests_however_quick(cli, results, engine):
    Path("quick").mkdir()
    Path("quick/result.jsonl").write_text(f"{with_throughput(last_result(results / 'failing'), 1e5)}\n" * 3)
    sides = [results / "whole", "quick", "--metric-file", "result*"]
    printed = cli("compare", *sides, *LENIENT, code=EXIT_CODE_OF_FAILURE[engine]).stdout
    assert SIGN_OF_FAILURE[engine] in " ".join(printed.split())


def test_bench_reads_the_file_after_each_run(cli, results, engine):
    whole = last_result(results / "whole")
    Path("whole").write_text(whole)
    Path("slow").write_text(with_throughput(whole, json.loads(whole)["output_throughput"] / 4))
    Path("failing").write_text(with_throughput(last_result(results / "failing"), 1e5))

    def bench(new, code):
        commands = [f"sleep 0.1; cp {name} out.json" for name in ("whole", new)]
        return cli.json("bench", *commands, "--metric-file", "out.json", *LENIENT, "--max-runs", 8, code=code)

    assert bench("whole", 0)["metrics"]["throughput"]["status"] == "unchanged"
    assert bench("slow", 1)["regressions"] == ["throughput"]
    failing = bench("failing", EXIT_CODE_OF_FAILURE[engine])
    assert SIGN_OF_FAILURE[engine] in " ".join([failing["summary"], *failing["reasons"]])


def test_optimize_keeps_a_gain_and_rolls_back_failed_requests(cli, results, engine, monkeypatch):
    whole = last_result(results / "whole")
    answers = {
        "whole": whole,
        "quick": with_throughput(whole, 1e5),
        "failing": with_throughput(last_result(results / "failing"), 1e5),
    }
    Path("server.py").write_text("ANSWER = 'whole'\n")
    Path("bench.py").write_text(
        f"import pathlib, server\npathlib.Path('out.json').write_text({answers!r}[server.ANSWER])\n"
    )
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for arguments in (["init", "--quiet"], ["add", "-A"], ["commit", "--quiet", "-m", "Start"]):
        subprocess.run([*git, *arguments], check=True)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    flags = ["--bench", "python bench.py", "--test", "python -c 'import server'", "--metric-file", "out.json"]
    server = Path(cli.json("optimize", "start", *flags)["worktree"], "server.py")

    server.write_text("ANSWER = 'failing'\n")
    assert SIGN_OF_FAILURE[engine] in cli.json("optimize", "try", code=1)["last_attempt"]["detail"]
    server.write_text("ANSWER = 'quick'\n")
    assert cli.json("optimize", "try")["last_attempt"]["outcome"] == "kept"
