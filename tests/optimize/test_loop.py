import json
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "examples/serving_loop"


def edit(old, new, file="lib/engine.py"):
    return f"sed -i 's/{old}/{new}/' {file}"


def outcomes(result):
    return [attempt["outcome"] for round in result["rounds"] for attempt in round["attempts"]]


def test_built_in_rewrites_speed_up_the_serving_loop_with_identical_output(empty_repository):
    repository = empty_repository
    files = {path.name: path.read_text() for path in EXAMPLE.glob("*.py")}
    # More requests make the gain so large that a few runs prove it, also on a noisy machine.
    files["bench.py"] = files["bench.py"].replace("(256)", "(2048)").replace("(300)", "(6)")
    repository.commit(files)
    digest = subprocess.check_output(["python", "bench.py"])
    flags = ["--bench", "python bench.py", "--test", "pytest -q {tests}", "--rounds", "1", "--min-runs", "3"]
    result = repository.optimize(*flags, "-o", "../reports")
    assert result["stop_reason"] == "round_limit" and len(result["kept"]) == 1
    assert {hotspot["file"] for hotspot in result["hotspots"]} <= set(files)
    assert "```diff" in Path("../reports/optimization_report.md").read_text()
    page = Path("../reports/optimization_report.html").read_text()
    assert '"language":"diff"' in page and " faster" in page
    repository.git("merge", "--quiet", result["branch"])
    assert "# Each request's share" in Path("server.py").read_text()
    assert subprocess.check_output(["python", "bench.py"]) == digest


def test_it_rejects_broken_slower_and_idle_changes_and_keeps_a_faster_one(repository, cli):
    Path("lib/engine.py").write_text("# staged\n" + Path("lib/engine.py").read_text())
    repository.git("add", "-A")
    Path("notes.txt").write_text("untracked")
    Path("weights.bin").write_text("ignored")
    Path("earlier.inferprof").write_text("a recording")
    before = repository.state()
    repository.flags[1] += " && grep -q ignored weights.bin && echo scribble >> weights.bin"
    repository.flags[3] += "; test -e notes.txt"
    agent = repository.agent(
        edit('"ok"', '"no"'), edit("0.008", "0.004"), edit("0.004", "0.006"), edit("^# staged", "# idle")
    )
    result = repository.optimize(*repository.flags, *agent)

    assert outcomes(result) == ["tests_failed", "kept", "slower", "no_proven_gain"]
    assert "earlier.inferprof" not in repository.git("ls-tree", "--name-only", result["branch"])
    assert repository.state() == before and len(repository.git("worktree", "list").splitlines()) == 1
    assert result["cumulative"]["speedup"] == pytest.approx(2) and result["stop_reason"] == "no_option_left"
    assert result["cumulative"]["interval"][0] < 2 < result["cumulative"]["interval"][1]
    assert "editable install" in result["warnings"][0]
    assert repository.git("diff", "--name-only", result["base"], result["branch"]) == "lib/engine.py"
    assert repository.git("diff", "--name-only", "HEAD", result["base"]).split() == [
        "lib/engine.py",
        "notes.txt",
    ]
    assert repository.git("rev-list", "--count", f"{result['base']}..{result['branch']}") == "1"

    assert [round["label"] for round in result["rounds"]][:2] == ["round0_baseline", "round1_unclassified"]
    kept = result["rounds"][1]["attempts"][1]
    assert (
        kept["function_ns"]["before"] >= kept["hotspot_ns"]["before"] >= 8e6
        and kept["hotspot_ns"]["after"] >= 4e6
    )
    assert all(round["cpu_affinity"] for round in result["rounds"])
    brief = json.loads((repository.root.parent / "brief1.json").read_text())
    assert (brief["hotspot"]["file"], brief["hotspot"]["line"]) == (
        "lib/engine.py",
        5,
    ) and "def step" in brief["source"]
    assert (
        "AssertionError" in brief["failed_attempts"][0]["detail"]
        and brief["option"] == brief["options"][1]["description"]
    )
    assert cli.json("lines", result["recordings"], "--label", "round1_unclassified")["hotspots"]


@pytest.mark.parametrize(
    ("steps", "expected", "stop"),
    [
        (
            [edit("assert", "print", "test_engine.py"), edit("1 \\/", "9 \\/", "run_bench.py")],
            ["forbidden"] * 2,
            None,
        ),
        ([edit("0.008", "0.004") + "; sleep 60", "true"], ["agent_failed", "no_change"], None),
        (
            [edit("0.008", "60"), edit("return", "raise")],
            ["tests_timed_out", "tests_failed"],
            "no_option_passes_tests",
        ),
    ],
)
def test_an_agent_is_kept_within_bounds(repository, steps, expected, stop):
    limits = ["--agent-timeout", "2", "--test-timeout", "3"]
    result = repository.optimize(*repository.flags, *repository.agent(*steps), *limits)
    assert (outcomes(result), result["stop_reason"], result["branch"]) == (
        expected,
        stop or "no_option_left",
        None,
    )


def test_two_rounds_of_under_five_percent_end_it(repository):
    result = repository.optimize(*repository.flags, *repository.agent("true", "true"), "--attempts", "1")
    assert result["stop_reason"] == "diminishing_returns"


@pytest.mark.parametrize(
    ("line", "stop"), [("sum(range(400_000))", "only_compute"), ("Future().result()", "no_option_left")]
)
def test_it_says_what_is_left(repository, line, stop):
    source = f"import time\nclass Future:\n def result(self): time.sleep(.01)\ndef step():\n {line}\n return 'ok', 1\n"
    repository.commit({"lib/engine.py": source})
    assert repository.optimize(*repository.flags)["stop_reason"] == stop


def test_failing_tests_stop_it_before_it_begins(repository, cli):
    Path("test_other.py").write_text("assert 1 == 2, 'was broken'")
    stderr = cli("optimize", *repository.flags, code=2).stderr
    assert "the tests fail on the untouched code" in stderr and "was broken" in stderr
    assert len(repository.git("worktree", "list").splitlines()) == 1
    Path("test_other.py").unlink()
    assert (
        "it gives steps_per_s, wall_time_s"
        in cli("optimize", *repository.flags, "--metric", "x", code=2).stderr
    )


def test_a_script_that_runs_from_the_users_checkout_is_detected(repository, cli):
    repository.commit({"wrapper.sh": f"cd {repository.root} && python -B run_bench.py"})
    stderr = cli("optimize", "--bench", "sh wrapper.sh", "--test", "true", code=2).stderr
    assert "from your own checkout" in stderr


def test_a_gpu_bound_verdict_ends_it(repository):
    launch = {"ph": "X", "pid": 1, "tid": 1, "cat": "cuda_runtime", "name": "cudaLaunchKernel", "dur": 5}
    kernel = {"ph": "X", "pid": 0, "tid": 7, "cat": "kernel", "name": "k", "dur": 1000}
    events = [{**launch, "ts": n * 10, "args": {"correlation": n}} for n in range(1, 20)]
    events += [
        {**kernel, "ts": n * 1000, "args": {"correlation": n, "device": 0, "stream": 7}} for n in range(1, 20)
    ]
    Path("../trace.json").write_text(json.dumps({"traceEvents": events}))
    result = repository.optimize(*repository.flags, "--trace", "../trace.json")
    assert result["stop_reason"] == "gpu_bound" and "The GPU is the bottleneck" in result["gpu_summary"]


RESULTS = {
    "vllm": '{"output_throughput": RATE, "mean_tpot_ms": 5, "mean_itl_ms": 4, "mean_e2el_ms": 90}',
    "sglang": '{"output_throughput": 1}\n{"output_throughput": RATE, "mean_tpot_ms": 5, "mean_e2e_latency_ms": 90}',
    "trtllm": '{"performance": {"system_output_throughput_tok_s": RATE, "avg_request_latency_ms": 90},'
    '"streaming_metrics": {"avg_tpot_ms": 5}}',
}


@pytest.mark.parametrize("tool", RESULTS)
def test_the_result_file_of_each_benchmark(repository, tool):
    write = f"open('out.json', 'w').write({RESULTS[tool]!r}.replace('RATE', str(1 / step()[1])))"
    repository.commit({"run_bench.py": f"from engine import step\n{write}\n"})
    result = repository.optimize("start", *repository.flags, "--metric-file", "out.json")
    assert result["metric"] == {"name": "throughput", "higher_is_better": True}
    assert {"throughput": 125, "tpot_ms": 5, "e2el_ms": 90}.items() <= result["baseline"].items()


def test_hand_edits_are_judged_the_same_way_and_never_lost(repository, cli):
    repository.flags[3] = f"echo {{tests}} >> {repository.root.parent}/tested; python test_engine.py"
    engine = Path(repository.optimize("start", *repository.flags)["worktree"]) / "lib/engine.py"
    assert "nothing has changed" in cli("optimize", "try", code=2).stderr
    assert "under way" in cli("optimize", *repository.flags, code=2).stderr
    original = engine.read_text()

    (test := engine.parent.parent / "test_new.py").touch()
    assert "again with --allow" in cli("optimize", "try", code=2).stderr
    test.unlink()

    # A faster function, but the metric does not move.
    engine.write_text(original.replace("time.sleep(pause := 0.008)", "pause = 0.008"))
    process = cli("optimize", "try", "--json", code=1)
    attempt = json.loads(process.stdout)["last_attempt"]
    assert (
        attempt["outcome"] == "no_proven_gain"
        and attempt["function_ns"]["after"] < attempt["function_ns"]["before"] / 10
    )
    assert engine.read_text() == original
    assert "+    pause = 0.008" in Path(process.stderr.split("saved in ")[1].splitlines()[0]).read_text()

    engine.write_text(original.replace("0.008", "0.002"))
    pinned = ["taskset", "-c", "0", cli.path, "optimize", "try", "-m", "Sleep less", "--json"]
    kept = json.loads(subprocess.check_output(pinned, cwd=engine.parent))
    assert (
        kept["kept"][0]["label"] == "round1_sleep_less" == repository.optimize("status")["rounds"][1]["label"]
    )
    assert ("affinity changed" in kept["warnings"][-1]) == (kept["rounds"][0]["cpu_affinity"] != "0")
    tested = (repository.root.parent / "tested").read_text().splitlines()
    everything = "./test_engine.py ./test_other.py"
    assert tested == [everything, "./test_engine.py", "./test_engine.py", everything]

    engine.write_text("# never tried\n")
    result = repository.optimize("finish")
    assert result["cumulative"]["speedup"] == pytest.approx(4) and not engine.exists()
    assert "never tried" in Path(result["warnings"][-1].split(" are in ")[1]).read_text()


@pytest.mark.parametrize("interruption", [signal.SIGKILL, signal.SIGTERM])
def test_an_interrupted_loop_leaves_the_checkout_alone_and_resumes(repository, cli, interruption):
    before, waiting = repository.state(), repository.root.parent / "waiting"
    hang = f"{edit('return', 'raise')}; echo $$ > {waiting}.new; mv {waiting}.new {waiting}; sleep 600"
    agent = repository.agent(edit("0.008", "0.004"), hang, edit("0.004", "0.002"))
    with subprocess.Popen([cli.path, "optimize", *repository.flags, *agent, "--rounds", "2"]) as process:
        while not waiting.exists():
            assert process.poll() is None
            time.sleep(0.02)
        assert "is running" in cli("optimize", "--resume", code=2).stderr
        process.send_signal(interruption)
    assert repository.state() == before
    shutil.rmtree(Path(repository.optimize("status")["worktree"]).with_name("old"))

    result = repository.optimize("--resume")
    assert outcomes(result) == ["kept", "kept"] and result["cumulative"]["speedup"] == pytest.approx(4)
    status = Path(f"/proc/{waiting.read_text().strip()}/status")
    assert not status.exists() or "zombie" in status.read_text()


def test_an_engines_hotspots_are_those_of_its_steps_and_not_of_its_start_up(empty_repository, monkeypatch):
    files = {
        "engine.py": """
            def load():
                return sum(number * number for number in range(20_000_000))

            def schedule():
                return sorted(range(20_000), key=lambda number: -number)

            def step():
                schedule()
            """,
        "measure.py": """
            import engine, inferprof

            engine.load()
            for _ in range(400):
                engine.step()
            inferprof.metric("steps_per_s", 1, better="higher")
            """,
        "own.toml": """
            name = "own"
            [[hook]]
            function = "engine::step"
            step = "around"
            [[hook]]
            function = "engine::schedule"
            section = "schedule"
            """,
    }
    empty_repository.commit(files)
    monkeypatch.setenv("INFERPROF_PRESET", str(empty_repository.root / "own.toml"))
    result = empty_repository.optimize("start", "--bench", "python measure.py", "--test", "python engine.py")
    assert {hotspot["function"].partition(".")[0] for hotspot in result["hotspots"]} == {"schedule"}
