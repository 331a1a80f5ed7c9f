"""For each line "NAME COUNT" of its input, runs that many sections and answers."""

import sys

import inferprof

with inferprof.section("server"):
    for line in sys.stdin:
        name, count = line.split()
        for _ in range(int(count)):
            with inferprof.section(name):
                pass
        print("done", flush=True)
