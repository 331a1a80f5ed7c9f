import subprocess
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def simulators(tmp_path_factory):
    folder = tmp_path_factory.mktemp("simulators")
    subprocess.run([Path(__file__).parents[2] / "scripts/build-simulators", folder], check=True)
    return folder
