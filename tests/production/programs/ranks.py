import time

import torch
import torch.distributed as dist

import inferprof

dist.init_process_group("gloo")
for _ in range(5):
    with inferprof.section("work"):
        time.sleep(0.01 + 0.03 * dist.get_rank())
    with inferprof.section("all_reduce"):
        dist.all_reduce(torch.ones(4))
dist.destroy_process_group()
