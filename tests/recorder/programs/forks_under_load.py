"""Forks many times while other threads record and start and end recordings."""

import os
import sys
import threading

import inferprof

done = threading.Event()


def churn():
    while not done.is_set():
        with inferprof.record(sys.argv[1]), inferprof.section("churn"):
            pass


with inferprof.record(sys.argv[1]):
    threads = [threading.Thread(target=churn) for _ in range(2)]
    for thread in threads:
        thread.start()
    for _ in range(30):
        if os.fork() == 0:
            with inferprof.record(sys.argv[1]), inferprof.section("child"):
                pass
            os._exit(0)
        assert os.wait()[1] == 0
    done.set()
    for thread in threads:
        thread.join()
