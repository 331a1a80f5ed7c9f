"""Prints all that a program can see of its own signals and children, with a recording or without."""

import contextlib
import os
import signal
import sys
import time

import inferprof

seen = []
signal.signal(signal.SIGCHLD, lambda *_: seen.append("SIGCHLD"))
signal.signal(signal.SIGTERM, lambda *_: seen.append("SIGTERM"))
with inferprof.record(sys.argv[1]) if sys.argv[1:] else contextlib.nullcontext():
    try:
        seen.append(os.wait())
    except ChildProcessError:
        seen.append("no children")
    with inferprof.section("work"):
        signal.raise_signal(signal.SIGTERM)
    # A thread that did not block this one would be ended by it, and the process with it.
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGUSR1})
    os.kill(os.getpid(), signal.SIGUSR1)
    time.sleep(0.05)
    seen.append(signal.sigwait({signal.SIGUSR1}))
print(
    seen, signal.pthread_sigmask(signal.SIG_BLOCK, ()), [str(signal.getsignal(n))[:20] for n in range(1, 32)]
)
