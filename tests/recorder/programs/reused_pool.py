"""Goes on using a pool after the recording that it was started in."""

import multiprocessing
import sys

import inferprof


@inferprof.profile
def task(_):
    pass


with inferprof.record(sys.argv[1]):
    pool = multiprocessing.get_context("fork").Pool(1)
    pool.map(task, range(2))
with pool:
    pool.map(task, range(5))
