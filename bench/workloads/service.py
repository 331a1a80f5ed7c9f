"""A FastAPI service that does next to nothing, which is the worst case for a middleware."""

import asyncio
from typing import Any

from fastapi import FastAPI
from pydantic import BaseModel

import inferprof
from inferprof.asgi import ProfilingMiddleware

bare = FastAPI()
chosen = wrapped = ProfilingMiddleware(bare)
arrived, all_are_here = set(), asyncio.Event()


class Prompt(BaseModel):
    inputs: dict[str, str]


def in_thread(name: str) -> None:
    with inferprof.section(f"{name} in thread"):
        pass


@bare.post("/use/{side}")
async def use(side: str) -> None:
    global chosen
    chosen = bare if side == "bare" else wrapped


@bare.post("/count")
async def count(prompt: Prompt) -> dict[str, int]:
    with inferprof.section("count"):
        return {"words": len(prompt.inputs["prompt"].split())}


@bare.post("/pooled")
async def pooled(prompt: Prompt) -> dict[str, int]:
    with inferprof.section("pooled"):
        inferprof.annotate(size=len(prompt.inputs))
        await asyncio.to_thread(in_thread, "pooled")
        return await asyncio.create_task(count(prompt))


@bare.post("/meet/{name}")
async def meet(name: str) -> dict[str, int]:
    with inferprof.section(name):
        arrived.add(name)
        if len(arrived) == 200:
            all_are_here.set()
        await all_are_here.wait()
        await asyncio.to_thread(in_thread, name)
    return {}


async def app(scope: Any, receive: Any, send: Any) -> None:
    await chosen(scope, receive, send)
