"""A front end with the requests, and two ranks that serve them."""

import multiprocessing
import os

import inferprof

REQUESTS = ["a", "b", "c"]


def serve(rank):
    for _ in range(4):
        with inferprof.section("forward"):
            inferprof.metric("rank", rank)
        inferprof.step("decode", requests=REQUESTS)


if __name__ == "__main__":
    for request in REQUESTS:
        inferprof.request(request, "arrived", tokens=3)
    for rank in range(2):
        os.environ["RANK"] = str(rank)
        worker = multiprocessing.get_context("spawn").Process(target=serve, args=[rank])
        worker.start()
        worker.join()
    for request in REQUESTS:
        inferprof.request(request, "finished", tokens=4)
