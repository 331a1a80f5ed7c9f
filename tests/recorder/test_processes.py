"""Pools, forks and sudden ends: every process writes its own file, and what it finished is never lost."""

import signal
import subprocess
import time

import pytest

import inferprof


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_a_terminated_pool_loses_no_task(programs, tmp_path, counts, method):
    programs.run("pool", method)
    for name, tasks in [("first", 30), ("second", 12)]:
        assert counts(tmp_path / name) == {"before": 1, "main": 1, "task": tasks, "task/item": 500 * tasks}
        (run,) = inferprof.load(tmp_path / name).report(aggregate=True)["runs"]
        assert run["label"] == name
        assert run["processes"] == len(list((tmp_path / name).iterdir())) >= 2


def test_descendants_share_the_run_of_the_variable(programs, folder, counts):
    programs.run("family", "parent", INFERPROF_DIR=folder)
    assert counts() == {"parent": 1, "subprocess": 1, "forked": 1}
    assert inferprof.load(folder).report()["runs"][0]["processes"] == 3


def test_ranks_of_one_launcher_share_a_run(programs, folder, counts):
    for rank in (0, 1):
        programs.run("family", "rank", INFERPROF_DIR=folder, RANK=rank, TORCHELASTIC_RUN_ID="none")
    assert counts() == {"rank": 2}


def test_forking_while_other_threads_record_never_deadlocks(programs, folder, counts):
    programs.run("forks_under_load", folder)
    assert counts()["child"] == 30


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM])
def test_a_kill_loses_nothing(programs, folder, counts, ending):
    with programs.start("ends_abruptly", "wait", INFERPROF_DIR=folder) as process:
        assert process.stdout.readline() == "ready\n"
        process.send_signal(ending)
        assert process.wait() == -ending
    assert counts() == {"serve/request": 5000}


def test_os_exit_loses_nothing(programs, folder, counts):
    programs.run("ends_abruptly", "_exit", code=7, INFERPROF_DIR=folder)
    assert counts() == {"serve/request": 5000}


def test_the_log_is_written_while_an_outer_section_stays_open(programs, folder, tmp_path):
    def count_in_log_alone():
        (log,) = folder.glob("*.inferprof")
        (tmp_path / "copy").write_bytes(log.read_bytes())
        return inferprof.load(tmp_path / "copy").report()["sections"].get("serve/request", {}).get("count")

    with programs.start("ends_abruptly", "wait", INFERPROF_DIR=folder) as process:
        process.stdout.readline()
        deadline = time.monotonic() + 30
        while count_in_log_alone() != 5000:
            assert time.monotonic() < deadline
        assert process.poll() is None


def test_nothing_waits_for_a_child_that_outlives_its_parent(programs, cli, folder, counts):
    command = [cli.path, "run", "-o", folder, "--", *programs.command("leaves_child")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.wait(timeout=60) == 0
        assert counts() == {"parent": 1}
        process.stdin.close()
        process.stdout.read()
    assert counts() == {"parent": 1, "child": 1}


def test_shutdown_with_sections_in_flight_is_clean(programs, folder, counts):
    result = programs.run("at_shutdown", INFERPROF_DIR=folder)
    assert (result.stdout, result.stderr) == ("finalised\n", "")
    assert counts()["finaliser"] == 1


def test_workers_that_replace_each_other_leave_no_buffer_files(programs, folder, counts):
    most_at_once = int(programs.run("short_lived_workers", INFERPROF_DIR=folder).stdout)
    assert most_at_once <= 3 and not list(folder.glob("*.buffers"))
    assert counts() == {"task": 12}


def test_work_that_outlives_its_recording_is_pointed_out(programs, folder):
    programs.run("reused_pool", folder)
    assert "5 sections began after record() had ended" in inferprof.load(folder).report()["warnings"][0]


def test_a_daemon_thread_may_be_inside_the_recorder_at_exit(programs, folder):
    assert programs.run("daemon_in_annotate", INFERPROF_DIR=folder).stderr == ""
