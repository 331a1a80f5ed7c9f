"""Runs a pool, which terminates its workers, in each of two recordings and once outside them."""

import multiprocessing
import sys

import inferprof


def task(number):
    with inferprof.section("task"):
        for _ in range(500):
            with inferprof.section("item"):
                pass
    return number


def run_pool(tasks):
    with multiprocessing.get_context(sys.argv[1]).Pool(3) as pool:
        assert pool.map(task, range(tasks), chunksize=1) == list(range(tasks))


if __name__ == "__main__":
    for folder, tasks in [("first", 30), ("second", 12)]:
        with inferprof.record(folder, label=folder):
            with inferprof.section("before"):
                pass
            with inferprof.section("main"):
                run_pool(tasks)
    run_pool(5)
