import sys
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest

from servers import eventually, free_port, running

ROOT = Path(__file__).parents[2]


@pytest.fixture
def serve():
    """Starts an app under uvicorn on loopback, and returns a client of it."""
    with ExitStack() as stack:

        def start(app, *flags, folder=Path(__file__).parent / "programs", **variables):
            port = free_port()
            command = [sys.executable, "-m", "uvicorn", f"{app}:app", f"--app-dir={folder}", f"--port={port}"]
            stack.enter_context(running([*command, "--log-level=critical", *flags], **variables))
            client = stack.enter_context(
                httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60)
            )
            eventually(lambda: client.get("/ready"), 180)
            return client

        yield start


@pytest.fixture(scope="session")
def roboflow_python():
    path = ROOT / "target/roboflow/bin/python"
    assert path.exists(), "make test installs Roboflow's packages there"
    return path
