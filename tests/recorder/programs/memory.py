"""Prints what a long stretch of one workload adds after a short one: MiB, descriptors and threads."""

import asyncio
import json
import os
import re
import sys
import threading
from pathlib import Path

import inferprof


def sections(count):
    for _ in range(count):
        with inferprof.section("work"):
            pass


def recordings(count):
    for _ in range(count):
        with inferprof.record("profiling"):
            sections(100)


def names(count):
    for number in range(count):
        with inferprof.section(f"request {count} {number}"):
            pass


def tasks(count):
    async def request():
        with inferprof.section("work"):
            await asyncio.sleep(0)

    async def serve():
        for _ in range(count // 100):
            await asyncio.gather(*(request() for _ in range(100)))

    asyncio.run(serve())


def threads(count):
    for _ in range(count):
        thread = threading.Thread(target=sections, args=(1,))
        thread.start()
        thread.join()


def usage():
    resident = int(re.findall(r"VmRSS:\s+(\d+)", Path("/proc/self/status").read_text())[0]) / 1024
    return {
        "mib": resident,
        "files": len(os.listdir("/proc/self/fd")),
        "threads": len(os.listdir("/proc/self/task")),
    }


workload, count = globals()[sys.argv[1]], int(sys.argv[2])
workload(count // 100)
before = usage()
workload(count - count // 100)
print(json.dumps({key: value - before[key] for key, value in usage().items()}))
