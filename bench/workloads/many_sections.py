"""Records COUNT nested sections into FOLDER, and prints the MiB by which that raised peak memory."""

import re
import sys
from pathlib import Path

import inferprof


def status_mib(field: str) -> float:
    return int(re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


folder, count = sys.argv[1], int(sys.argv[2])
before = status_mib("VmRSS")
with inferprof.record(folder):
    for _ in range(count // 4):
        with inferprof.section("outer work"):
            with inferprof.section("first work"):
                pass
            with inferprof.section("second work"):
                with inferprof.section("inner work"):
                    pass
print(status_mib("VmHWM") - before)
