"""Long recordings, windows of them, and many ranks."""

import gzip
import json
import os
from collections.abc import Iterator
from pathlib import Path

from harness import BIN, WORKLOADS, Command, Result, best_costs, cost, output, output_json
from traces import generate

SECTIONS = 100_000_000
# The reader that held a whole run in memory took this many times as long as `md5sum` of the same recording.
WHOLE_RUN_READER = 16.5
WINDOW_SHARE = 50
# This is the size of a usual real trace.
RANK_BYTES = 60_000_000


def record(folder: Path, sections: int) -> Path:
    output(BIN / "python", WORKLOADS / "long_recording.py", folder, str(sections))
    return folder


def report_of(folder: Path, *flags: str) -> tuple[int, float]:
    """Returns the sections that a report counts, and the seconds that they span."""
    report = output_json(BIN / "inferprof", "report", folder, "--json", *flags)
    return sum(each["count"] for each in report["sections"].values()), report["runs"][0]["wall_ns"] / 1e9


def long_recording(scratch: Path) -> Iterator[Result]:
    folder = record(scratch / "long", SECTIONS)
    count, seconds = report_of(folder)
    if count != SECTIONS:
        raise RuntimeError(f"the report counts {count:,} sections")
    checksum: Command = ["md5sum", *folder.glob("*.inferprof")]
    report, yardstick = best_costs([[BIN / "inferprof", "report", folder], checksum], rounds=3)
    detail = f"{report.seconds:.2f} s, {report.seconds / SECTIONS * 1e9:.0f} ns a section"
    yield Result(
        "report on 100 M sections / md5sum",
        report.seconds / yardstick.seconds,
        "<=",
        WHOLE_RUN_READER / 5,
        detail,
    )
    yield Result("report on 100 M sections: MiB", report.peak_mib, "<", 200)
    page = cost([BIN / "inferprof", "report", folder, "--html", scratch / "page.html"])
    yield Result("the page for them: MiB", page.peak_mib, "<", 300, f"{page.seconds:.1f} s")
    yield from windows(scratch, folder, seconds)


def windows(scratch: Path, folder: Path, seconds: float) -> Iterator[Result]:
    length = seconds / WINDOW_SHARE
    middle = ["--start", str(seconds / 2), "--end", str(seconds / 2 + length)]
    for name, flags in [("--last", ["--last", str(length)]), ("--start, --end", middle)]:
        count, _ = report_of(folder, *flags)
        alone = record(scratch / name, count)
        for command in (
            ["report"],
            ["analyze"],
            ["export", "--to", "speedscope", "-o", str(scratch / "out.json")],
        ):
            ours: Command = [BIN / "inferprof", *command]
            cut, whole = best_costs([[*ours, folder, *flags], [*ours, alone]], rounds=5)
            detail = f"{cut.seconds:.2f} s for {count:,} sections"
            yield Result(
                f"{command[0]} {name} / the window alone", cut.seconds / whole.seconds, "<=", 2, detail
            )


def write_ranks(folder: Path, packed_events: bytes, ranks: int) -> Path:
    folder.mkdir()
    for rank in range(ranks):
        header = f'{{"distributedInfo": {json.dumps({"rank": rank})}, '
        (folder / f"rank{rank}.json.gz").write_bytes(gzip.compress(header.encode()) + packed_events)
    return folder


def many_ranks(scratch: Path) -> Iterator[Result]:
    generate(scratch / "one.json", RANK_BYTES)
    packed_events = gzip.compress((scratch / "one.json").read_bytes().removeprefix(b"{"))
    two, many = (write_ranks(scratch / str(ranks), packed_events, ranks) for ranks in (2, 256))
    if len(output_json(BIN / "inferprof", "analyze", many, "--json")["devices"]) != 256:
        raise RuntimeError("some ranks are missing")
    few, all_ranks = (cost([BIN / "inferprof", "analyze", folder]) for folder in (two, many))
    detail = f"{all_ranks.peak_mib:.0f} MiB against {few.peak_mib:.0f}"
    # The answer for each rank has to be kept too.
    yield Result("analyze on 256 ranks / on 2: memory", all_ranks.peak_mib / few.peak_mib, "<=", 1.25, detail)
    used = all_ranks.processor_seconds / all_ranks.seconds / len(os.sched_getaffinity(0))
    yield Result(
        "analyze on 256 ranks: share of the cores used", used, ">=", 0.8, f"{all_ranks.seconds:.1f} s"
    )
    report = cost([BIN / "inferprof", "report", many])
    yield Result("report on 256 ranks: MiB", report.peak_mib, "<", 200, f"{report.seconds:.1f} s")
