"""Puts a file of its own behind every descriptor, the recorder's among them."""

import os
import sys

import inferprof

with inferprof.record(sys.argv[1]):
    with inferprof.record(), inferprof.section("before"):
        pass
    mine = os.open("mine.txt", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    taken = [number for number in map(int, os.listdir("/proc/self/fd")) if number > 2]
    for number in taken:
        os.dup2(mine, number)
    with inferprof.section("after"):
        pass
os.write(max(taken), b"mine")
