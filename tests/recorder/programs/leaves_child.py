"""Exits while a forked child lives on until its standard input closes."""

import os
import sys

import inferprof

with inferprof.section("parent"):
    pass
started, announce = os.pipe()
if os.fork() == 0:
    with inferprof.section("child"):
        os.write(announce, b"!")
        sys.stdin.read()
else:
    os.read(started, 1)
