"""Starts a subprocess and forks, with no call of record()."""

import os
import subprocess
import sys

import inferprof

role = sys.argv[1]
with inferprof.section(role):
    if role == "parent":
        subprocess.run([sys.executable, __file__, "subprocess"], check=True)
        if os.fork() == 0:
            with inferprof.section("forked"):
                pass
        else:
            os.wait()
