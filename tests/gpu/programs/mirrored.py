"""Sections on a thread and in a task, and a garbage collection."""

import asyncio
import gc

import inferprof


@inferprof.profile
async def task():
    pass


gc.disable()
with inferprof.section("outer"):
    with inferprof.section("inner"):
        gc.collect()
    asyncio.run(task())
