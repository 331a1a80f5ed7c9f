"""Forks one worker after another, records nothing itself, and prints the most buffer files that it saw."""

import glob
import os

import inferprof

seen = []
for _ in range(12):
    if os.fork() == 0:
        with inferprof.record(), inferprof.section("task"):
            pass
        os._exit(0)
    os.wait()
    seen.append(len(glob.glob(os.environ["INFERPROF_DIR"] + "/*.buffers")))
print(max(seen))
