"""Records ROUNDS rounds of all that has to survive the seams between the stretches of a log."""

import asyncio
import sys
import threading

import inferprof
from inferprof import section

ROUNDS = int(sys.argv[1])
STEPS_OF_A_REQUEST = 50


def background():
    for _ in range(ROUNDS):
        with section("poll"), section("read"):
            pass


async def fetch():
    with section("fetch"):
        await asyncio.sleep(0)
        with section("parse"):
            pass


def one_step(index):
    request = f"request-{index // STEPS_OF_A_REQUEST}"
    position = index % STEPS_OF_A_REQUEST
    if position == 0:
        inferprof.request(request, "arrived", tokens=7)
    with section("turn"):
        with section("prefill" if position == 0 else "decode"):
            inferprof.annotate(index=index)
        inferprof.step("prefill" if position == 0 else "decode", requests=[request])
    if position == STEPS_OF_A_REQUEST - 1:
        inferprof.request(request, "finished", tokens=STEPS_OF_A_REQUEST)


async def engine():
    asyncio.current_task().set_name("engine")
    for index in range(ROUNDS):
        one_step(index)
        if index % 10 == 0:
            with section("gather"):
                await asyncio.gather(fetch(), fetch())
            inferprof.metric("index", index)


with section("serve"):
    thread = threading.Thread(target=background)
    thread.start()
    asyncio.run(engine())
    thread.join()
