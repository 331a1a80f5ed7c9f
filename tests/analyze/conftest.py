from pathlib import Path

import pytest

SHARED = Path(__file__).parents[3] / "shared"


@pytest.fixture(scope="session")
def shared():
    if not (SHARED / "corpus").is_dir():
        pytest.skip("the corpus of real traces is not in ../shared")
    return SHARED


@pytest.fixture
def analyze(cli):
    return lambda trace, *flags: cli.json("analyze", trace.save(), *flags)
