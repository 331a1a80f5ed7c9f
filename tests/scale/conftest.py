import os
import subprocess
import sys
from pathlib import Path

import pytest

# A process inherits its parent's peak memory, so a small one stands between the tests and the command.
# It keeps to two cores, since each core reads a file at a time.
MEASURE = """import os, resource, subprocess, sys
os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)"""


@pytest.fixture(scope="session")
def record_server(tmp_path_factory):
    def record(rounds, **variables):
        folder = tmp_path_factory.mktemp("server")
        environment = os.environ | {"INFERPROF_DIR": str(folder), **variables}
        subprocess.run(
            [sys.executable, Path(__file__).parent / "programs/server.py", str(rounds)],
            env=environment,
            check=True,
        )
        return folder

    return record


@pytest.fixture
def peak_mib(cli):
    def measure(*arguments):
        command = [sys.executable, "-S", "-c", MEASURE, cli.path, *map(str, arguments)]
        return float(subprocess.run(command, capture_output=True, check=True).stdout)

    return measure
