"""Records inside a section that never closes, then exits at once or waits to be killed."""

import os
import sys

import inferprof

with inferprof.section("serve"):
    for _ in range(5000):
        with inferprof.section("request"):
            pass
    if sys.argv[1] == "_exit":
        os._exit(7)
    print("ready", flush=True)
    sys.stdin.read()
