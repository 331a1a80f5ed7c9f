"""Reports the server's throughput, and prints a digest of all that it generated."""

import hashlib
import time

import torch

import inferprof
from server import make_server

torch.set_num_threads(1)
server = make_server(256)
for _ in range(300):
    started = time.perf_counter()
    server.step()
    inferprof.metric("tokens_per_s", len(server.requests) / (time.perf_counter() - started), better="higher")
print(hashlib.sha256(repr(server.requests).encode()).hexdigest())
