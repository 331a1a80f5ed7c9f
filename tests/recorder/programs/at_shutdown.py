"""Uses sections from a daemon thread and from a finaliser while the interpreter shuts down."""

import threading

import inferprof


class Last:
    def __del__(self, section=inferprof.section, print=print):
        with section("finaliser"):
            print("finalised")


def spin():
    while True:
        with inferprof.section("spin"):
            spinning.set()


spinning = threading.Event()
threading.Thread(target=spin, daemon=True).start()
spinning.wait()
inferprof.last = Last()
