import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_links_lead_somewhere(page):
    text = page.read_text()
    for example in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        assert subprocess.run([sys.executable, "-c", example]).returncode == 0
    for target in re.findall(r"\]\((?!https://)([^)#]+)", text):
        assert (page.parent / target).exists()
