"""Eight steps of real torch on CPU. With an argument, inside a profiler of its own."""

import contextlib
import sys

import torch

import inferprof

with torch.profiler.profile() if sys.argv[1:] else contextlib.nullcontext(), inferprof.section("serve"):
    for _ in range(8):
        with inferprof.section("forward"), inferprof.section("layer"):
            torch.ones(64, 64).matmul(torch.ones(64, 64))
        inferprof.step("decode")
