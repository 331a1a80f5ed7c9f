import pytest

import inferprof
from servers import eventually


def order(process, name, count):
    print(name, count, file=process.stdin, flush=True)
    assert process.stdout.readline() == "done\n"


@pytest.mark.parametrize("is_killed", [False, True])
def test_a_size_cap_keeps_the_newest_data_readable(programs, folder, is_killed):
    with programs.start("obeys", INFERPROF_DIR=folder, INFERPROF_MAX_SIZE="1MB") as process:
        order(process, "early", 10)
        for _ in range(30):
            order(process, "busy", 50_000)
        order(process, "late", 10)
        process.kill() if is_killed else process.stdin.close()
    assert 400_000 < sum(path.stat().st_size for path in folder.iterdir() if path.suffix != ".buffers") <= 1e6
    report = inferprof.load(folder).report()
    counts = {path: section["count"] for path, section in report["sections"].items()}
    assert (
        counts["server/late"] == 10
        and "server/early" not in counts
        and 80_000 < counts["server/busy"] < 400_000
    )
    assert report["runs"][0]["processes"] == 1 and any(
        "size" in warning.lower() for warning in report["warnings"]
    )


def test_pause_and_resume_without_a_restart(cli, programs, folder, counts):
    with programs.start("obeys", INFERPROF_DIR=folder) as process:
        order(process, "before", 3)
        cli("pause", folder)
        eventually(lambda: not list(folder.glob("*.buffers")))
        order(process, "paused", 3)
        cli("resume", folder)
        eventually(lambda: order(process, "waking", 1) or list(folder.glob("*.buffers")))
        order(process, "after", 3)
        process.stdin.close()
    found = {path.rpartition("/")[2]: count for path, count in counts().items()}
    assert (found["before"], found["after"]) == (3, 3) and "paused" not in found
    assert inferprof.load(folder).report()["runs"][0]["processes"] == 1
    assert "nowhere" in cli("resume", "nowhere", code=2).stderr


def test_what_a_kill_during_rotation_leaves_counts_once(programs, folder, counts):
    with programs.start("obeys", INFERPROF_DIR=folder, INFERPROF_MAX_SIZE="1MB") as process:
        order(process, "busy", 50_000)
        process.stdin.close()
    (log,) = folder.glob("*.inferprof")
    assert list(folder.glob("*.older")) and counts()["server/busy"] == 50_000
    log.with_suffix(".next").write_bytes(log.read_bytes()[:40])
    log.with_suffix(".99999999.older").hardlink_to(log)
    assert counts()["server/busy"] == 50_000
