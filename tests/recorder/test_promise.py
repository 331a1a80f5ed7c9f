"""The recorder never changes a program's result, exit code or signals, and never grows without bound."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

import pytest

import inferprof


def assert_one_warning(result, work, cause):
    assert result.stdout == f"{sum(range(work))}\n"
    (warning,) = result.stderr.splitlines()
    assert warning.startswith("inferprof: warning: ") and cause in warning


@pytest.fixture
def public_folder():
    with tempfile.TemporaryDirectory() as name:
        yield Path(name)


def test_a_read_only_folder_costs_one_warning(programs, public_folder):
    public_folder.chmod(0o555)
    result = programs.run("hindered", "unprivileged", 1000, code=3, INFERPROF_DIR=public_folder)
    assert_one_warning(result, 1000, "Permission denied")


def test_a_file_in_place_of_the_folder_costs_one_warning(programs, folder):
    folder.write_text("mine")
    assert_one_warning(
        programs.run("hindered", "-", 1000, code=3, INFERPROF_DIR=folder), 1000, "not a folder"
    )
    assert folder.read_text() == "mine"


def test_no_privilege_is_needed(programs, public_folder, counts):
    public_folder.chmod(0o777)
    assert programs.run("hindered", "unprivileged", 1000, code=3, INFERPROF_DIR=public_folder).stderr == ""
    assert counts(public_folder) == {"work": 1000}


def test_a_file_size_limit_costs_one_warning_and_keeps_what_fitted(programs, folder):
    result = programs.run("hindered", "file size", 500_000, code=3, INFERPROF_DIR=folder)
    assert_one_warning(result, 500_000, "File too large")
    report = inferprof.load(folder).report()
    assert 0 < report["sections"]["work"]["count"] < 500_000
    assert "cut short" in report["warnings"][0]


@pytest.mark.parametrize("size", ["64k", "9m"], ids=["too small for the buffers", "fills up later"])
def test_a_full_disk_costs_one_warning(programs, folder, size):
    folder.mkdir()
    namespace = ["unshare", "--mount", *([] if os.geteuid() == 0 else ["--map-root-user"])]
    mount = [
        *namespace,
        "sh",
        "-c",
        f'mount -t tmpfs -o size={size} tmpfs "$INFERPROF_DIR" && exec "$@"',
        "sh",
    ]
    options = {"env": os.environ | {"INFERPROF_DIR": str(folder)}, "capture_output": True, "text": True}
    if subprocess.run([*mount, "true"], **options).returncode and not os.environ.get("CI"):
        pytest.skip("this user may not mount a small file system in a namespace of its own")
    result = subprocess.run([*mount, *programs.command("hindered", "-", 2_000_000)], **options)
    assert result.returncode == 3
    assert_one_warning(result, 2_000_000, "No space left")


def test_signals_and_children_look_the_same_with_a_recording(programs, folder):
    # In a repository the recorder runs git, which the program must not notice.
    subprocess.run(["git", "init", "--quiet"], check=True)
    assert programs.run("signals", folder).stdout == programs.run("signals").stdout
    assert "git_dirty" in inferprof.load(folder).report()["runs"][0]["metadata"]


def growth(programs, workload, count, **variables):
    return json.loads(programs.run("memory", workload, count, **variables).stdout)


@pytest.mark.parametrize(
    ("workload", "count"), [("sections", 10_000_000), ("tasks", 200_000), ("threads", 10_000)]
)
def test_memory_stays_flat(programs, folder, counts, workload, count):
    assert growth(programs, workload, count, INFERPROF_DIR=folder)["mib"] < 10
    assert counts() == {"work": count}


def test_stopping_has_little_left_to_write_however_long_the_run(folder):
    with inferprof.record(folder):
        for _ in range(5_000_000):
            with inferprof.section("work"):
                pass
        (log,) = folder.glob("*.inferprof")
        written = log.stat().st_size
    assert log.stat().st_size - written <= 8 << 20 < log.stat().st_size


def test_a_thousand_recordings_leave_nothing_behind(programs, folder):
    grown = growth(programs, "recordings", 1000)
    assert grown["mib"] < 4 and grown["files"] <= 0 and grown["threads"] <= 1
    assert inferprof.load(folder).report(aggregate=True)["sections"]["work"]["count"] == 100_000


def test_a_million_names_hit_the_cap_and_are_counted(programs, folder):
    assert growth(programs, "names", 1_000_000, INFERPROF_DIR=folder)["mib"] < 16
    report = inferprof.load(folder).report()
    assert len(report["sections"]) == 65_536
    assert f"dropped {1_000_000 - 65_536} sections past the cap of 65536" in report["warnings"][0]


def test_a_program_may_close_and_reuse_every_descriptor(programs, folder, counts, tmp_path):
    programs.run("closes_descriptors", folder)
    assert (tmp_path / "mine.txt").read_text() == "mine"
    assert counts() == {"before": 1, "after": 1}
