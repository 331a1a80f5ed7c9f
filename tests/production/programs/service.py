import asyncio
import os
from concurrent.futures import ThreadPoolExecutor

from fastapi import FastAPI, Request, Response
from fastapi.responses import StreamingResponse

import inferprof
from inferprof.asgi import ProfilingMiddleware

app, pool = FastAPI(), ThreadPoolExecutor(8)
app.add_middleware(ProfilingMiddleware, max_traces=3)


def in_thread(name):
    with inferprof.section(f"{name} in thread"):
        pass


@app.post("/work")
async def work(request: Request, name: str = "work"):
    body = await request.body()
    with inferprof.section(name):
        await asyncio.sleep(0.01)
        await asyncio.get_running_loop().run_in_executor(pool, inferprof.carry_context(in_thread), name)
    return {"bytes": len(body), "pid": os.getpid()}


@app.get("/plain")
def plain():
    with inferprof.section("plain"):
        return Response(b'{ "kept" : 1.10 }', media_type="application/json", headers={"ETag": '"1"'})


@app.get("/stream")
async def stream():
    async def tokens():
        for token in "abc":
            with inferprof.section("token"):
                await asyncio.sleep(0)
            yield token

    return StreamingResponse(tokens(), media_type="text/event-stream")


@app.get("/fail")
async def fail():
    with inferprof.section("doomed"):
        raise RuntimeError
