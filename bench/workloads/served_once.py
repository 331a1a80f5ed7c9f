"""A benchmark to gate on: it starts transformers' server, sends it a fixed set of requests, and stops it.

Its arguments are the model's folder and the share by which the server's steps are made slower.
"""

import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import inferprof

sys.path.append(str(Path(__file__).parents[2] / "tests/engines/programs"))
from servers import arguments, environment, send, serving

CLIENTS = 8
# A shared machine changes its speed every few seconds, so a run must measure for longer than that.
REQUESTS = 240
TOKENS = 32

model, share = sys.argv[1:]


def complete(number: int) -> int:
    body = {"model": model, "prompt": f"{number} " + "word " * 20, "max_tokens": TOKENS, "temperature": 0}
    return int(json.load(send("POST", "/v1/completions", body))["usage"]["completion_tokens"])


server = [sys.executable, Path(__file__).with_name("slowed_server.py")]
variables = environment("transformers") | {"SLOWER_BY": share}
with serving([*server, *arguments("transformers", model)[1:]], variables):
    # The first request makes the server set up its cache.
    complete(-1)
    began = time.perf_counter()
    with ThreadPoolExecutor(CLIENTS) as pool:
        tokens = sum(pool.map(complete, range(REQUESTS)))
    inferprof.metric("tokens_per_s", tokens / (time.perf_counter() - began), better="higher")
