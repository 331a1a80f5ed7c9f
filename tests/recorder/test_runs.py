import os
import platform
import shlex
import socket
import subprocess
import sys

import pytest

import inferprof


def record_one(folder, name="work", **options):
    with inferprof.record(folder, **options) as recording, inferprof.section(name):
        pass
    return recording


def latest_run(folder):
    return inferprof.load(folder).report()["runs"][0]


def test_a_new_run_adds_to_a_folder_and_overwrites_nothing(folder):
    first = record_one(folder, "old", label="round0")
    before = {file: file.read_bytes() for file in folder.iterdir()}
    record_one(folder, "new")
    assert all(file.read_bytes() == content for file, content in before.items())
    assert list(inferprof.load(folder).report()["sections"]) == ["new"]
    assert list(inferprof.load(folder, label="round0").report()["sections"]) == ["old"]
    assert list(inferprof.load(folder, run=first.run_id[:8]).report()["sections"]) == ["old"]
    assert set(inferprof.load(folder).report(aggregate=True)["sections"]) == {"old", "new"}


def test_record_inside_a_recording_joins_it(folder, counts, tmp_path):
    environment = dict(os.environ)
    with inferprof.record(folder) as outer, inferprof.section("outer"):
        inner = record_one(tmp_path / "elsewhere")
        assert (inner.folder, inner.run_id) == (folder, outer.run_id)
        assert counts() == {"outer/work": 1}
    assert counts() == {"outer": 1, "outer/work": 1}
    assert not (tmp_path / "elsewhere").exists()
    assert dict(os.environ) == environment


def test_a_change_of_directory_does_not_move_the_recording(folder, counts, monkeypatch):
    with inferprof.record():
        monkeypatch.chdir(folder)
        with inferprof.section("work"):
            pass
    assert counts() == {"work": 1}


def test_metadata_names_the_setting_and_no_other_variable(folder, monkeypatch):
    variables = {"EXTRA_SUFFIX": "round1", "REACTOR_MODEL_NAME": "wan", "INFERPROF_RUNTIME_TYPE": "http"}
    for name, value in {**variables, "RANK": "3", "API_SECRET": "hunter2"}.items():
        monkeypatch.setenv(name, value)
    record_one(folder)
    run = latest_run(folder)
    expected = {"model_name": "wan", "runtime_type": "http", "rank": "3", "host": socket.gethostname()}
    assert run["label"] == "round1"
    assert run["metadata"].items() >= {**expected, "python_version": platform.python_version()}.items()
    assert shlex.split(run["metadata"]["command"])[1:] == sys.orig_argv[1:]
    assert run["metadata"]["cpu_affinity"].startswith(str(min(os.sched_getaffinity(0))))
    assert ("numa_nodes" in run["metadata"]) == os.path.exists("/sys/devices/system/node")
    assert all(b"hunter2" not in file.read_bytes() for file in folder.iterdir())


def test_git_is_asked_about_the_working_directory(folder, tmp_path):
    def git(*arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        return subprocess.check_output(["git", *identity, *arguments], text=True).strip()

    record_one(folder)
    assert "git_sha" not in latest_run(folder)["metadata"]
    (tmp_path / "model.py").write_text("one")
    git("init", "--quiet", "--initial-branch=tuning"), git("add", "model.py"), git("commit", "-qm", "first")
    for dirty in ("false", "true"):
        record_one(folder)
        expected = {"git_sha": git("rev-parse", "HEAD"), "git_branch": "tuning", "git_dirty": dirty}
        assert latest_run(folder)["metadata"].items() >= expected.items()
        (tmp_path / "model.py").write_text("two")


def test_importing_loads_nothing_heavy_and_leaves_no_file(folder):
    code = "import sys, inferprof; print({'torch', 'asyncio', 'multiprocessing', 'numpy'} & set(sys.modules))"
    environment = os.environ | {"INFERPROF_DIR": str(folder)}
    assert subprocess.check_output([sys.executable, "-c", code], env=environment, text=True) == "set()\n"
    assert not folder.exists()


def test_load_names_what_is_wrong(tmp_path, folder):
    with pytest.raises(FileNotFoundError, match="absent"):
        inferprof.load(tmp_path / "absent")
    with pytest.raises(ValueError, match="holds no"):
        inferprof.load(tmp_path)
    record_one(folder)
    with pytest.raises(ValueError, match="no run has the label 'typo'"):
        inferprof.load(folder, label="typo").report()
