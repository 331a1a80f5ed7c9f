"""Shuts down while a daemon thread runs Python code that the recorder called."""

import threading
import time

import inferprof

inside = threading.Event()


class Endless:
    def __str__(self):
        inside.set()
        while True:
            time.sleep(0)


class Lingering:
    def __del__(self, sleep=time.sleep):
        sleep(0.1)


threading.Thread(target=lambda: inferprof.mark("mark", value=Endless()), daemon=True).start()
inside.wait()
time.lingering = Lingering()
