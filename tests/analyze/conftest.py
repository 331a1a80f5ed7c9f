import pytest


@pytest.fixture
def analyze(cli):
    return lambda trace, *flags: cli.json("analyze", trace.save(), *flags)
