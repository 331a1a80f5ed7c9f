import os
import socket
import subprocess
import time
from contextlib import contextmanager

import httpx


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(check, seconds=60):
    """The first true result of `check`."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            if result := check():
                return result
        except httpx.TransportError:
            pass
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)


@contextmanager
def running(command, **variables):
    with subprocess.Popen(
        command, env=os.environ | {name: str(value) for name, value in variables.items()}
    ) as process:
        try:
            yield process
        finally:
            process.terminate()
