import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent.parent


def python(code):
    return ["--", sys.executable, "-c", f"import inferprof, os, signal, sys\n{code}"]


def test_the_command_keeps_its_streams_and_exit_code(cli, counts):
    result = cli(
        "run", *python("with inferprof.section('work'): print(input())\nsys.exit(5)"), code=5, input="echo\n"
    )
    assert result.stdout == "echo\n"
    assert "\nwork " in result.stderr and "inferprof report profiling --run " in result.stderr
    assert counts() == {"work": 1}


def test_each_launch_is_a_run_and_the_summary_is_of_that_one(cli):
    for name in ("first", "second"):
        result = cli("run", "-o", "out", "--label", name, *python(f"with inferprof.section('{name}'): pass"))
    assert "first" not in result.stderr
    assert [run["label"] for run in cli.json("report", "out", "--aggregate")["runs"]] == ["first", "second"]


def test_launches_with_one_id_are_one_run(cli, counts):
    for _ in range(2):
        cli("run", "--run-id", "job/7", *python("with inferprof.section('work'): pass"))
    assert counts() == {"work": 2}


def test_a_killed_command_is_reported_and_leaves_only_small_files(cli, folder, counts):
    cli("run", *python("with inferprof.section('work'): pass\nos.kill(os.getpid(), 9)"), code=137)
    assert sorted(file.suffix for file in folder.iterdir()) == [".exit", ".inferprof"]
    assert counts() == {"work": 1} and sum(file.stat().st_size for file in folder.iterdir()) < 10_000


@pytest.mark.parametrize("sent", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_reaches_the_command(cli, sent):
    code = f"signal.pthread_sigmask(0, [{sent}])\nprint(flush=True)\n"
    code += f"sys.exit(signal.sigtimedwait([{sent}], 30).si_signo + 10)"
    # A background job inherits an ignored SIGINT, and `run` leaves an ignored signal alone.
    options = {"stdout": subprocess.PIPE, "preexec_fn": lambda: signal.signal(sent, signal.SIG_DFL)}
    with subprocess.Popen([cli.path, "run", *python(code)], **options) as process:
        process.stdout.readline()
        process.send_signal(sent)
        assert process.wait() == sent + 10


def test_an_uninstrumented_or_missing_command_is_explained(cli):
    assert "nothing was recorded" in cli("run", "--", "true").stderr
    assert "cannot run no-such-program" in cli("run", "--", "no-such-program", code=2).stderr


def test_the_demo_profiles_a_real_model(cli, counts):
    result = cli("run", "--", sys.executable, ROOT / "examples/embed.py", "--batches", 3)
    assert result.stdout == "embedded 48 texts in 384 dimensions\n"
    stages = {f"embed/{stage}": 3 for stage in ("tokenise", "batch", "forward", "pool")}
    assert counts() == {"load": 1, "load/download": 1, "embed": 3, **stages}


def test_a_signal_to_the_whole_group_arrives_once(cli):
    code = "signal.pthread_sigmask(0, [15])\nprint(flush=True)\nsignal.sigwait([15])\n"
    code += "sys.exit(1 if signal.sigtimedwait([15], 1) else 0)"
    with subprocess.Popen(
        [cli.path, "run", *python(code)], stdout=subprocess.PIPE, start_new_session=True
    ) as process:
        process.stdout.readline()
        os.killpg(process.pid, signal.SIGTERM)
        assert process.wait(timeout=60) == 0


def test_a_folder_that_cannot_be_written_costs_the_run_one_warning(cli, tmp_path):
    (tmp_path / "file").touch()
    result = cli("run", "-o", "file/inside", *python("os.fork()\nwith inferprof.section('work'): pass"))
    (warning,) = result.stderr.splitlines()
    assert "cannot record to file/inside" in warning
